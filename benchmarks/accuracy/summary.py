"""Statistics of prediction errors, defined as in `wsmodel score`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from accuracy.measurements import Row


@dataclass(frozen=True)
class ErrorSummary:
    rows: int
    mean: float
    median: float
    p95: float
    worst: float


def summarize(rows: Sequence[Row], engine: str) -> ErrorSummary | None:
    """Covers the rows that the engine predicts, and is None if there are none."""
    errors = [abs(row.signed_error(engine)) for row in rows if engine in row.predictions_us]
    if not errors:
        return None
    median, p95 = np.quantile(errors, [0.5, 0.95])
    return ErrorSummary(len(errors), float(np.mean(errors)), float(median), float(p95), max(errors))


def interval_coverage(rows: Sequence[Row]) -> float | None:
    hits = [float(row["low_us"]) <= row.measured_us <= float(row["high_us"]) for row in rows if row["low_us"]]
    return sum(hits) / len(hits) if hits else None
