"""The text of docs/accuracy.md."""

from collections.abc import Mapping, Sequence
from statistics import geometric_mean

from accuracy import data_sets
from accuracy.data_sets import CALIBRATION, DEPTH, HELD_OUT, PEER_PICKS, SEARCH, SUITE, WARPS, DataSet
from accuracy.errors import InputError
from accuracy.evidence import ROOFLINE, SCALED_PEER, Evidence
from accuracy.markdown import code, document, percent, ratio, table
from accuracy.measurements import ENGINES, NEAR_BEST, PROVENANCE_COLUMNS, Row, by_problem, grouped, near_best
from accuracy.peer import PEER_NAME, PEER_VERSION
from accuracy.picks import first_pick_speedups, judge_picks
from accuracy.summary import interval_coverage, summarize

SCATTER_FIGURE = "accuracy/predicted.png"
WARPS_FIGURE = "accuracy/warps.png"
DEPTH_FIGURE = "accuracy/depth.png"

COMPARED = (*ENGINES, ROOFLINE, PEER_NAME)
SUMMARY_HEADER = ("Rows", "Mean", "Median", "95th percentile", "Worst")
NEAR_BEST_TITLE = f"Within {NEAR_BEST}× of the best"
ALL_CLASSES = "all"


def page_text(evidence: Evidence) -> str:
    sections = (_introduction, _held_out, _groups, _conditions, _sweeps, _picks, _peer, _provenance)
    return document(block for section in sections for block in section(evidence))


def _introduction(evidence: Evidence) -> list[str]:
    return [
        "# Accuracy",
        "An error is |predicted / measured − 1|. Unless a table says otherwise, calls run on an "
        f"{_distinct(evidence.rows[HELD_OUT], 'gpu')} with a cold L2 and rests between them, by the "
        "[timing method](measuring.md#the-timing-method). One command redraws this page from [the "
        "measurements](#the-measurements), with no GPU:",
        code("scripts/accuracy"),
    ]


def _held_out(evidence: Evidence) -> list[str]:
    rows = evidence.rows[HELD_OUT]
    shapes = {row.shape for row in rows}
    fitted = shapes & {row.shape for row in evidence.rows[CALIBRATION]}
    ranked = sum(bool(row["rank"]) for row in rows)
    roofline = evidence.roofline
    return [
        "## Predicted against measured",
        f"There are {len(rows):,} measurements on {len(shapes)} shapes, of which the machine was fitted to "
        f"{len(fitted) or 'none'}. The solver picked {ranked:,} of the configs, and the rest are random.",
        f"![sim's predictions against measured times, and their errors, by class]({SCATTER_FIGURE})",
        _summary_table("All configs", rows, COMPARED),
        _summary_table(NEAR_BEST_TITLE, near_best(rows), COMPARED),
        "The second table keeps the rows that are close to their problem's least measured time. [The "
        "model](model.md) describes the engines. The roofline is launch + max(flop / rate, bytes / "
        "bandwidth), fitted for the least mean error on the cold burst rows of the machine's calibration, "
        f"poor configs included: {roofline.launch_us:.1f} µs, {roofline.tflops:,.0f} TFLOP/s "
        f"({roofline.fp8_tflops:,.0f} in FP8) and {roofline.gb_per_s:,.0f} GB/s. {PEER_NAME} estimates "
        f"[only some rows](#{PEER_NAME.lower()}).",
    ]


def _groups(evidence: Evidence) -> list[str]:
    rows = evidence.rows[HELD_OUT]
    types = grouped(rows, lambda row: row.type_name)
    loaders = grouped(rows, lambda row: row["loader"])
    return [
        "## Mean error by class, config, type and loader",
        "The last column is the share of measured times inside `sim`'s "
        "[90% interval](machines.md#intervals).",
        _mean_table("Class", _classes_and_all(evidence, HELD_OUT)),
        _mean_table("Configs", grouped(rows, lambda row: "the solver's" if row["rank"] else "random")),
        _mean_table("Type", dict(sorted(types.items()))),
        _mean_table("Loader", {f"`{name}`": loaders[name] for name in sorted(loaders)}),
    ]


