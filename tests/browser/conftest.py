import os

import pytest

from tests.browser.lab import CHROMIUM, Lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chromium: install the chromium package")
    with Lab.start(tmp_path_factory.mktemp("lab")) as started:
        yield started
