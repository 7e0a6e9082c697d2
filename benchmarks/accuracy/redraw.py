"""The command line of scripts/accuracy."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from accuracy import figures, page
from accuracy.data_sets import DEPTH, HELD_OUT, OTHER_FAMILIES, WARPS
from accuracy.errors import exit_status_of
from accuracy.evidence import gather
from accuracy.floor import floor_text
from accuracy.measurements import ATTENTION_COLUMNS, GEMM_COLUMNS
from accuracy.peer import Peer
from accuracy.peer_sweep import peer_sweep_text
from accuracy.sweep_tables import sweep_text, text_by_kind
from accuracy.wsmodel import Wsmodel

PROGRAM = "scripts/accuracy"
SOURCE_ROOT = Path(__file__).resolve().parents[2]
PAGE = Path("docs/accuracy.md")
FLOOR = Path("data/accuracy_floor.csv")


def default_binary() -> Path:
    return Path(os.environ.get("WSMODEL_BINARY") or SOURCE_ROOT / "build/wsmodel").absolute()


def redraw(root: Path, wsmodel: Wsmodel) -> None:
    evidence = gather(root, wsmodel, Peer())
    others = {
        data: wsmodel.score(root / data.csv, data.machine, ())
        for data in OTHER_FAMILIES
        if (root / data.csv).is_file()
    }
    # Nothing is written until all is computed, so bad data leaves the old page whole.
    outputs = {
        PAGE: page.page_text(evidence).encode(),
        PAGE.parent / page.SCATTER_FIGURE: figures.predicted_against_measured(evidence.by_class(HELD_OUT)),
        PAGE.parent / page.WARPS_FIGURE: figures.warp_sweep(evidence.rows[WARPS]),
        PAGE.parent / page.DEPTH_FIGURE: figures.depth_sweep(evidence.rows[DEPTH]),
        FLOOR: floor_text({**evidence.scores, **others}).encode(),
    }
    for path, content in outputs.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)
        print(f"wrote {path}")


def print_attention(measurements: Path, wsmodel: Wsmodel) -> None:
    print(sweep_text(wsmodel.score(measurements, "h100", ATTENTION_COLUMNS).rows), end="")


def print_quantized(measurements: Path, wsmodel: Wsmodel) -> None:
    print(text_by_kind(wsmodel.score(measurements, "h100", GEMM_COLUMNS).rows), end="")


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description=f"Redraws {PAGE}, its figures and {FLOOR} from the measurements in data/, with no GPU.",
        epilog="WSMODEL_BINARY may name a wsmodel program to use in place of building one.",
    )
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--attention",
        type=Path,
        metavar="MEASURED.csv",
        help="instead, print the errors and the quality of the picks in an H100's sweep of attention",
    )
    instead.add_argument(
        "--quantized",
        type=Path,
        metavar="MEASURED.csv",
        help="the same for each of low-bit weights, block scales and groups",
    )
    instead.add_argument(
        "--peer-sweep",
        type=Path,
        metavar="SWEEP.yaml",
        help="instead, print a sweep file that pins nvMatmulHeuristics' pick for each problem of this one",
    )
    options = parser.parse_args(arguments)
    wsmodel = Wsmodel(default_binary())
    if options.attention:
        return exit_status_of(PROGRAM, lambda: print_attention(options.attention, wsmodel))
    if options.quantized:
        return exit_status_of(PROGRAM, lambda: print_quantized(options.quantized, wsmodel))
    if sweep := options.peer_sweep:
        return exit_status_of(PROGRAM, lambda: print(peer_sweep_text(sweep, Peer(), wsmodel), end=""))
    return exit_status_of(PROGRAM, lambda: redraw(SOURCE_ROOT, wsmodel))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
