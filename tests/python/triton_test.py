import pytest
import torch

import headroom_gpu as hr

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")
pytestmark = pytest.mark.gpu


@triton.jit
def double_blocks(x, y, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + places, 2 * tl.load(x + places))


def doubled(x, skipped_blocks=0):
    y = torch.empty_like(x)
    double_blocks[(x.numel() // 1024 - skipped_blocks,)](x, y, 1024)
    return y


def test_a_kernel_is_checked_and_takes_its_work_from_the_reference():
    x = torch.randn(2**24, device="cuda")
    assert hr.measure(doubled, inputs=x).results[0].bytes is None
    race = {"whole": doubled, "short": lambda x: doubled(x, skipped_blocks=1)}
    rows = hr.measure(race, inputs=x, reference=lambda x: 2 * x).results
    assert [(row.verified, row.bytes) for row in rows] == [(True, 2**27), (False, 2**27)]
