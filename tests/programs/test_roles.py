"""Roles that are written by hand, and those that the compiler prints."""

import ast
import copy
import functools
import importlib.util
import itertools
import os
import re
import warnings
from pathlib import Path

import pytest
import torch
from random_configs import drawn_config
from random_programs import RandomProgram
from triton.tools.tensor_descriptor import TensorDescriptor

import wsmodel
from program_cases import CASES, ROLE_CASES, Asking, Maker, error_of

pytestmark = pytest.mark.usefixtures("poisoned_outputs")
each_case = pytest.mark.parametrize("name", ROLE_CASES)
SIZES = {
    "matmul_roles": [(150, 200, 520), (70, 64, 0), (70, 64, 16)],
    "attention_roles": [(2, 400, 64), (2, 1, 64)],
}


def module_of(source, folder):
    path = folder / f"kernel{len(list(folder.glob('*.py')))}.py"
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def assert_right(case, kernel, inputs):
    assert error_of(case.run(kernel, inputs), case.expected(inputs)) <= 1


def answer(case, way, inputs, **options):
    case.run(asking := Asking(way, **options), inputs)
    return asking.answer


@pytest.mark.parametrize(("name", "sizes"), [(name, each) for name in SIZES for each in SIZES[name]], ids=str)
@pytest.mark.parametrize("gap", [0, 3], ids=["dense", "odd strides"])
@pytest.mark.filterwarnings("ignore:.*would run slowly")
def test_an_example_is_right(name, sizes, gap, device):
    case = ROLE_CASES[name]
    assert_right(case, case.module.kernel, case.inputs(Maker(device, gap), *sizes))


@each_case
def test_the_interpreter_runs_roles(name):
    case = ROLE_CASES[name]
    assert_right(case, Asking(case.module.kernel.interpret), case.inputs(Maker(), *SIZES[name][0]))


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("matmul_roles", {"BM": 128, "BN": 128, "schedule": "pingpong", "stages": 2}),
        ("matmul_roles", {"BM": 128, "cluster_m": 2, "stages": 3}),
        ("matmul_roles", {"BM": 128, "BN": 176, "cluster_m": 2, "column_warpgroups": 1}),
        ("attention_roles", {"BN": 64, "cluster_m": 2, "stages": 1}),
    ],
    ids=str,
)
def test_the_solvers_other_schedules_are_right(name, config, device):
    case = ROLE_CASES[name]
    sizes = (600, 200, 264) if name == "matmul_roles" else (2, 400, 64)
    assert_right(case, Asking(case.module.kernel, config=config), case.inputs(Maker(device), *sizes))


@each_case
def test_an_example_compiles_cleanly_and_is_predicted_as_its_plain_form_is(name):
    case, plain = ROLE_CASES[name], CASES[name.removesuffix("_roles")]
    inputs = case.inputs(Maker("meta"), *case.timed[0])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = answer(case, case.module.kernel.generate, inputs)
    expected = answer(plain, wsmodel.jit(plain.module.kernel).predict, inputs)
    assert found.predicted_us == pytest.approx(expected.predicted_us, rel=0.1)


# ---- Mutants ----


def is_signal(node):
    return isinstance(node, (ast.Expr, ast.Assign)) and re.search(
        r"(\.(acquire|put|get|consumed|wait_for_dots)|async_load)\(", ast.unparse(node)
    )


def blocks_of(tree):
    return [
        each.body for each in ast.walk(tree) if isinstance(each, (ast.FunctionDef, ast.With, ast.For, ast.If))
    ]


