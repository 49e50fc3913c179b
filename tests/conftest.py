"""Fixtures for the whole suite: `client` runs a test on both back ends, `device` on wgpu alone."""

import os

import pytest
from hypothesis import HealthCheck, settings

import cubenb as cb
from cubenb.runtime.failures import take_unseen

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def open_client(name):
    try:
        return cb.client(name)
    except cb.DeviceError as error:
        if os.environ.get("CI"):
            pytest.fail(f"CI needs a Vulkan driver: {error}", pytrace=False)
        pytest.skip(f"no GPU driver: {error.fix}")


@pytest.fixture(params=["wgpu", "simulator"])
def client(request):
    """Each back end in turn, as the default client."""
    with cb.use(open_client(request.param)) as chosen:
        yield chosen


@pytest.fixture
def device():
    """The best wgpu device, as the default client."""
    with cb.use(open_client("wgpu")) as chosen:
        yield chosen


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """Tests neither use nor fill the user's cache."""
    os.environ["CUBENB_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _no_failures_left_over():
    """One test's unread failures must not turn up in the next."""
    yield
    take_unseen()
