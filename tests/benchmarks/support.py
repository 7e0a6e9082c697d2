"""Rows and measurement files for the tests."""

import csv
import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from accuracy.csv_files import Cells, read_csv, shape_of
from accuracy.measurements import PROBLEM_COLUMNS, Row
from accuracy.redraw import default_binary

PROVENANCE = {"gpu": "Test GPU", "driver": "1.2", "date": "2026-01-02", "timer": "cupti", "correct": "true"}
USUAL_CELLS = {
    **dict.fromkeys(PROBLEM_COLUMNS, "no"),
    **PROVENANCE,
    **{"kernel": "gemm", "m": "4096", "n": "4096", "k": "4096", "batch": "1", "activation": "none"},
    **{"dtype_a": "bf16", "dtype_b": "bf16", "dtype_d": "bf16", "layout_a": "mk", "layout_b": "nk"},
    **{"accumulation": "fast", "swap": "no", "tile_m": "128", "tile_n": "256", "tile_k": "64", "stages": "4"},
    **{
        "cluster_m": "1",
        "cluster_n": "1",
        "split_k": "1",
        "reduction": "none",
        "loader": "tma",
        "raster": "m",
    },
}


def make_row(measured_us: float = 1, sim_us: float = 1, **values: object) -> Row:
    cells = {**USUAL_CELLS, "measured_us": str(measured_us)} | {k: str(v) for k, v in values.items()}
    return Row(cells, shape_of(cells), measured_us, {"sim": sim_us})


def write_csv(path: Path, table: Sequence[Cells]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(table[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(table)
    return path


def run_wsmodel(*arguments: object) -> Mapping[str, Any]:
    command = [default_binary(), *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def planned_rows(sweep: Path, engine: str = "analytic") -> list[Cells]:
    """The rows that wsmodel would measure."""
    plan = sweep.with_suffix(".csv")
    run_wsmodel("sweep", sweep, "-o", plan, "--engine", engine)
    return read_csv(plan, ())
