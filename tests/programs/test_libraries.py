"""Other people's kernels, unchanged, within wsmodel.triton.enabled."""

import importlib
import threading

import pytest
import torch
import triton
import triton.language as tl

import wsmodel.triton
from library_cases import OPERATIONS, error_of
from program_cases import Maker


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.filterwarnings("ignore")
def test_both_passes_of_an_operation_compile_and_match_the_formula(name, device, monkeypatch):
    operation = OPERATIONS[name]
    if operation.is_gated:
        monkeypatch.setattr(importlib.import_module("fla.ops.common.chunk_o"), "TRITON_ABOVE_3_7_1", True)
    inputs = operation.inputs(Maker(device), *operation.small)
    with wsmodel.triton.enabled() as report:
        found = operation.both_passes(inputs)
    assert report.kernels
    assert [each.refusal for each in report.kernels if each.refusal] == []
    for own, expected in zip(found, operation.both_passes(inputs, by_reference=True), strict=True):
        assert error_of(own, expected) < 0.01


@triton.autotune([triton.Config({"BLOCK": each}) for each in (64, 128)], [])
@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, 2 * tl.load(x + at, at < n), at < n)


@triton.jit
def order(x):
    tl.store(x + tl.arange(0, 64), tl.sort(tl.load(x + tl.arange(0, 64))))


@pytest.fixture
def by_triton(monkeypatch):
    """The kernels that Triton is asked to run, which it cannot without a GPU."""
    asked = []
    for owner in (triton.runtime.JITFunction, triton.runtime.Autotuner):
        monkeypatch.setattr(owner, "run", lambda kernel, *_, **__: asked.append(kernel))
    return asked


def test_triton_gets_what_does_not_compile_and_the_report_says_why(device, by_triton):
    x = torch.ones(200, device=device)
    with wsmodel.triton.enabled() as report:
        for _ in range(2):
            double[lambda meta: (triton.cdiv(200, meta["BLOCK"]),)](x, 200)
            order[(1,)](x)
    assert by_triton == [order, order]
    assert x.tolist() == [4] * 200
    own, other = report.kernels
    assert (own.name, own.launches, own.refusal, own.file) == ("double", 2, None, __file__)
    assert other.refusal == f"{__file__}:{order.fn.__code__.co_firstlineno + 2}: tl.sort is not supported"
    predicted = own.predict()
    assert str(report).splitlines()[1:] == [
        f"double         2  wsmodel: {predicted.predicted_us:.1f} us on an H100, bound by {predicted.bound}",
        f"order          2  Triton: {other.refusal}",
    ]


def test_it_holds_in_every_thread_and_only_while_it_lasts(device, by_triton):
    x = torch.ones(64, device=device)
    with wsmodel.triton.enabled() as outer:
        with wsmodel.triton.enabled() as inner:
            (thread := threading.Thread(target=lambda: double[(1,)](x, 64))).start()
            thread.join()
        double[(1,)](x, 64)
    assert not by_triton
    double[(1,)](x, 64)
    assert by_triton == [double]
    assert x.tolist() == [4] * 64
    assert [each.kernels[0].launches for each in (outer, inner)] == [2, 1]
