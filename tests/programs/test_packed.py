"""Programs that load packed weights."""

import numpy as np
import pytest
import torch

import wsmodel
import wsmodel.language as tl
from examples import low_bit
from program_cases import Asking, error_of
from wsmodel.torch import DeviceWeights


def packed_weights(n, k, dtype, group_size, zero_points=False, scale_dtype="bf16"):
    draw, digits = np.random.default_rng(0), [int(each) for each in dtype if each.isdigit()]
    codes = draw.integers(0, 2 ** (digits[0] if "int" in dtype else 1 + sum(digits)), (n, k))
    # These are NaN or infinite in FP8.
    codes[codes % 128 >= 124] = 3
    groups = n, -(-k // (group_size or k))
    zeros = draw.integers(0, 2, groups) if zero_points else None
    scales = draw.uniform(0.01, 0.02, groups)
    return wsmodel.pack_weights(codes, scales, dtype, group_size, zeros, scale_dtype, codes=True)


@wsmodel.jit
def dequantize(w, out, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tl.program_id(0) * BN + tl.arange(0, BN), tl.program_id(1) * BK + tl.arange(0, BK)
    tile = w.load((tl.program_id(0) - 1, tl.program_id(1)), (BN, BK))
    tl.store(out + rows[:, None] * tl.num_programs(1) * BK + columns[None, :], tile)


@pytest.mark.parametrize(
    ("form", "tile"),
    [
        (("uint1", 16), (64, 64)),
        (("int2", 32, True), (128, 128)),
        (("int3", 64, False, "fp16"), (64, 192)),
        (("uint4", 128, True, "fp16"), (128, 64)),
        (("int4", 0), (192, 256)),
        (("e2m2", 128), (64, 256)),
        (("e3m2", 32, False, "fp16"), (64, 128)),
        (("uint7", 192, True), (64, 192)),
        (("int8", 64), (128, 128)),
        (("e4m3", 0), (64, 64)),
    ],
    ids=str,
)
def test_a_tile_is_what_dequantize_gives_and_zero_beyond_the_edges(form, tile, device):
    packed = packed_weights(100, 300, *form)
    grid = -(-100 // tile[0]) + 2, 512 // tile[1] + 1
    expected = torch.zeros(grid[0] * tile[0], grid[1] * tile[1])
    expected[tile[0] : tile[0] + 100, :300] = torch.as_tensor(packed.dequantize())
    for way, place in ((dequantize.interpret, "cpu"), (dequantize, device)):
        out = torch.full_like(expected, torch.nan, device=place)
        way[grid](DeviceWeights.of(packed, place), out, *tile)
        padding = out[tile[0] : tile[0] + 100, 300 : -(-300 // form[1]) * form[1] if form[1] else None]
        assert padding.isfinite().all()
        padding.zero_()
        assert torch.equal(out.cpu(), expected)


@pytest.mark.parametrize(
    ("m", "k", "config"),
    [(16, 400, {"SPLIT": 1}), (5, 1600, {"SPLIT": 4}), (20, 1100, {"cluster_m": 2, "BN": 64, "SPLIT": 2})],
    ids=str,
)
def test_the_low_bit_gemm_is_right_with_and_without_parts_of_k(m, k, config, device):
    packed = packed_weights(300, k, "int4", 128)
    x, arrivals = (
        torch.randn(m, k, device=device).bfloat16(),
        torch.zeros(5, dtype=torch.int32, device=device),
    )
    found = low_bit.run(x, DeviceWeights.of(packed, device), arrivals, Asking(low_bit.kernel, config=config))
    assert error_of(found, x.float() @ torch.as_tensor(packed.dequantize(), device=device).T) <= 1
    assert not arrivals.any()


@pytest.mark.parametrize("tile", [(32, 64), (64, 192)], ids=str)
def test_a_tile_that_cuts_a_band_or_a_group_is_refused(tile):
    weights = DeviceWeights.of(packed_weights(64, 256, "int4", 128), "cpu")
    with pytest.raises(wsmodel.InputError, match=r"test_packed.py:\d+: a tile of packed weights"):
        dequantize.predict[(1, 1)](weights, torch.empty(64, 256), *tile)
