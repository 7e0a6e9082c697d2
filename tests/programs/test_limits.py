"""A kernel or a file that is too large is refused at once, and one that is only large gets its answer."""

import runpy
import textwrap

import pytest
import torch
from test_commands import run

import wsmodel

SOURCE = """import itertools, wsmodel, wsmodel.language as tl
@wsmodel.jit
def endless(N: tl.constexpr):
    return endless(N + 1)
@wsmodel.jit
def doubling(N: tl.constexpr):
    return 0 if N == 0 else doubling(N - 1) + doubling(N - 1)
@wsmodel.jit(knobs={knobs})
def kernel(x, y, n{constexprs}):
    i = tl.arange(0, 128)
    v = tl.load(y + i)
{body}
    tl.store(y + i, v)
"""
DEFINITION, BODY = 9, 12


@pytest.fixture
def kernel_of(tmp_path):
    def make(body, **knobs):
        constexprs = "".join(f", {name}: tl.constexpr" for name in knobs)
        text = SOURCE.format(knobs=knobs, constexprs=constexprs, body=textwrap.indent(body, "    "))
        (tmp_path / "mine.py").write_text(text)
        return runpy.run_path(str(tmp_path / "mine.py"))["kernel"]

    return make


def predict(kernel, x=None, n=5, **options):
    y = torch.zeros(128)
    return kernel.predict[(1,)](torch.zeros(4096) if x is None else x, y, n, engine="analytic", **options)


def nest(head, depth):
    return "".join(f"{'    ' * each}{head}\n" for each in range(depth)) + "    " * depth + "v += 1"


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("for j in tl.static_range(10**30):\n    v += 1", BODY, "more than 100000 trips"),
        ("sizes = [j for j in range(10**9)]", BODY, "more than 100000 trips"),
        ("for j in itertools.count():\n    v += 1", BODY, "more than 100000 statements and trips"),
        (
            "for j in tl.static_range(60000):\n    for k in tl.static_range(60000):\n        pass",
            BODY + 1,
            "trips",
        ),
        ("for j in tl.static_range(30000):\n    v = tl.exp(v * 2)", BODY + 1, "more than 50000 operations"),
        ("v += endless(0)", 4, "helpers call each other over 64 deep"),
        ("v = " + " + ".join(["v"] * 700), BODY, "nest deeper than Python's stack"),
        (nest("for j in range(n):", 17), BODY + 16, "nest over 16 deep"),
        ("for j in tl.static_range(300):\n    if n == j:\n        return", BODY + 1, "a branch that returns"),
        ("v += tl.sum(tl.zeros((4096, 4096), tl.float32))", BODY, r"1048576 elements.*\[4096, 4096\]"),
    ],
    ids=range(10),
)
def test_a_kernel_past_a_limit_is_refused_by_its_line(body, line, cause, kernel_of):
    with pytest.raises(wsmodel.InputError, match=f"mine.py:{line}: .*{cause}"):
        predict(kernel_of(body))


def test_helpers_that_define_no_value_count_too(kernel_of, monkeypatch):
    monkeypatch.setattr("wsmodel._capture.limits.MOST_STEPS", 1000)
    with pytest.raises(wsmodel.InputError, match=r"mine\.py:7: .*more than 1000 statements"):
        predict(kernel_of("v += doubling(60)"))


@pytest.mark.parametrize(
    ("body", "knobs", "cause"),
    [
        ("v += A + B", {"A": range(65), "B": range(64)}, "1 to 4096 combinations"),
        ("v += 1", {f"A{each}": [1] for each in range(17)}, "at most 16 knobs"),
        ("for j in tl.static_range(A):\n    v += 1", {"A": range(300)}, "at most 256 structures"),
    ],
    ids=range(3),
)
def test_too_many_knobs_are_refused(body, knobs, cause, kernel_of):
    with pytest.raises(wsmodel.InputError, match=f"mine.py:{DEFINITION}: .*{cause}"):
        predict(kernel_of(body, **knobs))


def test_too_many_values_of_a_knob_or_arguments_are_refused(kernel_of):
    with pytest.raises(wsmodel.InputError, match="knobs: A has more than 4096 values"):
        kernel_of("v += A", A=range(10**12))
    with pytest.raises(wsmodel.InputError, match=f"mine.py:{DEFINITION}: .*at most 100 tensors and numbers"):
        predict(kernel_of("pass"), n=(2,) * 99)


def test_only_the_combinations_whose_tiles_are_too_large_are_passed_over(kernel_of):
    kernel = kernel_of("v += tl.sum(tl.load(x + tl.arange(0, A)))", A=[64, 128, 2**21])
    with pytest.warns(RuntimeWarning, match="passed over 1 of the configs.*1048576 elements"):
        assert predict(kernel).config["A"] <= 128


def test_formulas_that_double_with_each_trip_do_not_hang(kernel_of):
    search = """
low, high = 0, n
for j in tl.static_range(32):
    middle = (low + high) // 2
    is_below = tl.load(x + middle) < tl.program_id(0)
    low, high = tl.where(is_below, middle, low), tl.where(is_below, high, middle)
for j in range(low):
    v += tl.load(y + i + high + j)"""
    assert "are guessed" in str(predict(kernel_of(search), torch.arange(64)).outside_calibration)
    halving = (
        "for j in tl.static_range(60):\n    A: tl.constexpr = (A + A) // 2\nv += tl.sum(tl.arange(0, A))"
    )
    assert predict(kernel_of(halving, A=[64, 128])).predicted_us > 0


def test_integers_that_the_text_cannot_hold_are_left_out(kernel_of):
    many = torch.arange(500_000, dtype=torch.int32)
    assert predict(kernel_of("v += tl.load(x + i)"), many).predicted_us > 0
    indexed = kernel_of("for j in range(tl.load(x)):\n    v += 1")
    with pytest.raises(wsmodel.InputError, match=f"mine.py:{BODY}: .*integers in x.*2 MiB"):
        predict(indexed, many)
    with pytest.raises(wsmodel.InputError, match="at most 2097152 bytes of text, with what `assume` gives"):
        predict(indexed, many, assume={"x": many})


def test_what_the_model_cannot_hold_names_the_source(kernel_of):
    with pytest.raises(wsmodel.InputError, match=r"mine\.py: the model cannot take this kernel.*120 symbols"):
        predict(
            kernel_of(
                "for j in tl.static_range(130):\n    for k in range(n):\n        v += tl.load(x + i + k)"
            )
        )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ([f"%{each}:i32 = constant 0" for each in range(50_001)], "at most 50000 values"),
        (["barrier"] * 100_001, "at most 100000 lines"),
        (["%1:i1 = constant 1", *["if %1 @7"] * 17], "nests over 16 deep (from mine.py:7)"),
        (["%1:i32[2048;1024] = iota @3"], "1 to 1048576 elements (from mine.py:3)"),
        (["%1:i32[" + "(" * 300 + "1" + ")" * 300 + "] = iota"], "too many brackets"),
        (["barrier" + " " * 100] * 21_000, "more than 2 MiB"),
    ],
    ids=range(6),
)
def test_a_file_past_a_limit_is_refused(body, cause, tmp_path):
    head = "kind: program\nversion: 1\nname: k\nsource: mine.py\nbody: |\n"
    (tmp_path / "p.yaml").write_text(head + "".join(f"  {line}\n" for line in body))
    result = run("predict", tmp_path / "p.yaml")
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
