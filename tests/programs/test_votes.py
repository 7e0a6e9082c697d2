"""Whether any element of a tile passes a test, and the corrections that hang on that."""

import pytest
import torch
import triton
import triton.language as tl

import wsmodel


@triton.jit
def flagged(x, flags, rows_flagged, rows, ROWS: tl.constexpr, COLUMNS: tl.constexpr, BY_ROW: tl.constexpr):
    ms, ns = tl.arange(0, ROWS), tl.arange(0, COLUMNS)
    tile = tl.load(x + (tl.program_id(0) * ROWS + ms[:, None]) * COLUMNS + ns, ms[:, None] < rows, 0.0)
    in_row = tl.max(tile > 1, 1)
    tl.store(flags + tl.program_id(0), tl.max(in_row))
    if BY_ROW:
        tl.store(rows_flagged + tl.program_id(0) * ROWS + ms, in_row)


@pytest.mark.parametrize("by_row", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(2, 8), (64, 64), (4, 2048)])
def test_one_element_anywhere_decides(rows, columns, by_row, device):
    x = torch.zeros(12, rows, columns, device=device)
    x.flatten(1)[range(1, 12), torch.linspace(0, rows * columns - 1, 11).long()] = 2
    flags, by_rows = (torch.full(shape, 7, device=device, dtype=torch.int32) for shape in ((12,), (12, rows)))
    kernel, given = wsmodel.jit(flagged), (x, flags, by_rows, rows - 1, rows, columns, by_row)
    kernel[(12,)](*given)
    x[:, -1] = 0
    assert flags.tolist() == (x > 1).flatten(1).any(1).tolist()
    assert not by_row or by_rows.tolist() == (x > 1).any(2).tolist()
    assert ("= any_in_team(" in kernel.generate[(12,)](*given).source) != by_row


@triton.jit
def halved_where_large(a, b, c, steps, WIDTH: tl.constexpr):
    ms, ks, ns = tl.arange(0, 64), tl.arange(0, 64), tl.arange(0, WIDTH)
    sums = tl.zeros((64, WIDTH), tl.float32)
    for step in range(steps):
        tile = tl.load(a + (step * 64 + ms[:, None]) * 64 + ks)
        values = tl.load(b + (step * 64 + ks[:, None]) * WIDTH + ns)
        weights = tl.dot(tile, tl.trans(tile))
        if tl.max(weights > 100):
            weights, sums = weights / 2, sums / 2
        sums = tl.dot(weights.to(tl.float16), values, sums)
    tl.store(c + ms[:, None] * WIDTH + ns, sums)


@pytest.mark.parametrize("width", [64, 512])
def test_a_correction_reaches_the_operand_that_follows_it(width, device):
    a, b = (torch.randint(-1, 2, (6, 64, each), device=device).half() for each in (64, width))
    a[0, 0, 0] = a[3, 63, 5] = a[4, 40, 9] = 12
    c, expected = torch.empty(64, width, device=device), torch.zeros(64, width, device=device)
    wsmodel.jit(halved_where_large)[(1,)](a, b, c, 6, width)
    for tile, values in zip(a.float(), b.float(), strict=True):
        weights = tile @ tile.T
        expected = (expected + weights @ values) / (2 if weights.max() > 100 else 1)
    assert torch.equal(c, expected)


def test_a_correction_is_predicted_to_be_passed_over():
    a, b = torch.zeros(64, 64, 64).half(), torch.zeros(64, 64, 512).half()
    found = wsmodel.jit(halved_where_large).predict[(1,)](a, b, torch.zeros(64, 512), 64, 512)
    assert any("is taken to fail" in note for note in found.outside_calibration)


@triton.jit
def gathered_once_mended(a, table, indices, c, rows, steps):
    ms = tl.arange(0, 64)
    sums = tl.zeros((64, 64), tl.float32)
    tile = tl.load(a + ms[:, None] * 64 + ms)
    for step in range(steps):
        own = tl.load(indices + step * 64 + ms)[:, None] * 64 + ms
        if tl.max(own >= rows * 64):
            own = own % (rows * 64)
        sums = tl.dot(tile, tl.load(table + own), sums)
    tl.store(c + ms[:, None] * 64 + ms, sums)


def test_an_index_is_not_followed_before_its_correction(device):
    a, table = (torch.randint(-2, 3, shape, device=device).half() for shape in ((64, 64), (50, 64)))
    indices, c = torch.randint(50, (3, 64), device=device).int(), torch.empty(64, 64, device=device)
    indices[1, 7] = 30_000_000
    wsmodel.jit(gathered_once_mended)[(1,)](a, table, indices, c, 50, 3)
    assert torch.equal(c, (a.float() @ table[indices % 50].float()).sum(0))
