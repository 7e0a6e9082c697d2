"""How long `wsmodel predict gemm` takes on huge random shapes, with and without its search for changes.

Usage: python benchmarks/predict_latency.py build/wsmodel
"""

import argparse
import random
import statistics
import subprocess
import time

SHAPES = 100
REPETITIONS = 3
LARGEST_SIDE_BITS = 20
LEAST_ELEMENTS = 2**30


def draw_shape(generator: random.Random) -> tuple[int, int, int]:
    """Sides are log-uniform, and half of the shapes are aligned for TMA."""
    while True:
        unit = generator.choice((1, 8))
        m, n, k = (-(-int(2 ** generator.uniform(0, LARGEST_SIDE_BITS)) // unit) * unit for _ in range(3))
        if max(m * n, m * k, n * k) >= LEAST_ELEMENTS:
            return m, n, k


def median_seconds(command: list[str]) -> float:
    seconds = []
    for _ in range(REPETITIONS):
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", help="the wsmodel command")
    program = parser.parse_args().program
    generator = random.Random(0)
    times: dict[str, list[float]] = {"prediction_s": [], "with_changes_s": []}
    print("m,n,k", *times, sep=",")
    for _ in range(SHAPES):
        m, n, k = draw_shape(generator)
        command = [program, "predict", "gemm", f"--m={m}", f"--n={n}", f"--k={k}"]
        times["prediction_s"].append(median_seconds([*command, "--changes=0"]))
        times["with_changes_s"].append(median_seconds(command))
        print(m, n, k, *(f"{column[-1]:.2f}" for column in times.values()), sep=",", flush=True)
    for name, column in times.items():
        within = sum(seconds <= 1 for seconds in column)
        print(
            f"# {name}: median {statistics.median(column):.2f}, worst {max(column):.2f}, {within} within 1 s"
        )


if __name__ == "__main__":
    main()
