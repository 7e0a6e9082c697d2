"""The host's time in wsmodel.torch.linear: with an empty cache, in a new process, and in later calls.

Usage: python benchmarks/call_latency.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

SHAPES = ((1, 4096, 4096), (16, 28672, 4096), (256, 4096, 14336), (4096, 6144, 4096))


def measure(m: int, n: int, k: int) -> None:
    """Prints the first call's time, with the import of wsmodel.torch, and the median of later ones."""
    import torch

    x, weight = (torch.randn(rows, k, dtype=torch.bfloat16, device="cuda") for rows in (m, n))
    torch.cuda.synchronize()
    began = time.perf_counter()
    import wsmodel.torch

    wsmodel.torch.linear(x, weight)
    first_s = time.perf_counter() - began
    later_us = []
    for linear in (wsmodel.torch.linear, torch.nn.functional.linear):
        runs = []
        for _ in range(9):
            # So few that the driver's queue does not fill.
            calls = 100
            torch.cuda.synchronize()
            began = time.perf_counter()
            for _ in range(calls):
                linear(x, weight)
            runs.append((time.perf_counter() - began) / calls * 1e6)
        later_us.append(statistics.median(runs))
    print(first_s, *later_us)


def main() -> None:
    print("m,n,k,empty_cache_s,warm_cache_ms,later_us,pytorch_later_us")
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, __file__, *map(str, shape)]
            environment = os.environ | {"WSMODEL_CACHE_DIR": cache}
            cold, warm = (
                list(map(float, subprocess.check_output(command, env=environment).split())) for _ in range(2)
            )
        print(*shape, f"{cold[0]:.2f},{warm[0] * 1e3:.0f},{warm[1]:.1f},{warm[2]:.1f}", sep=",", flush=True)


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:])) if len(sys.argv) > 1 else main()
