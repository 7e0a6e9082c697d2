"""Gathers what the page reports: the measurements, and every engine's and baseline's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from accuracy.data_sets import ALL_SETS, CALIBRATION, HELD_OUT, SCORED_SETS, DataSet, require_files
from accuracy.errors import InputError
from accuracy.fitting import fit_mean_error
from accuracy.measurements import Row, read_rows
from accuracy.peer import PEER_NAME, Peer
from accuracy.roofline import Roofline, Work, fit_roofline
from accuracy.wsmodel import Score, Wsmodel

ROOFLINE = "fitted roofline"
SCALED_PEER = f"{PEER_NAME}, scaled"


@dataclass(frozen=True)
class Evidence:
    root: Path
    rows: Mapping[DataSet, Sequence[Row]]
    scores: Mapping[DataSet, Score]
    roofline: Roofline
    peer_scale: float

    def by_class(self, data: DataSet) -> dict[str, list[Row]]:
        return data.by_class(self.root, self.rows[data])


def gather(root: Path, wsmodel: Wsmodel, peer: Peer) -> Evidence:
    require_files(root)
    rows = {data: read_rows(root / data.csv) for data in ALL_SETS}
    training = [row for row in rows[CALIBRATION] if (row["l2"], row["regime"]) == ("cold", "burst")]
    if not training:
        raise InputError(f"{CALIBRATION.csv} has no cold burst rows to fit the baselines to")
    roofline = fit_roofline(training)
    peer_scale = _fit_peer_scale(peer, training)

    scores = {data: wsmodel.score(root / data.csv, data.machine) for data in SCORED_SETS}
    rows |= {data: score.rows for data, score in scores.items()}
    rows[HELD_OUT] = [_with_baselines(row, roofline, peer, peer_scale) for row in rows[HELD_OUT]]
    return Evidence(root, rows, scores, roofline, peer_scale)


def _fit_peer_scale(peer: Peer, rows: Sequence[Row]) -> float:
    """It was tuned to other kernels, so part of its error is a constant factor, which harms no pick."""
    pairs = [(estimate_us, row.measured_us) for row in rows if (estimate_us := peer.estimate_us(row))]
    if not pairs:
        raise InputError(f"{PEER_NAME} estimates no row of {CALIBRATION.csv}")
    estimates_us, measured_us = np.array(pairs).T
    return float(fit_mean_error(lambda scale: scale * estimates_us, [1], measured_us)[0])


def _with_baselines(row: Row, roofline: Roofline, peer: Peer, peer_scale: float) -> Row:
    predictions_us = {**row.predictions_us, ROOFLINE: float(roofline.times_us(Work.of([row]))[0])}
    if estimate_us := peer.estimate_us(row):
        predictions_us |= {PEER_NAME: estimate_us, SCALED_PEER: peer_scale * estimate_us}
    return replace(row, predictions_us=predictions_us)
