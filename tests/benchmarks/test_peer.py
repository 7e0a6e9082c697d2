from pathlib import Path

import pytest
from support import make_row, planned_rows

from accuracy.errors import InputError
from accuracy.peer import Peer, PeerProblem
from accuracy.peer_sweep import peer_sweep_text
from accuracy.redraw import default_binary
from accuracy.wsmodel import Settings, Wsmodel

CUBE = {"kernel": "gemm", "m": "1024", "n": "1024", "k": "1024"}
TOO_LARGE = {"tile": "256x256x64", "stages": "8"}


class ScriptedPeer(Peer):
    def __init__(self, *picks: dict[str, str]) -> None:
        self._picks = list(picks)

    def picks(self, settings: Settings) -> list[dict[str, str]]:
        return self._picks


def pinned_sweep(folder: Path, peer: Peer) -> Path:
    source, pinned = folder / "source.yaml", folder / "pinned.yaml"
    source.write_text("problems:\n  # square\n  - {kernel: gemm, m: 1024, n: 1024, k: 1024}\n")
    pinned.write_text(peer_sweep_text(source, peer, Wsmodel(default_binary())))
    return pinned


@pytest.mark.parametrize(
    ("settings", "precision", "is_promoted"),
    [
        ({}, "TST", False),
        ({"dtype": "fp16"}, "HSH", False),
        ({"dtype_d": "fp32"}, "TSS", False),
        ({"dtype": "e4m3"}, "QQTST", True),
        ({"dtype": "e4m3", "dtype_b": "e5m2", "accumulation": "fast"}, "QRTST", False),
    ],
)
def test_types_take_wsmodels_defaults(settings: Settings, precision: str, is_promoted: bool) -> None:
    problem = PeerProblem.of({**CUBE, **settings})
    assert (problem.precision, problem.is_promoted) == (precision, is_promoted)


def test_an_estimate_is_near_the_h100s_peak_rate() -> None:
    peak_us = 2 * 4096**3 / 989e6
    assert peak_us < Peer().estimate_us(make_row()) < 1.5 * peak_us


def test_a_swapped_kernel_is_the_transposed_problem() -> None:
    peer = Peer()
    swapped = make_row(m=16, n=8192, swap="yes", tile_m=16, tile_n=128, cluster_n=2, raster="n")
    plain = make_row(m=8192, n=16, tile_m=128, tile_n=16, cluster_m=2, raster="m")
    assert peer.estimate_us(swapped) == peer.estimate_us(plain) > 0


@pytest.mark.parametrize(
    "cells", [{"loader": "cp_async"}, {"reduction": "stream_k"}, {"activation": "gelu"}, {"tile_n": 40}]
)
def test_rows_that_do_not_map_have_no_estimate(cells: dict[str, object]) -> None:
    assert Peer().estimate_us(make_row(**cells)) is None


def test_a_problem_that_does_not_map_is_refused() -> None:
    with pytest.raises(InputError, match="no parameter for gather yes"):
        Peer().picks({**CUBE, "gather": "yes"})


def test_two_stages_leave_no_group_in_flight() -> None:
    picks = Peer().picks({**CUBE, "m": "4096", "n": "4096"})
    assert {(pick["stages"] == "2", pick.get("mma_depth")) for pick in picks} == {(True, "0"), (False, None)}


def test_wsmodel_would_measure_its_first_pick(tmp_path: Path) -> None:
    pick = Peer().picks(CUBE)[0]
    (row,) = planned_rows(pinned_sweep(tmp_path, Peer()))
    assert (row["status"], row["rank"]) == ("ok", "1")
    assert pick == {
        "tile": "{tile_m}x{tile_n}x{tile_k}".format_map(row),
        "cluster": "{cluster_m}x{cluster_n}".format_map(row),
        **{knob: row[knob] for knob in ("split_k", "raster", "stages")},
    }


def test_the_next_pick_stands_in_for_an_illegal_one(tmp_path: Path) -> None:
    text = pinned_sweep(tmp_path, ScriptedPeer(TOO_LARGE, {"tile": "64x64x64"})).read_text()
    assert "  # square\n" in text
    assert "{tile: 64x64x64, best: 1}}  # its pick 2\n" in text
    with pytest.raises(InputError, match="picks is legal"):
        pinned_sweep(tmp_path, ScriptedPeer(TOO_LARGE))


def test_a_refusal_for_another_reason_is_not_taken_for_an_illegal_pick() -> None:
    with pytest.raises(InputError, match="dtype"):
        Wsmodel(default_binary()).can_generate({**CUBE, "dtype": "int4"}, {})
