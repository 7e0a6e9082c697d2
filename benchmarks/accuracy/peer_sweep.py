"""A sweep file that pins nvMatmulHeuristics' pick for each problem of another."""

from itertools import groupby
from pathlib import Path

from accuracy.errors import InputError
from accuracy.peer import PEER_NAME, PEER_VERSION, Peer
from accuracy.sweep_files import SweepProblem, read_problems
from accuracy.wsmodel import Settings, Wsmodel


def peer_sweep_text(sweep: Path, peer: Peer, wsmodel: Wsmodel) -> str:
    lines = [
        f"# For each problem, the best pick of {PEER_NAME} {PEER_VERSION} that wsmodel can generate, by",
        f"#   scripts/accuracy --peer-sweep {sweep}",
        "kind: sweep",
        "version: 1",
        "problems:",
    ]
    for class_name, problems in groupby(read_problems(sweep), lambda problem: problem.class_name):
        if class_name:
            lines.append(f"  # {class_name}")
        for problem in problems:
            rank, knobs = _first_legal_pick(problem, peer, wsmodel)
            lines.append(f"  - {{{_pairs(problem.settings)},")
            lines.append(f"     configs: {{{_pairs(knobs)}, best: 1}}}}  # its pick {rank}")
    return "\n".join(lines) + "\n"


def _first_legal_pick(problem: SweepProblem, peer: Peer, wsmodel: Wsmodel) -> tuple[int, Settings]:
    picks = peer.picks(problem.settings)
    for rank, knobs in enumerate(picks, start=1):
        if wsmodel.can_generate(problem.settings, knobs):
            return rank, knobs
    raise InputError(f"none of {PEER_NAME}' {len(picks)} picks is legal for {_pairs(problem.settings)}")


def _pairs(settings: Settings) -> str:
    return ", ".join(f"{name}: {value}" for name, value in settings.items())
