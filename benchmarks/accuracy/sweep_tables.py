"""One sweep's errors and the quality of its picks, as the tables of docs/results.md."""

from collections.abc import Sequence
from statistics import fmean

from accuracy.markdown import document, percent, table
from accuracy.measurements import NEAR_BEST, Row, by_problem, near_best
from accuracy.picks import first_pick, judge_picks
from accuracy.summary import summarize

OTHER_ENGINES = ("ode", "analytic")


def sweep_text(rows: Sequence[Row]) -> str:
    groups = {
        "First picks": [first for rivals in by_problem(rows).values() if (first := first_pick(rivals))],
        "The solver's short lists": [row for row in rows if row["rank"]],
        f"Within {NEAR_BEST}× of the best": near_best(rows),
        "All": rows,
    }
    header = ("Configs", "Rows", "`sim` mean", "Median", "95th percentile", "Worst")
    lines = ([name, f"{len(group):,}", *_errors(group)] for name, group in groups.items() if group)
    blocks = [table((*header, *(f"`{engine}` mean" for engine in OTHER_ENGINES)), lines)]
    if shares := [quality.first for quality in judge_picks(rows)]:
        blocks.append(
            f"Over {len(shares)} problems, the first pick reaches {percent(fmean(shares))} of the measured "
            f"best on average, and {percent(min(shares))} at worst."
        )
    return document(blocks)


def text_by_kind(rows: Sequence[Row]) -> str:
    kinds: dict[str, list[Row]] = {}
    for row in rows:
        kinds.setdefault(_kind(row), []).append(row)
    return "\n".join(f"{kind}:\n\n{sweep_text(own)}" for kind, own in kinds.items())


def _kind(row: Row) -> str:
    if row.number("groups"):
        return "Groups"
    if row["scale_a"] == "block":
        return "Block scales"
    return "Plain" if row.is_fp8 or row["dtype_a"] == row["dtype_b"] else "Low-bit weights"


def _errors(rows: Sequence[Row]) -> list[str]:
    sim, *others = (summarize(rows, engine) for engine in ("sim", *OTHER_ENGINES))
    own = (sim.mean, sim.median, sim.p95, sim.worst) if sim else (None,) * 4
    return [percent(share) for share in (*own, *(other.mean if other else None for other in others))]