def mutants_of(source):
    """Each signal or wait is dropped, and moved to every other place in its role or its helper."""
    tree, seen = ast.parse(source), set()
    blocks = blocks_of(tree)
    scopes = [each for each in ast.walk(tree) if isinstance(each, (ast.With, ast.FunctionDef))]
    for home, block in enumerate(blocks):
        scope = [each for each in scopes if any(inner is block for inner in blocks_of(each))][-1]
        others = [i for i, other in enumerate(blocks) if any(other is each for each in blocks_of(scope))]
        places = [None, *((i, place) for i in others for place in range(len(blocks[i]) + 1))]
        for index, place in itertools.product(range(len(block)), places):
            if is_signal(block[index]):
                own = blocks_of(mutant := copy.deepcopy(tree))
                moved, own[home][index] = own[home][index], ast.Pass()
                if place:
                    own[place[0]].insert(place[1], moved)
                text = ast.unparse(mutant)
                if (key := re.sub(r" *pass\n", "", text)) not in seen:
                    seen.add(key)
                    yield text


@each_case
@pytest.mark.filterwarnings("ignore:.*would run slowly", "ignore:.*so they are fixed")
def test_a_signal_that_is_dropped_or_moved_is_refused_with_a_line_or_is_harmless(name, device, tmp_path):
    case = ROLE_CASES[name]
    pins = {"BM": 128, "BN": 128, "BK": 64} if name == "matmul_roles" else {"BN": 64}
    refused, harmless = 0, []
    for source in mutants_of(Path(case.module.__file__).read_text()):
        module = module_of(source, tmp_path)
        try:
            case.run(Asking(module.kernel.export, **pins), case.inputs(Maker("meta"), *SIZES[name][0]))
        except (wsmodel.InputError, wsmodel.CheckFailedError) as refusal:
            assert re.search(re.escape(module.__file__) + r":\d+", str(refusal))  # noqa: PT017
            refused += 1
        else:
            harmless.append(module.kernel)
    print(f"{refused} are refused, and {len(harmless)} are not")
    assert refused > 3 * len(harmless) > 0
    tiny = case.inputs(Maker(), *((16, 16, 200) if name == "matmul_roles" else (1, 130, 16)))
    for kernel in harmless:
        assert_right(case, Asking(kernel.interpret, **pins), tiny)
    # Each takes seconds to compile.
    step = max(1, len(harmless) // int(os.environ.get("WSMODEL_CASES", "3")))
    for kernel, sizes in itertools.product(harmless[::step], SIZES[name]):
        assert_right(case, Asking(kernel, **pins), case.inputs(Maker(device, 16), *sizes))


# ---- What is refused ----

TEMPLATE = """import wsmodel
import wsmodel.language as tl

@wsmodel.jit
def kernel(a, b, c, lengths, n, m):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    ring = tl.channel((64, 64), (64, 64), dtype=tl.float16, depth=2)
    with tl.role("dma"):
        for i in range(n):
            for_a, for_b = ring.acquire()
            tl.async_load(for_a, a + i * 4096 + at)
            tl.async_load(for_b, b + i * 4096 + at)
            ring.put()
    with tl.role("math"):
        acc = tl.zeros((64, 64), tl.float32)
        for i in range(0, n):
            x, y = ring.get()
            acc = tl.dot(x, y, acc)
            ring.consumed()
        tl.store(c + tl.program_id(0) * 4096 + at, acc)
"""


def edited(folder, *changes):
    source = TEMPLATE
    for old, new in changes:
        assert old in source
        source = source.replace(old, new)
    return module_of(source, folder).kernel


def operands(device, n=5):
    a, b = (torch.randint(-2, 3, (n, 64, 64), device=device).half() for _ in "ab")
    lengths = torch.tensor([3, 0, 1, 5, 2], device=device, dtype=torch.int32)
    return a, b, torch.empty(5, 64, 64, device=device), lengths, n, n


STORE = "        tl.store(c"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([("range(0, n)", "range(m)")], r":\d+: deadlock: .* if the loop in line 9 makes \d trips"),
        ([("range(0, n)", "range(max(n, 1))")], r":17: deadlock: math gets more .* line 9 makes 0 trips"),
        ([("ring.consumed()", "if i < 3: ring.consumed()")], r":17: deadlock: .* than it releases"),
        ([("ring.consumed()", "if i % 7 < 6: ring.consumed()")], r":17: deadlock: .* than it releases"),
        ([("tl.dot", "tl.async_dot")], r":19: race: math releases a slot of ring that the dot in line 18"),
        ([("acc = tl.dot(x, y, acc)", "acc += tl.async_dot(x, y)")], r":18: race: math uses the sums"),
        (
            [("ring.consumed()", "ring.consumed(); acc += x")],
            r":19: race: math reads a slot of ring that it has released in line 19",
        ),
        ([("ring.consumed()", "if i != 37: ring.consumed()")], r":17: .* line 19 fails on a trip"),
        ([("acc = tl.dot(x", "ring.get(); acc = tl.dot(x")], r":18: .* has been got again since"),
        ([("x, y = ring", "ring.get(); x, y = ring")], r":17: lost slot: "),
        (
            [("acc = tl.zeros", "x = at.to(tl.float16); acc = tl.zeros"), ("at, acc)", "at, acc + x)")],
            r":17: this tile stays in its slot",
        ),
        ([("ring.consumed()", "if tl.sum(acc) > 0: ring.consumed()")], r":19: .* may depend only on"),
        ([("ring.put()", "ring.put(); tl.store(c, 1.0)")], r":13: only the role math"),
        ([("ring.consumed()", "ring.acquire()")], r":19: only the role dma"),
        ([("tl.store(c", "tl.store(a")], r":11: the role dma runs ahead"),
        ([("tl.float16", "tl.bfloat16")], r":11: the buffer is bf16\[64, 64\], and the load fp16"),
        ([("depth=2", "depth=0")], r":7: a channel's depth must be from 1 to 64, and not 0"),
        ([('"math"', '"math", warps=6')], r":14: the warps of math must be a multiple of 4"),
        ([('"math"', '"math", registers=100')], r":14: a role's registers must be a multiple of 8"),
        ([('"math"', '"dma"')], r":14: a kernel has one role dma"),
        ([('"math"', '"consumer"')], r":14: a role is 'dma' or 'math'"),
        ([("    ring = ", "    if n < 0: return\n    ring = ")], r":8: .* return inside each role"),
    ],
)
def test_a_fault_is_refused_with_its_line_whatever_the_sizes_of_the_call(changes, message, tmp_path):
    with pytest.raises(wsmodel.Error, match=message):
        edited(tmp_path, *changes).predict[(5,)](*operands("cpu"))


