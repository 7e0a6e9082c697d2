"""The roofline baseline: launch + max(flop / rate, bytes / bandwidth). It knows nothing of a config."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from accuracy.fitting import Array, fit_mean_error
from accuracy.measurements import Row

ELEMENT_BYTES = {"e4m3": 1, "e5m2": 1, "bf16": 2, "fp16": 2, "fp32": 4}


@dataclass(frozen=True)
class Work:
    """What each of several rows asks of the GPU."""

    flop: Array
    moved_bytes: Array
    is_fp8: Array

    @staticmethod
    def of(rows: Sequence[Row]) -> "Work":
        return Work(*np.array([(_flop(row), _moved_bytes(row), row.is_fp8) for row in rows], dtype=float).T)


@dataclass(frozen=True)
class Roofline:
    launch_us: float
    tflops: float
    fp8_tflops: float
    gb_per_s: float

    def times_us(self, work: Work) -> Array:
        compute_us = work.flop / (1e6 * np.where(work.is_fp8, self.fp8_tflops, self.tflops))
        times_us: Array = self.launch_us + np.maximum(compute_us, work.moved_bytes / (1e3 * self.gb_per_s))
        return times_us


def fit_roofline(rows: Sequence[Row]) -> Roofline:
    start = Roofline(launch_us=3, tflops=600, fp8_tflops=1200, gb_per_s=2500)
    work = Work.of(rows)
    measured_us = np.array([row.measured_us for row in rows])
    fitted = fit_mean_error(
        lambda constants: Roofline(*constants).times_us(work), astuple(start), measured_us
    )
    return Roofline(*fitted)


def _flop(row: Row) -> int:
    m, n, k = row.shape
    return 2 * m * n * k * int(row["batch"])


def _moved_bytes(row: Row) -> int:
    m, n, k = row.shape
    a_bytes, b_bytes, d_bytes = (ELEMENT_BYTES[row[f"dtype_{matrix}"]] for matrix in "abd")
    d_columns = n // 2 if row["activation"] == "swiglu" else n
    c_columns = n if row["beta"] == "yes" else 0
    return int(row["batch"]) * (m * k * a_bytes + n * k * b_bytes + m * (d_columns + c_columns) * d_bytes)
