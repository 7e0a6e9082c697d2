"""The speed of Triton's matmul when tuned over wsmodel's top 3, as a share of that over all configs.

Usage: python benchmarks/triton_matmul/judge.py TIMES.csv
"""

import csv
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from wsmodel.triton import perf_model

TOP = 3
ARGUMENTS = {"m": "M", "n": "N", "k": "K", "block_m": "BLOCK_M", "block_n": "BLOCK_N", "block_k": "BLOCK_K"}
ARGUMENTS |= {"group": "GROUP_M", "stages": "num_stages", "warps": "num_warps"}


def shares(path: Path) -> dict[str, float]:
    """By shape. A config that has no row did not fit the GPU, and takes up a place if it is ranked."""
    times: dict[tuple[int, ...], dict[tuple[int, ...], float]] = defaultdict(dict)
    for row in csv.DictReader(path.read_text().splitlines()):
        numbers = tuple(int(row[column]) for column in ARGUMENTS)
        times[numbers[:3]][numbers[3:]] = float(row["measured_us"])
    configs = sorted({config for own in times.values() for config in own})
    result = {}
    for shape, own in times.items():
        ranked = sorted(
            (perf_model(**dict(zip(ARGUMENTS.values(), shape + config, strict=True))), config)
            for config in configs
        )
        kept = min(own.get(config, float("inf")) for _, config in ranked[:TOP])
        result["x".join(map(str, shape))] = min(own.values()) / kept
    return result


if __name__ == "__main__":
    by_shape = shares(Path(sys.argv[1]))
    for name, share in by_shape.items():
        print(f"{name:<20} {share:.1%}")
    print(f"{'geometric mean':<20} {statistics.geometric_mean(by_shape.values()):.1%}")
