"""The course's exercises, a module for each lesson. Their solutions are in `cubenb.learn.solutions`."""

import importlib

TOPICS = "first guards limits shaders images shared reductions scans comptime matrices simulations".split()

for _topic in TOPICS:
    importlib.import_module(f"{__name__}.{_topic}")
