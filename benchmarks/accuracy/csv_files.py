"""Reads the CSV files that wsmodel writes."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path

from accuracy.errors import InputError

Cells = Mapping[str, str]
Shape = tuple[int, int, int]


def read_csv(path: Path, required_columns: Iterable[str]) -> list[Cells]:
    try:
        with path.open(newline="", encoding="utf-8") as file:
            reader = csv.DictReader(file, restval="")
            missing = [name for name in required_columns if name not in (reader.fieldnames or ())]
            if missing:
                raise InputError(f"{path} has no column {', '.join(missing)}")
            return list(reader)
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path} is not a CSV file: {error}") from error


def shape_of(cells: Cells) -> Shape:
    """Attention's is that of Q Kᵀ."""
    m, n, k = (int(cells[name]) for name in ("mnk" if "m" in cells else ("seq", "seq_kv", "head_dim")))
    return m, n, k


def shapes_in(path: Path) -> set[Shape]:
    try:
        return {shape_of(cells) for cells in read_csv(path, ("m", "n", "k"))}
    except ValueError as error:
        raise InputError(f"{path} has a size that is not a whole number: {error}") from error
