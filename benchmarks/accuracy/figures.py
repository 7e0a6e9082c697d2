"""The page's figures, as PNG. Their background is opaque, so that they read the same on a dark page."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter, StrMethodFormatter
from PIL import Image

from accuracy.measurements import Row, by_problem, grouped

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "os^Dvp"
WIDTH_INCHES = 10
DOTS_PER_INCH = 130
PLAIN_NUMBER = "{x:g}"


def predicted_against_measured(classes: Mapping[str, Sequence[Row]]) -> bytes:
    figure = Figure(figsize=(WIDTH_INCHES, 4.7), layout="constrained")
    times, errors = figure.subplots(1, 2, sharex=True)
    for (name, rows), colour, marker in zip(classes.items(), cycle(COLOURS), cycle(MARKERS)):
        measured_us = [row.measured_us for row in rows]
        predicted_us = [row.predictions_us["sim"] for row in rows]
        for axes, ys in ((times, predicted_us), (errors, [row.signed_error("sim") for row in rows])):
            axes.scatter(measured_us, ys, s=14, color=colour, marker=marker, lw=0, alpha=0.7, label=name)
    times.set(xscale="log", yscale="log", ylabel="predicted by sim (µs)")
    times.axline((10, 10), (100, 100), color="black", linewidth=0.7)
    times.yaxis.set_major_formatter(StrMethodFormatter(PLAIN_NUMBER))
    times.legend(markerscale=1.8)
    errors.set_ylabel("predicted / measured − 1")
    errors.axhline(0, color="black", linewidth=0.7)
    errors.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    for axes in (times, errors):
        axes.set_xlabel("measured (µs)")
        axes.xaxis.set_major_formatter(StrMethodFormatter(PLAIN_NUMBER))
        axes.grid(alpha=0.25)
    return _png(figure)


def warp_sweep(rows: Sequence[Row]) -> bytes:
    problems = by_problem(rows).values()
    loaders = list(grouped(rows, lambda row: row["loader"]))
    figure = Figure(figsize=(WIDTH_INCHES, 0.5 + 2.5 * len(problems)), layout="constrained")
    grid = figure.subplots(len(problems), len(loaders), sharey="row", squeeze=False)
    series = Series.of(rows, "math_warpgroups")
    for panels, rivals in zip(grid, problems, strict=True):
        for axes, loader in zip(panels, loaders, strict=True):
            axes.set_xscale("log", base=2)
            series.draw(axes, [row for row in rivals if row["loader"] == loader], "dma_warps")
            axes.set_title(f"{_title_of(rivals[0])}, {loader}", fontsize=10)
        # The loaders differ severalfold, which would flatten the fastest on a linear axis.
        panels[0].set(yscale="log", ylabel="time (µs)")
        panels[0].yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
        panels[0].yaxis.set_major_formatter(StrMethodFormatter(PLAIN_NUMBER))
        panels[0].yaxis.set_minor_locator(NullLocator())
    series.add_legend(figure)
    return _png(figure)


def depth_sweep(rows: Sequence[Row]) -> bytes:
    problems = by_problem(rows).values()
    figure = Figure(figsize=(WIDTH_INCHES, 3.6), layout="constrained")
    series = Series.of(rows, "mma_depth")
    for axes, rivals in zip(figure.subplots(1, len(problems), squeeze=False)[0], problems, strict=True):
        series.draw(axes, rivals, "stages")
        axes.set_title(_title_of(rivals[0]), fontsize=10)
        axes.set_ylabel("time (µs)")
    series.add_legend(figure)
    return _png(figure)


@dataclass(frozen=True)
class Series:
    """A line for each value of a knob, in the same colour and marker in every panel."""

    knob: str
    styles: Mapping[str, tuple[str, str]]

    @staticmethod
    def of(rows: Sequence[Row], knob: str) -> "Series":
        values = sorted({row[knob] for row in rows}, key=int)
        return Series(knob, dict(zip(values, cycle(zip(COLOURS, MARKERS, strict=True)))))

    def draw(self, axes: Axes, rows: Sequence[Row], x_knob: str) -> None:
        ordered = sorted(rows, key=lambda row: int(row[x_knob]))
        for value, line in grouped(ordered, lambda row: row[self.knob]).items():
            colour, marker = self.styles[value]
            xs = [int(row[x_knob]) for row in line]
            axes.plot(xs, [row.predictions_us["sim"] for row in line], color=colour, linewidth=1.3)
            axes.plot(xs, [row.measured_us for row in line], marker, color=colour, fillstyle="none")
        ticks = sorted({int(row[x_knob]) for row in rows})
        axes.set_xticks(ticks, labels=map(str, ticks))
        axes.set_xlabel(x_knob)
        axes.grid(alpha=0.25)

    def add_legend(self, figure: Figure) -> None:
        handles = [
            Line2D([], [], color=colour, marker=marker, fillstyle="none", label=f"{self.knob} {value}")
            for value, (colour, marker) in self.styles.items()
        ]
        handles.append(Line2D([], [], color="black", marker="o", fillstyle="none", ls="", label="measured"))
        handles.append(Line2D([], [], color="black", label="sim"))
        figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), frameon=False)


def _title_of(row: Row) -> str:
    activation = "" if row["activation"] == "none" else f", {row['activation']}"
    tile = "×".join(row[f"tile_{axis}"] for axis in "mnk")
    return f"{'×'.join(map(str, row.shape))}, {row.type_name}{activation}\ntile {tile}"


def _png(figure: Figure) -> bytes:
    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png", dpi=DOTS_PER_INCH, facecolor="white")
    # A palette makes the file a third of the size, and saving anew drops Matplotlib's version stamp.
    pixels = Image.open(drawn).convert("RGB")
    pixels.quantize(method=Image.Quantize.MAXCOVERAGE).save(packed, format="png", optimize=True)
    return packed.getvalue()
