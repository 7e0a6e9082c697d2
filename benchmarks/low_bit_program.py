"""examples/low_bit.py beside the built-in GEMM, on int4 weights and 16 rows.

Usage: PYTHONPATH=. python benchmarks/low_bit_program.py [SEED]
"""

import functools
import importlib
import random
import sys

import numpy as np
import torch

import wsmodel
import wsmodel.torch
from program_cases import Asking, error_of
from timing import median_us

ROWS, GROUP = 16, 128
REST_S = 0.005
low_bit = importlib.import_module("examples.low_bit")


def measure(n: int, k: int) -> None:
    draw = np.random.default_rng(0)
    packed = wsmodel.pack_weights(
        draw.integers(-8, 8, (n, k), np.int8), draw.uniform(0.005, 0.01, (n, k // GROUP)), "int4", GROUP
    )
    x, weights = torch.randn(ROWS, k, device="cuda").bfloat16(), wsmodel.torch.DeviceWeights.of(packed)
    program = functools.partial(
        low_bit.run, x, weights, torch.zeros(n // 64, dtype=torch.int32, device="cuda")
    )
    jobs = [program, functools.partial(wsmodel.torch.quantized_linear, x, weights)]
    expected = x.float() @ torch.as_tensor(packed.dequantize(), device="cuda").T
    if not all(error_of(job(), expected) <= 1 for job in jobs):
        raise RuntimeError(f"{n} x {k} is wrong")
    own, built_in = median_us(jobs, REST_S)
    program(asking := Asking(low_bit.kernel.predict))
    print(
        n,
        k,
        f"{own:.1f},{asking.answer.predicted_us:.1f},{built_in:.1f},{built_in / own:.3f}",
        sep=",",
        flush=True,
    )


def main() -> None:
    draw = random.Random(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
    wsmodel.torch.configure(regime="burst")
    print("n,k,program_us,predicted_us,built_in_us,speedup")
    for n, k in (
        (28672, 4096),
        (4096, 14336),
        (6144, 4096),
        (64 * draw.randint(64, 400), GROUP * draw.randint(16, 100)),
    ):
        measure(n, k)


if __name__ == "__main__":
    main()
