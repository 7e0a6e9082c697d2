"""Each operation gives what it gives under Triton, and what is not supported is refused by its line."""

import ctypes
import importlib.util
import re
import subprocess
import sys
import textwrap

import pytest
import torch

import wsmodel

HEAD = """import triton
import triton.language as tl


@triton.jit
def both(x, y):
    return x + y, x - y


@triton.jit
def chained(a, b, c, d):
    return a * c, b * c + d


@triton.jit
def larger(a, b):
    return tl.maximum(a, b)


@triton.jit
def kernel(reals, wholes, out, n, R: tl.constexpr, C: tl.constexpr, nothing):
    rows, columns = tl.arange(0, R), tl.arange(0, C)
    at = rows[:, None] * C + columns[None, :]
    x, y = tl.load(reals + at), tl.load(reals + R * C + at)
    i, j = tl.load(wholes + at), tl.load(wholes + R * C + at)
"""
#: Each assigns to z.
BODIES = {
    "arithmetic": "z = x / y - x * 3 + x % y + tl.fma(x, y, x) + tl.abs(-x)",
    "integers": "z = i // j + i % j + (i << 2) + (i >> 1) + (i & j | i ^ ~j) + tl.cdiv(tl.abs(i), 3)",
    "comparisons": "z = tl.where((x < y) & (i >= j) | (i == 2), x, tl.minimum(y, 0.5)) + (i != j)",
    "extremes": "z = tl.maximum(i, j) + tl.clamp(x, -0.5, 0.25) + max(n, 7) + min(n, 7)",
    "powers": "z = tl.exp(x) + tl.exp2(y) + tl.log(x * x + 1) + tl.log2(y * y + 2) + tl.sigmoid(x)",
    "roots": "z = tl.sqrt(x * x + 1) + tl.rsqrt(y * y + 1) + tl.sin(x) + tl.cos(y) + tl.erf(x)",
    "rounding": "z = tl.floor(3 * x) + tl.ceil(3 * y) + (3 * x).to(tl.int32) + tl.cast(x, tl.float16)",
    "widths": "z = (i * 40).to(tl.int8) + i.to(tl.uint8).to(tl.int32) + (i.to(tl.int64) << 33 >> 32)",
    "bits": "z = (x.to(tl.int32, bitcast=True) & 0x7FFF0000).to(tl.float32, bitcast=True)",
    "sums": "z = tl.sum(x, 1)[:, None] + tl.sum(i, 0)[None, :] + tl.sum(y)",
    "largest": "z = tl.max(x, 0, keep_dims=True) - tl.min(y, 1, keep_dims=True) + tl.max(i)",
    "places": "z = tl.argmax(i, 1)[:, None] * 100 + tl.argmin(x, 0)[None, :]",
    "scans": "z = tl.cumsum(i, 1) + tl.cumsum(j, 0, reverse=True)",
    "products": "z = tl.cumprod(x, 0) + tl.cumprod(tl.abs(y), 1, reverse=True)",
    "a recurrence": "a, b = tl.associative_scan((x / 2, y), 1, chained)\nz = a + b",
    "a scan backwards": "z = tl.associative_scan(i, 0, larger, reverse=True)",
    "a reduction of one's own": "z = tl.reduce(x, 1, larger, keep_dims=True) + tl.reduce(i, 0, larger)",
    "pairs": "a, b = tl.split(tl.reshape(x, (R, C // 2, 2)))\nz = tl.interleave(b, a * 2)",
    "joined pairs": "a, b = tl.join(rows, 2 * rows).split()\nz = tl.join(x, y).split()[1] + (a + b)[:, None]",
    "a dot of fp32": "z = tl.dot(tl.dot(x, y.T, input_precision='ieee'), y, input_precision='ieee')",
    "a dot of TF32": "z = tl.dot(tl.dot(i.to(tl.float32), j.T.to(tl.float32)), j.to(tl.float32))",
    "a counted while": "z, k = x, 1\nwhile k < n + 3:\n    z += tl.load(reals + k)\n    k += 2\nz += k",
    "a while on a scalar": "z, k = x, n\nwhile k != 1:\n    k = 3 * k + 1 if k % 2 else k // 2\n    z += k",
    "a while on data": "z, p = x, reals + at\nwhile tl.max(z) < 99:\n    z = 2 * z + tl.load(p)\n    p += 1",
    "a while of no trip": "z = x\nwhile n < 0 or tl.sum(z) > 1e9:\n    z += y",
    "a loop of one trip": "z = x\nfor k in range(3, 5, 2):\n    z += k",
    "shapes": "z = tl.trans(tl.reshape(x, (C, R))) + tl.expand_dims(rows, 1) + tl.full((R, C), 2, tl.int8)",
    "moves": "z = tl.flip(x, 1) + tl.gather(y, tl.abs(i), 0) + tl.gather(i, tl.abs(j), 1)",
    "a helper's tuple": "a, b = both(x, y)\nz = a * b",
    "static loops": "z = x\nfor k in tl.static_range(1, 4):\n    z = z * k + y",
    "nested loops": "z = x\nfor a in range(n):\n    for b in tl.range(a, -1, -2):\n        z += b * y",
    "branches": "z = x\nif n > 9:\n    z = y\nelif n > 2 and nothing is None:\n    z = -y",
    "early return": "if tl.num_programs(0) > n:\n    return\nz = x",
    "advanced pointers": "p, z = reals + at, 0 * x\nfor _ in range(n):\n    z += tl.load(p)\n    p += 1",
    "loaded bounds": "z = x\nfor k in range(tl.abs(tl.load(wholes + 3))):\n    z += tl.load(reals + k)",
    "masks": "z = tl.load(reals + at, mask=x > 0, other=y)",
    "gathers": "z = tl.load(reals + tl.abs(i * j))",
    "descriptors": "z = tl.make_tensor_descriptor(reals, [R, C - 4], [C, 1], [R, C]).load([n, 8])",
    "a dot's second operand in registers": (
        "a = i.to(tl.float16)\nz = tl.dot(tl.dot(a, a.T).to(tl.float16), j.to(tl.float16))"
    ),
}


