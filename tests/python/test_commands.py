import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

import wsmodel

PROBLEM = {"m": 1024, "n": 2048, "k": 512}


def test_predict_agrees_with_the_command():
    flags = "predict gemm --m 1024 --n 2048 --k 512 --bias yes --stages 3"
    flags += " --engine ode --regime sustained --changes 0 --json"
    printed = json.loads(subprocess.check_output([os.environ["WSMODEL_BINARY"], *flags.split()]))
    prediction = wsmodel.predict(PROBLEM | {"bias": True}, {"stages": 3}, engine="ode", regime="sustained")
    assert (prediction.predicted_us, prediction.config) == (printed["predicted_us"], printed["config"])


def test_a_checkouts_module_runs_the_built_program_or_says_how_to_get_one(tmp_path):
    command = [sys.executable, "-m", "wsmodel", "--version"]
    checkout = os.environ | {"PYTHONPATH": "python"}
    assert subprocess.check_output(command, env=checkout, text=True).startswith("wsmodel ")
    lacking = checkout | {"WSMODEL_BINARY": str(tmp_path / "gone")}
    result = subprocess.run(command, env=lacking, capture_output=True, text=True, check=False)
    assert result.returncode == 3
    assert re.fullmatch(r"wsmodel: cannot run .*gone: No such file .*; install .*\n", result.stderr)


def test_solve_meets_its_requirements_and_its_pick_generates():
    solution = wsmodel.solve(
        PROBLEM, top=3, require="smem_bytes <= 100000", method="enumerate", engine="analytic"
    )
    assert len(solution.candidates) == 3
    assert all(each.smem_bytes <= 100_000 for each in solution.candidates)
    kernel = wsmodel.generate(solution.problem, solution.config, name="mine", engine="analytic")
    assert kernel.predicted_us == solution.predicted_us
    assert "int mine(const mine_args*" in kernel.source


def test_predict_many_keeps_illegal_configs_in_their_place():
    configs = [{"tile": "128x256x64", "stages": stages} for stages in (3, 9)]
    legal, illegal = wsmodel.predict_many(PROBLEM, iter(configs))
    assert legal.predicted_us == wsmodel.predict(PROBLEM, configs[0], engine="analytic").predicted_us
    assert illegal.predicted_us is None
    assert "shared memory" in illegal.refusal


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wsmodel.predict({"m": 8, "n": 8}), "k: missing"),
        (lambda: wsmodel.predict(PROBLEM | {"m": 1.5}), "m: expected a whole number"),
        (lambda: wsmodel.predict(PROBLEM | {"m": object()}), "expected a whole number or a label"),
        (lambda: wsmodel.predict("gemm"), "problem: expected a mapping"),
        (lambda: wsmodel.predict(PROBLEM, {"stagez": 3}), "stagez: not a knob"),
        (lambda: wsmodel.predict(PROBLEM | {"stages": 3}), "stages: .* belongs to the config"),
        (lambda: wsmodel.predict(PROBLEM, {"batch": 3}), "batch: .* belongs to the problem"),
        (lambda: wsmodel.solve(PROBLEM, top=-1), "top: expected a whole number"),
        (lambda: wsmodel.predict(PROBLEM, engine=3), "engine: expected text"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(wsmodel.InputError, match=message):
        call()


def test_a_deadlock_is_a_failed_check(tmp_path):
    path = tmp_path / "dead.yaml"
    path.write_text(
        Path("configs/pipelines/two_dma_warps.yaml").read_text().replace("- put: b_ring", "- sync")
    )
    with pytest.raises(wsmodel.CheckFailedError, match=r"dead\.yaml:\d+"):
        wsmodel.predict({"kernel": path}, {"tile": "64x64x64", "a_depth": 2, "b_depth": 2})


@pytest.mark.parametrize("kernel", ["gemm", "attention"])
def test_the_packer_lays_the_struct_out_as_a_compiler_does(kernel, tmp_path):
    from wsmodel.torch._arguments import layout_of

    size, fields = layout_of(kernel)
    header = re.sub(r"//.*|\[3\]", "", Path(f"include/wsmodel/{kernel}_arguments.h").read_text())
    assert list(fields) == re.findall(r"(\w+)[,;]", header)[:-1]
    whole = f"wsmodel_{kernel}_arguments"
    claims = [f"sizeof({whole}) == {size}"]
    for name, (offset, form) in fields.items():
        claims += [
            f"offsetof({whole}, {name}) == {offset}",
            f"sizeof({whole}::{name}) == {struct.calcsize(form)}",
        ]
    source = tmp_path / "layout.cpp"
    source.write_text(
        f'#include "wsmodel/{kernel}_arguments.h"\n' + "".join(f"static_assert({each});" for each in claims)
    )
    subprocess.run(["c++", "-fsyntax-only", "-Iinclude", source], check=True)
