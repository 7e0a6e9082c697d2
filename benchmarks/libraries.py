"""flash-linear-attention and Liger within wsmodel.triton.enabled, beside the same calls under Triton.

Usage: python benchmarks/libraries.py [OPERATION...] [--seed N]

Both start with empty caches. A gated operation's backward pass is checked against FLA's naive reference, and
is not timed, as Triton 3.4 to 3.7.0 computes it wrongly.
"""

import argparse
import contextlib
import functools
import importlib
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import wsmodel.triton
from library_cases import OPERATIONS, Operation, error_of, weights_for
from program_cases import Maker
from timing import LONG_BLOCKING_CYCLES, median_us

REST_S = 0.02
TOLERANCE = 0.01
HEADER = "operation,sizes,passes,error,wsmodel_us,triton_us,speedup,first_s,triton_first_s,kernels,compiled"
Way = Callable[[], contextlib.AbstractContextManager[Any]]


def shapes_of(name: str, seed: int) -> list[tuple[int, ...]]:
    first = OPERATIONS[name].timed[0]
    return [
        *OPERATIONS[name].timed,
        (round(first[0] * random.Random(f"{name} {seed}").uniform(0.5, 1.5)), *first[1:]),
    ]


def job_of(operation: Operation, inputs: Sequence[Tensor], way: Way) -> tuple[Callable[[], None], float]:
    """And the seconds of its first call."""
    leaves = operation.leaves(inputs)
    weights: list[Tensor] = []

    def job() -> None:
        with way():
            outputs = operation.forward(*leaves)
            if not operation.is_gated:
                weights.extend([] if weights else weights_for(outputs))
                torch.autograd.grad(outputs, leaves[: operation.trained], weights)

    began = time.perf_counter()
    job()
    torch.cuda.synchronize()
    return job, time.perf_counter() - began


def measure(name: str, sizes: tuple[int, ...]) -> list[wsmodel.triton.LaunchedKernel]:
    operation = OPERATIONS[name]
    inputs = operation.inputs(Maker("cuda"), *sizes)
    operation.forward.load()
    vars(importlib.import_module("fla.ops.common.chunk_o"))["TRITON_ABOVE_3_7_1"] |= operation.is_gated
    ways: list[Way] = [wsmodel.triton.enabled, contextlib.nullcontext]
    jobs, first_s = zip(*map(functools.partial(job_of, operation, inputs), ways), strict=True)
    with wsmodel.triton.enabled() as report:
        found = operation.both_passes(inputs)
    expected = operation.both_passes(inputs, by_reference=operation.is_gated)
    errors = [error_of(*pair) for pair in zip(found, expected, strict=True)]
    if not all(error < TOLERANCE for error in errors):
        raise RuntimeError(f"{name} is off by {errors}")
    own, triton = median_us(jobs, REST_S, LONG_BLOCKING_CYCLES)
    names = {each.name for each in report.kernels}
    print(
        name, "x".join(map(str, sizes)), "forward" if operation.is_gated else "both",
        f"{max(errors):.4f},{own:.1f},{triton:.1f},{triton / own:.3f},{first_s[0]:.1f},{first_s[1]:.1f}",
        len(names), len(names - {each.name for each in report.kernels if each.refusal}), sep=",", flush=True,
    )  # fmt: skip
    return report.kernels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("operations", nargs="*", help=", ".join(OPERATIONS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in set(arguments.operations) - OPERATIONS.keys():
        parser.error(f"there is no operation {name}")
    torch.manual_seed(arguments.seed)
    print(HEADER)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["WSMODEL_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = cache
        kernels = [
            kernel
            for name in arguments.operations or OPERATIONS
            for sizes in shapes_of(name, arguments.seed)
            for kernel in measure(name, sizes)
        ]
    refusals = {each.name: each.refusal for each in kernels if each.refusal}
    count = len({each.name for each in kernels})
    print(
        f"{count - len(refusals)} of {count} kernels compile", *refusals.values(), sep="\n", file=sys.stderr
    )


if __name__ == "__main__":
    main()