def kernel_with(body, folder):
    path = folder / "made.py"
    path.write_text(HEAD + textwrap.indent(body + "\ntl.store(out + at, z)\n", "    "))
    spec = importlib.util.spec_from_file_location("made", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.kernel


def run(kernel, device="cpu"):
    generator = torch.Generator().manual_seed(0)
    wholes = torch.randint(-5, 5, (2, 16, 32), generator=generator, dtype=torch.int32)
    inputs = torch.randn(2, 16, 32, generator=generator), torch.where(wholes == 0, 5, wholes)
    out = torch.full((16, 32), torch.nan, device=device)
    kernel[(1,)](*(each.to(device) for each in inputs), out, 5, 16, 32, None)
    return out.cpu().numpy()


def by_triton(name, folder):
    return run(kernel_with(BODIES[name], folder))


@pytest.mark.parametrize("name", BODIES)
def test_operations_agree_with_tritons_interpreter(name, device, under_triton, tmp_path):
    expected = under_triton(by_triton, name, tmp_path)
    kernel = wsmodel.jit(kernel_with(BODIES[name], tmp_path))
    for found in (run(kernel.interpret), run(kernel, device)):
        torch.testing.assert_close(found, expected, rtol=2e-5, atol=2e-5)


def test_a_block_pointer_reads_what_a_descriptor_does(device, tmp_path):
    """Triton's newest releases have none."""
    body = "p = tl.make_block_ptr(reals, (R, C - 4), (C, 1), (0, 8), (R, C), (1, 0))\n"
    body += "z = tl.load(tl.advance(p, (n, 0)), boundary_check=(0, 1), padding_option='zero')"
    found = run(wsmodel.jit(kernel_with(body, tmp_path)), device)
    (tmp_path / "other").mkdir()
    expected = run(wsmodel.jit(kernel_with(BODIES["descriptors"], tmp_path / "other")).interpret)
    assert (found == expected).all()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("z = tl.dot(i, j.T)", "dot takes two operands of fp32, of bf16, of fp16 or of FP8"),
        ("z = tl.atomic_or(out + at, x)", "no atomic or of fp32"),
        ("z = tl.join(x, y) + 1", "only split and reshape take"),
        ("z = tl.dot(x.to(tl.float16), y.to(tl.float16))", "cannot multiply"),
        ("z = tl.sort(x)", "tl.sort is not supported"),
        ("z = tl.atomic_cas(wholes, 0, 1)", "tl.atomic_cas is not supported"),
        ("z = tl.load(wholes, volatile=True)", "waits for another program"),
        ("z = x + y.T", "16, 32"),
        ("z = tl.sum(x[:, :, None] * y[:, None, :], 1)", "dimensions"),
        ("z = rows < out", "a pointer into out"),
        ("z = float(n)", "`.to` converts"),
        ("z = tl.max(x, 0.0)", "an axis is an integer, and not 0.0"),
        ("z = x**2", "the operator pow does not take"),
        ("z = reals[at]", "a pointer takes no index"),
        ("z = unknown", "unknown is not defined"),
        ("z = tl.arange(0, n)", "arange"),
        ("if x > 0:\n    z = x", "a condition is a scalar"),
        ("tl.static_assert(R > C, 'too flat')", "too flat"),
        ("z = tl.load(reals + at + 600)", "reals"),
    ],
)
def test_a_refusal_names_the_file_the_line_and_the_cause(body, cause, tmp_path):
    place = re.escape(f"{tmp_path / 'made.py'}:{HEAD.count(chr(10)) + 1}: ")
    with pytest.raises(wsmodel.InputError, match=f"{place}.*{cause}"):
        run(wsmodel.jit(kernel_with(body, tmp_path)).interpret)