def test_a_deadlock_that_only_long_loops_meet_is_found_for_a_short_one(tmp_path):
    kernel = edited(
        tmp_path,
        ("            ring.consumed()", "        for i in range(n):\n            ring.consumed()"),
        ("depth=2", "depth=8"),
    )
    with pytest.raises(wsmodel.CheckFailedError, match=r"deadlock: .*\.py:17"):
        kernel.generate[(5,)](*operands("cpu", 2))


def test_the_roles_may_write_a_least_value_in_either_order(tmp_path, device):
    kernel = edited(tmp_path, ("range(n)", "range(min(n, 100))"), ("range(0, n)", "range(min(100, n))"))
    a, b, c, *_ = given = operands(device)
    kernel[(5,)](*given)
    assert torch.equal(c, (a.float() @ b.float()).sum(0).expand(5, 64, 64))


def test_a_channel_is_as_deep_as_math_holds_slots(tmp_path):
    late = (
        ("ring.consumed()", "if i > 0: ring.consumed()"),
        (STORE, "        if n > 0: ring.consumed()\n" + STORE),
    )
    assert edited(tmp_path, *late, (", depth=2", "")).predict[(5,)](*operands("cpu", 2)).config["stages"] >= 2
    with pytest.raises(wsmodel.InputError, match=r"math holds 2 slots of ring .*\.py:7.* which has 1"):
        edited(tmp_path, *late, ("depth=2", "depth=1")).predict[(5,)](*operands("cpu", 2))


