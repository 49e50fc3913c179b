"""The stand-alone explorers. Both are ipywidgets, so they fit in any layout."""

from cubenb.widgets.geometry import GeometryExplorer
from cubenb.widgets.limits import LimitExplorer

__all__ = ["GeometryExplorer", "LimitExplorer"]
