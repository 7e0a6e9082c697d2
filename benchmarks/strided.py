"""Programs whose elements lie apart in memory, beside their predictions.

Usage: python benchmarks/strided.py
"""

import functools
from typing import Any

import torch

import wsmodel
import wsmodel.language as tl
from timing import median_us

COUNT, BLOCK = 1 << 24, 1024
GRID = (COUNT // BLOCK,)
REST_S = 0.002


@wsmodel.jit
def copy(x: Any, y: Any, index: Any, x_stride: int, y_stride: int) -> None:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i * y_stride, tl.load(x + (i * x_stride if index is None else tl.load(index + i))))


def measure(x_stride: int = 1, y_stride: int = 1, table: int = 0) -> None:
    x, y = torch.randn(table or COUNT * x_stride, device="cuda"), torch.empty(COUNT * y_stride, device="cuda")
    index = torch.randint(table, (COUNT,), device="cuda", dtype=torch.int32) if table else None
    arguments = x, y, index, x_stride, y_stride
    job = functools.partial(copy[GRID], *arguments)
    job()
    if not torch.equal(y[::y_stride], x[::x_stride] if index is None else x[index]):
        raise RuntimeError("the copy is wrong")
    predicted = copy.predict[GRID](*arguments).predicted_us
    print(
        x_stride, y_stride, table, f"{median_us([job], REST_S)[0]:.1f},{predicted:.1f}", sep=",", flush=True
    )


def main() -> None:
    print("read_stride,write_stride,gathered_from,wsmodel_us,predicted_us")
    for stride in (1, 2, 8, 16, 50):
        measure(x_stride=stride)
    for stride in (2, 8, 50):
        measure(y_stride=stride)
    for bits in (12, 20, 29):
        measure(table=1 << bits)


if __name__ == "__main__":
    main()