# ---- What an author may say ----


def test_warps_registers_and_the_cluster_are_as_given(tmp_path, device):
    changes = [
        ('"dma"', '"dma", warps=1, registers=48'),
        ('"math"', '"math", warps=8, registers=224'),
        ("    ring = ", "    tl.cluster(2)\n    ring = "),
    ]
    kernel, given = edited(tmp_path, *changes), operands(device)
    found = kernel.generate[(5,)](*given)
    assert (found.config["math_warpgroups"], found.config["cluster_m"]) == (2, 2)
    for text in ("dma_warps = 1,", "dma_registers = 48,", "math_registers = 224,", ".beside("):
        assert text in found.source
    alone = edited(tmp_path, *changes, ("+ at)", "+ at, multicast=False)"))
    assert ".beside(" not in alone.generate[(5,)](*given).source
    kernel[(5,)](*given)
    assert torch.equal(given[2], (given[0].float() @ given[1].float()).sum(0).expand(5, 64, 64))


def test_loaded_lengths_and_conditions_steer_both_roles(tmp_path, device):
    kernel = edited(
        tmp_path,
        ("    ring = ", "    n = tl.load(lengths + tl.program_id(0))\n    ring = "),
        ("range(n):\n", "range(n):\n          if tl.load(lengths + i) != 0:\n"),
        ("range(0, n):\n", "range(n):\n          if tl.load(lengths + i) != 0:\n"),
    )
    a, b, c, lengths, *_ = given = operands(device)
    products = a.float() @ b.float() * (lengths != 0)[:, None, None]
    kernel[(5,)](*given)
    assert torch.equal(c, torch.stack([products[:length].sum(0) for length in lengths]))


def test_a_slot_holds_tiles_that_come_in_different_ways_and_lanes_read_them(tmp_path, device):
    kernel = edited(
        tmp_path,
        ("(64, 64), dtype=tl.float16", "(64, 64), (64,), dtype=(tl.float16, tl.float16, tl.int32)"),
        ("for_a, for_b =", "for_a, for_b, for_row ="),
        ("b + i * 4096 + at)", "b + i * 4096 + at % 4095)"),
        ("ring.put()", "tl.async_load(for_row, lengths + tl.arange(0, 64) % 5); ring.put()"),
        ("x, y =", "x, y, row ="),
        ("ring.consumed()", "extra = x * row[None, :]; ring.consumed(); acc += extra"),
    )
    a, b, c, lengths, *_ = given = operands(device)
    b[:, -1, -1] = b[:, 0, 0]
    kernel[(5,)](*given)
    expected = a.float() @ b.float() + a.float() * lengths.repeat(13)[:64]
    assert torch.equal(c, expected.sum(0).expand(5, 64, 64))


# ---- The compiler's own partition ----

SMALL = {"attention": (2, 300, 64), "mlp": (150, 200, 64), "block_sparse": (150, 4, 8)}


@pytest.mark.parametrize("name", [name for name in CASES if name not in ("softmax", "layernorm")])
@pytest.mark.filterwarnings("ignore:.*would run slowly")
def test_a_printed_partition_runs_and_is_predicted_as_the_plain_kernel_is(name, device, tmp_path):
    case = CASES[name]
    plain = wsmodel.jit(case.module.kernel)
    inputs = case.inputs(Maker("meta"), *case.timed[-1])
    expected = answer(case, plain.predict, inputs)
    own = module_of(answer(case, plain.partition, inputs), tmp_path).kernel
    assert answer(case, own.predict, inputs).predicted_us == pytest.approx(expected.predicted_us, rel=0.1)

    inputs = case.inputs(Maker(device), *SMALL.get(case.example, (150, 200, 144)))
    config = drawn_config(name, functools.partial(case.run, inputs=inputs), plain) | {"cluster_n": 1}
    config = {knob: value for knob, value in config.items() if knob in expected.config}
    assert_right(
        case, module_of(answer(case, plain.partition, inputs, config=config), tmp_path).kernel, inputs
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("WSMODEL_CASES", "12"))))
def test_a_random_programs_partition_gives_what_it_does(seed, tmp_path):
    for program in map(RandomProgram, itertools.count(100 * seed)):
        plain = wsmodel.jit(program.kernel(tmp_path))
        try:
            program.run(asking := Asking(plain.partition, engine="analytic"))
            break
        except wsmodel.InputError as refusal:
            if "only a plain kernel with a large dot" not in str(refusal):
                raise
    own = getattr(module_of(asking.answer, tmp_path), plain.fn.__name__)
    torch.testing.assert_close(program.run(own.interpret), program.run(plain.interpret), rtol=0, atol=0)


