"""Programs that meet in global memory."""

import functools
import operator

import pytest
import torch
import triton
import triton.language as tl

import wsmodel

WHOLE, REAL = (torch.int32, torch.int64), (torch.float32, torch.float64)
UPDATES = {
    "atomic_add": (operator.add, (*WHOLE, *REAL, torch.bfloat16, torch.float16)),
    "atomic_min": (torch.minimum, (*WHOLE, *REAL)),
    "atomic_max": (torch.maximum, (torch.int32, torch.float32)),
    "atomic_and": (operator.and_, WHOLE),
    "atomic_or": (operator.or_, [torch.int32]),
    "atomic_xor": (operator.xor, [torch.int32]),
    "atomic_xchg": (lambda _, new: new, (torch.int64, torch.float32)),
}


@triton.jit
def updating(x, totals, found, n, OPERATION: tl.constexpr, KEEPS: tl.constexpr):
    at = tl.arange(0, 64)
    old = OPERATION(totals + at, tl.load(x + tl.program_id(0) * 64 + at), at < n)
    if KEEPS:
        tl.store(found + at, old, at < n)


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, each) for name in UPDATES for each in UPDATES[name][1]], ids=str
)
def test_an_update_combines_and_gives_what_was_there(name, dtype, device):
    kernel, combine = wsmodel.jit(updating), UPDATES[name][0]
    x, first = (torch.randint(-9, 9, shape).to(dtype) for shape in ((5, 64), (64,)))
    for way, place in ((kernel.interpret, "cpu"), (kernel, device)):
        # Exchanges by several programs have no one result.
        for programs, keeps in ((1, True), (1 if name == "atomic_xchg" else 5, False)):
            totals, found = first.to(place, copy=True), torch.zeros_like(first, device=place)
            way[(programs,)](x.to(place), totals, found, 50, getattr(tl, name), keeps)
            assert totals.tolist() == [*functools.reduce(combine, x[:programs], first)[:50], *first[50:]]
            assert found[:50].tolist() == (first[:50] * keeps).tolist()


@triton.jit
def split_k(a, b, c, parts, arrivals, M, K, c_pitch, SPLIT: tl.constexpr, ADDS: tl.constexpr):
    rows, ns = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(32 * tl.program_id(1), K, 32 * SPLIT):
        ks = k + tl.arange(0, 32)
        acc += tl.dot(tl.load(a + rows * K + ks[None, :], rows < M, 0.0), tl.load(b + ks[:, None] * 64 + ns))
    if ADDS:
        tl.atomic_add(c + rows * c_pitch + ns, acc, rows < M)
        return
    tl.store(parts + (tl.program_id(1) * M + rows) * 64 + ns, acc, rows < M)
    if tl.atomic_add(arrivals + tl.program_id(0), 1) == SPLIT - 1:
        acc = tl.zeros((64, 64), tl.float32)
        for part in range(SPLIT):
            acc += tl.load(parts + (part * M + rows) * 64 + ns, rows < M)
        tl.store(c + rows * c_pitch + ns, acc, rows < M)
        tl.store(arrivals + tl.program_id(0), 0)


def product_in_parts(device, dtype, pitch, adds, config):
    a, b = (torch.randint(-2, 3, shape, device=device).half() for shape in ((150, 160), (160, 64)))
    c, parts = (
        torch.ones(150, pitch, dtype=dtype, device=device),
        torch.full((3, 150, 64), torch.nan, device=device),
    )
    arrivals = torch.zeros(3, dtype=torch.int32, device=device)
    wsmodel.jit(split_k)[(3, 3)](a, b, c, parts, arrivals, 150, 160, pitch, 3, adds, config=config)
    assert torch.equal(c[:, :64].float(), a.float() @ b.float() + adds)
    assert (c[:, 64:] == 1).all()
    assert not arrivals.any()


@pytest.mark.parametrize("config", [{}, {"cluster_m": 2}, {"column_warpgroups": 2}], ids=str)
def test_the_last_program_to_arrive_adds_up_the_parts_of_k(config, device):
    product_in_parts(device, torch.float32, 64, False, config)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("pitch", [80, 67], ids=["by TMA", "by threads"])
def test_sums_are_added_to_a_matrix(dtype, pitch, device):
    product_in_parts(device, dtype, pitch, True, {"cluster_m": 2})
