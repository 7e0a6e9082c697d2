"""The measured rows of a sweep's CSV."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from accuracy.csv_files import Cells, Shape, read_csv, shape_of
from accuracy.errors import InputError

ENGINES = ("sim", "ode", "analytic", "paper")
NEAR_BEST = 1.5
FP8_TYPES = ("e4m3", "e5m2")
PROBLEM_COLUMNS = (
    *("kernel", "m", "n", "k", "batch", "dtype_a", "dtype_b", "dtype_d", "layout_a", "layout_b"),
    *("lda", "ldb", "ldd", "align_a_bytes", "align_b_bytes", "align_d_bytes", "gather", "scale_a", "scale_b"),
    *("accumulation", "alpha", "beta", "bias", "activation", "l2", "regime"),
)
# Files of plain problems may lack these.
WEIGHT_AND_GROUP_COLUMNS = ("group_size", "zero_points", "groups", "group_rows", "skew")
GEMM_COLUMNS = (*PROBLEM_COLUMNS, *WEIGHT_AND_GROUP_COLUMNS)
ATTENTION_COLUMNS = (
    *("kernel", "batch", "heads", "kv_heads", "seq", "seq_kv", "head_dim", "dtype", "dtype_o", "causal"),
    *("causal_align", "layout", "min_seq", "min_seq_kv", "page_size", "lengths", "lse", "accumulation"),
    *("l2", "regime"),
)
PROVENANCE_COLUMNS = ("gpu", "driver", "date", "timer")

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Row:
    cells: Cells
    shape: Shape
    measured_us: float
    predictions_us: Mapping[str, float] = field(default_factory=dict)

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        return float(self[column]) if self[column] else None

    @property
    def problem(self) -> tuple[str, ...]:
        columns = ATTENTION_COLUMNS if self["kernel"] == "attention" else GEMM_COLUMNS
        return tuple(self[column] for column in columns)

    @property
    def is_fp8(self) -> bool:
        return self["dtype_a"] in FP8_TYPES

    @property
    def type_name(self) -> str:
        return f"FP8, {self['accumulation']}" if self.is_fp8 else self["dtype_a"].upper()

    def signed_error(self, engine: str) -> float:
        return self.predictions_us[engine] / self.measured_us - 1


def read_rows(path: Path, problem_columns: Iterable[str] = PROBLEM_COLUMNS) -> list[Row]:
    """Keeps the rows that `wsmodel score` keeps: timed, correct, and by CUPTI if any is."""
    table = read_csv(path, (*problem_columns, *PROVENANCE_COLUMNS, "measured_us", "correct"))
    has_cupti = any(cells["timer"] == "cupti" for cells in table)
    rows = []
    for line, cells in enumerate(table, start=2):
        is_other_timer = has_cupti and cells["timer"] == "cuda_events"
        if not cells["measured_us"] or cells["correct"].lower() == "false" or is_other_timer:
            continue
        try:
            rows.append(_row_of(cells))
        except ValueError as error:
            raise InputError(f"{path}:{line}: {error}") from error
    if not rows:
        raise InputError(f"{path}: no row has a measured_us; `wsmodel sweep --measure` writes such rows")
    return rows


def _row_of(cells: Cells) -> Row:
    measured_us = float(cells["measured_us"])
    if not measured_us > 0:
        raise ValueError(f"measured_us must be positive, not {measured_us}")
    predictions_us = {engine: float(cells[f"{engine}_us"]) for engine in ENGINES if f"{engine}_us" in cells}
    return Row(cells, shape_of(cells), measured_us, predictions_us)


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> dict[Key, list[Row]]:
    groups: dict[Key, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def by_problem(rows: Iterable[Row]) -> dict[tuple[str, ...], list[Row]]:
    return grouped(rows, lambda row: row.problem)


def near_best(rows: Iterable[Row]) -> list[Row]:
    near: list[Row] = []
    for rivals in by_problem(rows).values():
        best_us = min(row.measured_us for row in rivals)
        near += [row for row in rivals if row.measured_us <= NEAR_BEST * best_us]
    return near