def test_a_partition_refuses_a_call_that_it_was_not_printed_for(tmp_path):
    case = CASES["matmul"]
    a, b = case.inputs(Maker(), 64, 64, 64)
    own = module_of(answer(case, wsmodel.jit(case.module.kernel).partition, [a, b]), tmp_path).kernel
    for inputs in ([a, b.T], [a.half(), b.half()]):
        with pytest.raises(wsmodel.InputError, match="the assertion fails"):
            answer(case, own.predict, inputs)


PLAIN = """import wsmodel
import wsmodel.language as tl

@wsmodel.jit
def kernel(a, b, c, lengths, n, t0, t1: tl.constexpr = 3):
    at = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    acc = tl.zeros((64, 64), tl.float32)
    for i in range(n):
        x = tl.load(a + i * 4096 + at)
        acc += tl.dot(x, tl.load(b + i * 4096 + at))
    tl.store(c + tl.program_id(0) * 4096 + at, acc * (n % 16) + t0.to(tl.int32) * t1)
"""


def test_a_partition_takes_other_values_of_a_scalar_but_no_other_type(tmp_path):
    source = module_of(PLAIN, tmp_path).kernel.partition[(5,)](*operands("cpu", 16))
    own = module_of(source, tmp_path).kernel
    a, b, c, lengths, *_ = operands("cpu")
    own.interpret[(5,)](a, b, c, lengths, 5, 7)
    assert torch.equal(c, (a.float() @ b.float()).sum(0).expand(5, 64, 64) * 5 + 21)
    for other in (2.5, 2**31):
        with pytest.raises(wsmodel.InputError, match="the assertion fails"):
            own.interpret[(5,)](a, b, c, lengths, 5, other)


def test_no_partition_is_printed_that_its_check_would_refuse(tmp_path):
    plain = module_of(PLAIN.replace("acc += tl.dot", "if tl.max(x) > 0: acc += tl.dot"), tmp_path).kernel
    with pytest.raises(wsmodel.InputError, match=r":10: .* computed values decide whether a dot runs"):
        plain.partition[(5,)](*operands("cpu"))


DESCRIBED = """import wsmodel
import wsmodel.language as tl

@wsmodel.jit
def kernel(a, b, c):
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(0, a.shape[1], 64):
        acc += tl.dot(a.load([tl.program_id(0) * 64, k]), b.load([k, 0]))
    c.store([tl.program_id(0) * 64, 0], acc)
"""


def test_a_partition_takes_descriptors_of_other_sizes(tmp_path, device):
    def described(m, k):
        a, b = (torch.randint(-2, 3, shape, device=device).half() for shape in ((m, k), (k, 64)))
        return [TensorDescriptor.from_tensor(each, [64, 64]) for each in (a, b, a.new_empty(m, 64).float())]

    source = module_of(DESCRIBED, tmp_path).kernel.partition[(2,)](*described(128, 256))
    a, b, c = described(150, 72)
    module_of(source, tmp_path).kernel[(3,)](a, b, c)
    assert torch.equal(c.base, a.base.float() @ b.base.float())
