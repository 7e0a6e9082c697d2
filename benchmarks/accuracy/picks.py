"""How the solver's picks compare with a measured search and with cuBLAS, as wsmodel judges them."""

from collections.abc import Sequence
from dataclasses import dataclass

from accuracy.measurements import Row, by_problem

JUDGED_RANKS = 5


@dataclass(frozen=True)
class PickQuality:
    """The best time that a problem's search found, over that of its picks."""

    first: float
    top_five: float


def first_pick(rivals: Sequence[Row]) -> Row | None:
    # Each point of a grid has its own rank 1.
    firsts = [row for row in rivals if row["rank"] == "1"]
    return min(firsts, key=lambda row: row.number("predicted_us") or 0, default=None)


def judge_picks(rows: Sequence[Row]) -> list[PickQuality]:
    """Covers the problems that have a climb and a first pick."""
    return [
        _judge(first, rivals)
        for rivals in by_problem(rows).values()
        if (first := first_pick(rivals)) and any(row["origin"] == "climb" for row in rivals)
    ]


def _judge(first: Row, rivals: Sequence[Row]) -> PickQuality:
    # The least of many noisy times is too low, so only the last heat counts if there was one.
    column = "retimed_us" if first["retimed_us"] else "measured_us"
    timed = [row for row in rivals if row[column]]
    best_us = min(float(row[column]) for row in timed)
    top_us = min(float(row[column]) for row in timed if row["rank"] and int(row["rank"]) <= JUDGED_RANKS)
    return PickQuality(best_us / float(first[column]), best_us / top_us)


def first_pick_speedups(rows: Sequence[Row]) -> dict[tuple[str, ...], float]:
    """By problem, cuBLAS's time over the first pick's."""
    return {
        problem: float(first["baseline_us"]) / first.measured_us
        for problem, rivals in by_problem(rows).items()
        if (first := first_pick(rivals)) and first["baseline_us"]
    }
