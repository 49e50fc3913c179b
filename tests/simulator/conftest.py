import pytest

import cubenb as cb
from cubenb.backends.simulator import plan


@pytest.fixture
def simulator():
    with cb.use(cb.client("simulator")):
        yield cb.client()


@pytest.fixture(params=["one chunk", "a chunk for each cube"])
def chunking(request, monkeypatch, simulator):
    """Results and findings must not depend on which cubes run together."""
    if request.param != "one chunk":
        monkeypatch.setattr(plan, "CHUNK_UNITS", 1)
