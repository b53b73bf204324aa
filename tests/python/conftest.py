import functools

import pytest
import torch

import headroom_gpu as hr

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu"):
            item.add_marker(needs_gpu)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


@pytest.fixture
def quickly():
    """`measure`, for a test that does not look at the time."""
    return functools.partial(hr.measure, timing="hot", budget=1e-3)
