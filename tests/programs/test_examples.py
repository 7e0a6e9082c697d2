"""Every kernel in examples/, before it is partitioned and after."""

import functools
import os
import warnings

import pytest
import torch
from random_configs import drawn_config

import wsmodel
from program_cases import CASES, Asking, Maker, error_of

RAGGED = {
    "matmul_fp8": (150, 200, 272),
    "linear_softmax": (150, 50, 136),
    "mlp": (150, 200, 64),
    "linear_cross_entropy": (150, 300, 136),
    "block_sparse": (150, 4, 8),
    "gathered": (150, 4, 8),
    "softmax": (5, 1000),
    "layernorm": (5, 1000),
} | {name: (2, 300, 64) for name in CASES if name.startswith("attention")}
#: The sizes at which a kernel's loop makes no trip, and one. The sparse kernels always have both.
SHORT_LOOPS = {
    **{
        name: [(70, 64, 0), (70, 64, 16)]
        for name in ("matmul", "linear_layernorm", "linear_softmax", "gated", "lora", "linear_cross_entropy")
    },
    "mlp": [(70, 0, 64), (70, 16, 64)],
    "attention": [(2, 1, 64)],
    "attention_causal": [(2, 1, 64)],
}
pytestmark = pytest.mark.usefixtures("poisoned_outputs")
each_case = pytest.mark.parametrize("name", CASES)


def inputs_of(name, make):
    torch.manual_seed(0)
    return CASES[name].inputs(make, *RAGGED.get(name, (150, 200, 136)))


def assert_right(name, kernel, inputs):
    assert error_of(CASES[name].run(kernel, inputs), CASES[name].expected(inputs)) <= 1


def jit(name):
    return wsmodel.jit(CASES[name].module.kernel)


def by_triton(name, knobs):
    """Its interpreter has no arithmetic in BF16."""
    kernel = Asking(CASES[name].module.kernel.fn, **knobs)
    return CASES[name].run(kernel, inputs_of(name, Maker(dtype=torch.float16))).float().numpy()


@each_case
def test_the_interpreter_agrees_with_the_formula_and_with_tritons(name, under_triton):
    case, inputs = CASES[name], inputs_of(name, Maker(dtype=torch.float16))
    knobs = case.module.kernel.configs[0].kwargs
    found = case.run(Asking(jit(name).interpret, **knobs), inputs)
    assert error_of(found, case.expected(inputs)) <= 1
    assert error_of(found, torch.from_numpy(under_triton(by_triton, name, knobs))) <= 1


@each_case
@pytest.mark.parametrize("gap", [0, 3], ids=["dense", "odd strides"])
def test_the_first_pick_is_right_on_ragged_sizes(name, gap, device):
    assert_right(name, jit(name), inputs_of(name, Maker(device, gap)))


@each_case
@pytest.mark.parametrize("seed", range(int(os.environ.get("WSMODEL_CASES", "1"))))
@pytest.mark.filterwarnings("ignore:.*would run slowly")
def test_other_schedules_are_right(name, seed, device):
    kernel, inputs = jit(name), inputs_of(name, Maker(device, 16))
    config = drawn_config(f"{name} {seed}", functools.partial(CASES[name].run, inputs=inputs), kernel)
    assert_right(name, Asking(kernel, config=config), inputs)


@pytest.mark.parametrize(
    ("name", "sizes"), [(name, each) for name in SHORT_LOOPS for each in SHORT_LOOPS[name]]
)
def test_loops_of_no_trip_and_of_one(name, sizes, device):
    assert_right(name, jit(name), CASES[name].inputs(Maker(device, 16), *sizes))


@pytest.mark.parametrize("name", ["linear_layernorm", "linear_softmax"])
@pytest.mark.parametrize(
    ("columns", "gap", "config"),
    [
        (512, 0, {"cluster_n": 2, "BM": 128}),
        (300, 3, {"cluster_n": 2, "BM": 64, "column_warpgroups": 2}),
        (264, 16, {"cluster_n": 4, "persistent": "no"}),
        (1000, 0, {}),
    ],
)
@pytest.mark.usefixtures("four_sms")
def test_a_cluster_shares_a_wide_programs_columns(name, columns, gap, config, device):
    inputs = CASES[name].inputs(Maker(device, gap), 300, columns, 72)
    assert_right(name, Asking(jit(name), config=config | {"sms": 4}), inputs)


@pytest.mark.parametrize("name", ["softmax", "layernorm"])
@pytest.mark.parametrize("loader", ["lanes", "tma"])
def test_rows_are_right_by_either_loader_and_in_place(name, loader, device):
    inputs = CASES[name].inputs(Maker(device), 9, 2048)
    expected = CASES[name].expected(inputs)
    kernel = jit(name)
    assert_right(name, Asking(kernel, config={"loader": loader}), inputs)
    # A load that a store may reach stays with the lanes, and then there is no such knob.
    CASES[name].module.run(*inputs, out=inputs[0], kernel=kernel)
    assert error_of(inputs[0], expected) <= 1


@each_case
def test_the_first_pick_at_full_size_is_checked_and_compiles_without_spills(name):
    asking = Asking(jit(name).generate)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        CASES[name].run(asking, CASES[name].inputs(Maker("meta"), *CASES[name].timed[0]))
    assert asking.answer.floor_us < asking.answer.predicted_us < 3 * asking.answer.floor_us
    assert ("wgmma.mma_async" in asking.answer.source) == (name not in ("softmax", "layernorm"))