def _conditions(evidence: Evidence) -> list[str]:
    titles = {
        HELD_OUT: "H100",
        data_sets.WARM: "H100, warm L2",
        data_sets.SUSTAINED: "H100, sustained",
        data_sets.H200: "H200",
    }
    return [
        "## Other conditions, and the H200",
        "Each GPU's rows are predicted by its own built-in machine.",
        _set_table(evidence, titles),
    ]


def _sweeps(evidence: Evidence) -> list[str]:
    return [
        "## Warp counts and pipeline depth",
        "Each panel pins a tile and the other searched knobs. Points are measured, and lines are `sim`.",
        f"![Time against DMA warps, by MATH warpgroups and loader]({WARPS_FIGURE})",
        f"![Time against stages, by MMA depth]({DEPTH_FIGURE})",
        _set_table(evidence, {WARPS: "Warp counts", DEPTH: "Stages and MMA depth"}),
    ]


def _picks(evidence: Evidence) -> list[str]:
    if not judge_picks(evidence.rows[SEARCH]):
        raise InputError(f"{SEARCH.csv} has no problem with both a first pick and a climb")
    if not first_pick_speedups(evidence.rows[SUITE]):
        raise InputError(f"{SUITE.csv} has no first pick with a baseline_us")
    searched = []
    for name, rows in _classes_and_all(evidence, SEARCH).items():
        if judged := judge_picks(rows):
            firsts, tops = [pick.first for pick in judged], [pick.top_five for pick in judged]
            shares = (geometric_mean(firsts), min(firsts), geometric_mean(tops), min(tops))
            searched.append([name, str(len(judged)), *map(percent, shares)])
    against_cublas = [
        [name, str(len(speedups)), ratio(geometric_mean(speedups)), ratio(min(speedups))]
        for name, rows in _classes_and_all(evidence, SUITE).items()
        if (speedups := first_pick_speedups(rows).values())
    ]
    fewest = min(map(len, by_problem(evidence.rows[SEARCH]).values()))
    return [
        "## Picks",
        "The solver picks with nothing measured. Here a pick's speed is a share of the best that a "
        f"[measured search](sweeps.md#the-climb) found among at least {fewest} configs a shape. Classes "
        "show geometric means. The ranks are those that the sweep recorded.",
        table(("Class", "Shapes", "First pick", "Worst", "Best of the top 5", "Worst"), searched),
        "On the benchmark suite, a ratio is cuBLAS's time over the first pick's, in the same run.",
        table(("Class", "Shapes", "First pick against cuBLAS", "Worst"), against_cublas),
    ]


def _peer(evidence: Evidence) -> list[str]:
    rows = evidence.rows[HELD_OUT]
    peer_sweep = PEER_PICKS.sweep(evidence.root)
    estimated = [row for row in rows if PEER_NAME in row.predictions_us]
    return [
        f"## {PEER_NAME}",
        f"NVIDIA's library (version {PEER_VERSION}) runs with its predefined H100 SXM, its CUTLASS 3 "
        "target and what it has of an internal discovery set. It models CUTLASS's kernels and is judged "
        "here on wsmodel's, so these figures do not say how well it serves CUTLASS.",
        "It is given a row's types, accumulation, tile, cluster, split, stages and raster axis, and the "
        "transposed problem under `swap`. It is not told the schedule, warp counts, MMA depth, raster "
        "group, store or where a split's sums meet. Rows with `cp.async` or `stream_k` are left out, as "
        f"are the tiles that it declines. That leaves {len(estimated):,} of {len(rows):,}. The scaled "
        f"estimate is multiplied by {evidence.peer_scale:.2f}, the factor that fits the calibration rows "
        "best.",
        _summary_table("On those rows", estimated, ("sim", PEER_NAME, SCALED_PEER)),
        "For its pick, wsmodel's kernel takes its tile, cluster, split, stages and raster axis, and the "
        "solver sets the other knobs. Two stages get `mma_depth` 0, so that loads overlap the MMAs. Where "
        f"wsmodel cannot generate a pick the next one stands in, and [the sweep file](../{peer_sweep}) "
        "gives each rank. The two sets of picks ran separately, so they are compared through their ratios "
        "to cuBLAS.",
        _peer_pick_table(evidence),
        code(f"scripts/accuracy --peer-sweep {SUITE.sweep(evidence.root)} > {peer_sweep}"),
    ]


