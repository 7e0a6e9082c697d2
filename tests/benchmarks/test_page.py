"""Redraws the page in a small source tree, whose times are invented from wsmodel's predictions."""

import random
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image
from support import PROVENANCE, planned_rows, run_wsmodel, write_csv

from accuracy.csv_files import read_csv
from accuracy.data_sets import ALL_SETS, DEPTH, H200, HELD_OUT, PEER_PICKS, SEARCH, WARM, WARPS, DataSet
from accuracy.errors import InputError
from accuracy.measurements import ENGINES
from accuracy.redraw import FLOOR, PAGE, default_binary, redraw
from accuracy.wsmodel import Score, Wsmodel

PROBLEMS = """\
problems:
  # square
  - {kernel: gemm, m: 512, n: 512, k: 512}
  # decode
  - {kernel: gemm, m: 16, n: 2048, k: 512, dtype: e4m3, accumulation: fast}
"""
USUAL_CONFIGS = "[{tile: 64x64x128, reduction: none, best: 3}, {random: 4}]"
CONFIGS = {
    WARPS: "{tile: 128x64x128, loader: [tma, cp_async], math_warpgroups: [1, 2], dma_warps: [1, 2]}",
    DEPTH: "{tile: 64x64x128, stages: [3, 4], mma_depth: [0, 1]}",
}
OUR_SPEEDUP, PEER_SPEEDUP = 1.2, 0.8


class OneMachine(Wsmodel):
    """Every invented time is the H100's."""

    def score(self, measurements: Path, machine: str) -> Score:
        return super().score(measurements, HELD_OUT.machine)


def invent_measurements(root: Path, data: DataSet) -> None:
    sweep = root / data.sweep(root)
    sweep.parent.mkdir(parents=True, exist_ok=True)
    sweep.write_text(f"{PROBLEMS}configs: {CONFIGS.get(data, USUAL_CONFIGS)}\n")
    noise = random.Random(str(data))
    table = []
    for cells in planned_rows(sweep):
        time_us = float(cells["predicted_us"]) * noise.uniform(0.7, 1.3)
        baseline_us = time_us * (PEER_SPEEDUP if data == PEER_PICKS else OUR_SPEEDUP)
        origin = "climb" if data == SEARCH and not cells["rank"] else cells["origin"]
        times = {"measured_us": f"{time_us:.6f}", "baseline_us": f"{baseline_us:.6f}"}
        table.append({**cells, **PROVENANCE, **times, "origin": origin})
    write_csv(root / data.csv, table)


@pytest.fixture(scope="module")
def root(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("tree")
    for data in ALL_SETS:
        invent_measurements(root, data)
    redraw(root, OneMachine(default_binary()))
    return root


@pytest.fixture
def copy(root: Path, tmp_path: Path) -> Path:
    return shutil.copytree(root, tmp_path / "copy")


def outputs(root: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (root / PAGE, root / FLOOR, *root.rglob("*.png"))}


def table_with(root: Path, heading: str) -> dict[str, list[str]]:
    blocks = (root / PAGE).read_text().split("\n\n")
    (table,) = (block.splitlines() for block in blocks if f"| {heading} |" in block.partition("\n")[0])
    lines = (line.strip("| ").split(" | ") for line in table[2:])
    return {name: cells for name, *cells in lines}


def as_numbers(percentages: list[str]) -> list[float]:
    return [float(text.replace(",", "").removesuffix("%")) / 100 for text in percentages]


def test_errors_agree_with_wsmodel_score(root: Path) -> None:
    every, near = table_with(root, "All configs"), table_with(root, "Within 1.5× of the best")
    for errors in run_wsmodel("score", root / HELD_OUT.csv)["accuracy"]:
        rows, *shown = every[f"`{errors['engine']}`"]
        near_rows, near_mean, _, *near_tail = near[f"`{errors['engine']}`"]
        assert (int(rows), int(near_rows)) == (errors["measurements"], errors["near_best_measurements"])
        keys = ("mean", "median", "p95", "worst", "near_best_mean", "near_best_p95", "near_best_worst")
        expected = [errors[f"{key}_error"] for key in keys]
        assert as_numbers([*shown, near_mean, *near_tail]) == pytest.approx(expected, abs=1e-3)


def test_picks_agree_with_wsmodel_score(root: Path) -> None:
    picks = run_wsmodel("score", root / SEARCH.csv)["picks"]
    table = table_with(root, "Best of the top 5")
    assert list(table) == ["square", "decode", "all"]
    keys = ("first_pick", "first_pick_worst", "top_five", "top_five_worst")
    assert table["all"] == [str(picks["problems"]), *(f"{picks[key]:.1%}" for key in keys)]


def test_picks_are_compared_through_cublas(root: Path) -> None:
    assert table_with(root, "First pick against cuBLAS")["all"] == ["2", "1.200×", "1.200×"]
    assert table_with(root, "wsmodel wins")["all"] == ["2", "1.200×", "0.800×", "1.500×", "2"]


def test_the_peer_and_sim_are_compared_on_the_same_rows(root: Path) -> None:
    (rows,) = {int(cells[0]) for cells in table_with(root, "On those rows").values()}
    assert 0 < rows < int(table_with(root, "All configs")["`sim`"][0])


def test_the_floor_holds_each_engines_score(root: Path) -> None:
    floor = [row for row in read_csv(root / FLOOR, ()) if row["machine"] == H200.machine]
    assert [(row["file"], row["engine"]) for row in floor] == [("held_out.csv", name) for name in ENGINES]
    for row, errors in zip(floor, run_wsmodel("score", root / H200.csv)["accuracy"], strict=True):
        written = [float(row[column]) for column in ("rows", "mean_error", "p95_error")]
        expected = [errors[key] for key in ("measurements", "mean_error", "p95_error")]
        assert written == pytest.approx(expected, abs=1e-6)


def test_every_figure_is_drawn_on_white(root: Path) -> None:
    links = re.findall(r"!\[.*\]\((.*)\)", (root / PAGE).read_text())
    assert len(links) == 3
    for link in links:
        with Image.open(root / PAGE.parent / link) as figure:
            assert figure.convert("RGBA").getpixel((0, 0)) == (255, 255, 255, 255)


def test_a_redraw_elsewhere_gives_the_same_bytes(root: Path, copy: Path) -> None:
    shutil.rmtree(copy / PAGE.parent)
    redraw(copy, OneMachine(default_binary()))
    assert outputs(copy) == outputs(root)


def test_every_missing_file_is_named(copy: Path) -> None:
    for data in (WARM, H200):
        (copy / data.csv).unlink()
    with pytest.raises(InputError, match=r"(?s)h100/warm\.csv.*h200/held_out\.csv"):
        redraw(copy, OneMachine(default_binary()))


def test_a_search_with_no_climb_is_refused_and_the_old_page_stays(root: Path, copy: Path) -> None:
    shutil.copy(copy / HELD_OUT.csv, copy / SEARCH.csv)
    with pytest.raises(InputError, match="first pick and a climb"):
        redraw(copy, OneMachine(default_binary()))
    assert outputs(copy) == outputs(root)