def test_a_loop_that_waits_for_another_program_is_refused(tmp_path):
    kernel = kernel_with("while tl.atomic_add(wholes, 0) == 0:\n    x += 1\nz = x", tmp_path)
    with pytest.raises(wsmodel.InputError, match=rf"made\.py:{HEAD.count(chr(10)) + 1}.*wait for another"):
        run(wsmodel.jit(kernel).predict)


@pytest.mark.filterwarnings("ignore:.*would run slowly")
@pytest.mark.parametrize("height", [16, 64], ids=["in warps", "beside wgmma"])
def test_device_print_gives_each_element_once_and_keeps_its_text(height, device, capfd, tmp_path):
    body = f"""a = tl.load(reals + tl.arange(0, {height})[:, None] % R * C + columns).to(tl.float16)
z = x + tl.sum(tl.dot(a, a.T))
tl.device_print('100% "é" {{0}}\\\\', n, rows / 2)
print("here")
tl.device_print("at", -at, hex=True)"""
    kernel = wsmodel.jit(kernel_with(body, tmp_path))
    expected = [
        '() 100% "é" {0}\\: (operand 0) 5',
        *(f'({row}) 100% "é" {{0}}\\: (operand 1) {row / 2:f}' for row in range(16)),
        "() here",
        *(f"({at // 32}, {at % 32}) at: {-at % 2**32:#x}" for at in range(512)),
    ]
    for way, place in ((kernel.interpret, "cpu"), (kernel, device)):
        run(way, place)
        ctypes.CDLL(None).fflush(None)
        assert sorted(capfd.readouterr().out.splitlines()) == sorted(
            f"pid (0, 0, 0) idx {x}" for x in expected
        )


def test_a_dot_that_no_tensor_core_serves_names_its_line(tmp_path):
    body = "a = tl.load(reals + rows[:, None] * 8 + tl.arange(0, 8)[None, :]).to(tl.float16)\nz = x\n"
    kernel = kernel_with(body + "z += tl.sum(tl.dot(a, a.T))", tmp_path)
    with pytest.raises(
        wsmodel.InputError, match=rf"made\.py:{HEAD.count(chr(10)) + 3}.* sums over 8 elements"
    ):
        run(wsmodel.jit(kernel).predict)


WITHOUT_TRITON = """
import sys
sys.modules["triton"] = sys.modules["torch"] = None
import numpy as np, wsmodel, wsmodel.language as tl

@wsmodel.jit(knobs={"BLOCK": [96, 1024]})
def scale(x, n, factor, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + at, at < n) * factor, at < n)

x = np.ones(1000, np.float32)
grid = lambda meta: (tl.cdiv(999, meta["BLOCK"]),)
scale.interpret[grid](x, 999, 0.5)
print(x.sum(), scale.predict[grid](x, 999, 0.5).config["BLOCK"] in (96, 1024))
"""


def test_a_kernel_needs_neither_triton_nor_pytorch(tmp_path, monkeypatch):
    (script := tmp_path / "scale.py").write_text(WITHOUT_TRITON)
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    assert subprocess.check_output([sys.executable, script], text=True).split() == ["500.5", "True"]
