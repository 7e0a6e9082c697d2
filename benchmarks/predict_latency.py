"""How long `wsmodel predict` takes on huge random problems, with and without its search for changes.

Usage: python benchmarks/predict_latency.py build/wsmodel
"""

import argparse
import random
import statistics
import subprocess
import time

PROBLEMS = 30
LARGEST_SIDE_BITS = 20
LEAST_ELEMENTS = 2**30


def draw_gemm(generator: random.Random) -> str:
    """Sides are log-uniform, and half of the shapes are aligned for TMA."""
    while True:
        unit = generator.choice((1, 8))
        m, n, k = (-(-int(2 ** generator.uniform(0, LARGEST_SIDE_BITS)) // unit) * unit for _ in range(3))
        if max(m * n, m * k, n * k) >= LEAST_ELEMENTS:
            return f"gemm --m {m} --n {n} --k {k}"


def draw_attention(generator: random.Random) -> str:
    """Each is causal, paged or ragged by the toss of a coin."""
    while True:
        batch, group, seq = (int(2 ** generator.uniform(0, bits)) for bits in (8, 4, LARGEST_SIDE_BITS))
        if batch * group * seq**2 >= LEAST_ELEMENTS:
            kinds = ("--causal", "--page-size 16", f"--min-seq {seq // 8} --min-seq-kv {seq // 8}")
            flags = " ".join(kind for kind in kinds if generator.random() < 0.5)
            sizes = f"--batch {batch} --heads {8 * group} --kv-heads 8 --seq {seq}"
            return f"attention {sizes} --head-dim {generator.choice((64, 128, 256))} {flags}"


def seconds_of(command: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", help="the wsmodel command")
    program = parser.parse_args().program
    generator = random.Random(0)
    print("problem,prediction_s,with_changes_s")
    for draw in (draw_gemm, draw_attention):
        rows = []
        for _ in range(PROBLEMS):
            problem = draw(generator)
            command = [program, "predict", *problem.split()]
            rows.append((seconds_of([*command, "--changes=0"]), seconds_of(command)))
            print(problem, *(f"{seconds:.2f}" for seconds in rows[-1]), sep=",", flush=True)
        for name, column in zip(("the prediction", "with changes"), zip(*rows, strict=True), strict=True):
            print(f"# {name}: median {statistics.median(column):.2f}, worst {max(column):.2f}")


if __name__ == "__main__":
    main()
