"""Kernels that nobody wrote. WSMODEL_CASES sets how many."""

import os

import pytest
import torch
from random_configs import drawn_config
from random_programs import RandomProgram

import wsmodel


def by_triton(seed, folder):
    program = RandomProgram(seed)
    return {name: each.numpy() for name, each in program.run(program.kernel(folder)).items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("WSMODEL_CASES", "24"))))
@pytest.mark.filterwarnings("ignore:.*would run slowly")
def test_a_random_program_gives_what_tritons_interpreter_does(seed, device, under_triton, tmp_path):
    program = RandomProgram(seed)
    print(program.source)
    expected = {
        name: torch.from_numpy(each) for name, each in under_triton(by_triton, seed, tmp_path).items()
    }
    kernel = wsmodel.jit(program.kernel(tmp_path))
    config = drawn_config(seed, program.run, kernel) if seed % 2 else {}
    for found in (program.run(kernel.interpret), program.run(kernel, device, config=config)):
        torch.testing.assert_close(found, expected, rtol=0, atol=0)