def _peer_pick_table(evidence: Evidence) -> str:
    theirs = first_pick_speedups(evidence.rows[PEER_PICKS])
    lines = []
    for name, rows in _classes_and_all(evidence, SUITE).items():
        pairs = [(ours, theirs[key]) for key, ours in first_pick_speedups(rows).items() if key in theirs]
        if pairs:
            our_mean, their_mean = map(geometric_mean, zip(*pairs, strict=True))
            wins = sum(ours > their for ours, their in pairs)
            means = map(ratio, (our_mean, their_mean, our_mean / their_mean))
            lines.append([name, str(len(pairs)), *means, str(wins)])
    if not lines:
        raise InputError(f"{PEER_PICKS.csv} and {SUITE.csv} share no problem with a baseline_us")
    return table(
        ("Class", "Shapes", "wsmodel against cuBLAS", f"{PEER_NAME} against cuBLAS", "Ratio", "wsmodel wins"),
        lines,
    )


def _provenance(evidence: Evidence) -> list[str]:
    lines = [
        [
            f"[{data.machine}/{data.csv.name}](../{data.csv})",
            f"{len(evidence.rows[data]):,}",
            *(_distinct(evidence.rows[data], column) for column in (*PROVENANCE_COLUMNS, "l2", "regime")),
        ]
        for data in data_sets.ALL_SETS
    ]
    return [
        "## The measurements",
        table(("File", "Rows", "GPU", "Driver", "Date", "Timer", "L2", "Regime"), lines),
        "[`wsmodel calibrate`](calibrating.md) saves the last file. These commands measure the "
        "others, each on its GPU:",
        code(*(data.measuring_command(evidence.root) for data in data_sets.SWEPT_SETS)),
        "`scripts/draw-shapes` draws fresh shapes, and a drawn sweep file starts with its command.",
    ]


def _classes_and_all(evidence: Evidence, data: DataSet) -> dict[str, Sequence[Row]]:
    return {**evidence.by_class(data), ALL_CLASSES: evidence.rows[data]}


def _distinct(rows: Sequence[Row], column: str) -> str:
    return ", ".join(sorted({row[column] for row in rows}))


def _label(engine: str) -> str:
    return f"`{engine}`" if engine in ENGINES else engine


def _summary_cells(rows: Sequence[Row], engine: str) -> list[str]:
    errors = summarize(rows, engine)
    if errors is None:
        return ["0", *(percent(None) for _ in SUMMARY_HEADER[1:])]
    return [f"{errors.rows:,}", *map(percent, (errors.mean, errors.median, errors.p95, errors.worst))]


def _means(rows: Sequence[Row], engines: Sequence[str]) -> list[str]:
    summaries = (summarize(rows, engine) for engine in engines)
    return [percent(errors.mean if errors else None) for errors in summaries]


def _summary_table(title: str, rows: Sequence[Row], engines: Sequence[str]) -> str:
    return table((title, *SUMMARY_HEADER), ([_label(name), *_summary_cells(rows, name)] for name in engines))


def _mean_table(title: str, groups: Mapping[str, Sequence[Row]]) -> str:
    lines = (
        [name, f"{len(rows):,}", *_means(rows, COMPARED), percent(interval_coverage(rows))]
        for name, rows in groups.items()
    )
    return table((title, "Rows", *map(_label, COMPARED), "In the interval"), lines)


def _set_table(evidence: Evidence, titles: Mapping[DataSet, str]) -> str:
    others = ENGINES[1:]
    header = ("Set", "Shapes", "Rows", "`sim`: mean", "median", "95th percentile", "worst", "in the interval")
    lines = []
    for data, title in titles.items():
        rows = evidence.rows[data]
        shapes = str(len({row.shape for row in rows}))
        coverage = percent(interval_coverage(rows))
        lines.append([title, shapes, *_summary_cells(rows, "sim"), coverage, *_means(rows, others)])
    return table((*header, *(f"{_label(engine)}: mean" for engine in others)), lines)
