"""Checks and times rows of products that compete, and prints them as CSV."""

import contextlib
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import torch
from torch import Tensor

import wsmodel.torch
from timing import median_us, rest_for


class Contender(NamedTuple):
    run: Callable[[], Tensor]
    #: The same product in float32.
    expected: Callable[[], Tensor]


class Trial(NamedTuple):
    flop: float
    ours: Contender
    peers: dict[str, Contender]


def _is_right(label: str, contender: Contender) -> bool:
    try:
        actual, expected = contender.run().float(), contender.expected()
        typical = expected.square().mean().sqrt()
        worst = ((actual - expected).abs() / (expected.abs() + 2 * typical)).max().item()
    except Exception as error:
        print(f"{label} failed: {error!r}", file=sys.stderr)
        return False
    if not worst <= 2**-6:
        print(f"{label} is wrong, by up to {worst:.3g} of a value", file=sys.stderr)
    return worst <= 2**-6


def _cells(label: str, trial: Trial, peers: Sequence[str]) -> list[str]:
    """A contender that fails or is wrong is not timed, and its cells are empty."""
    everyone = {"wsmodel": trial.ours, **trial.peers}
    jobs = {name: each.run for name, each in everyone.items() if _is_right(f"{label}: {name}", each)}
    us = dict(zip(jobs, median_us(list(jobs.values()), rest_for(trial.flop)), strict=True))
    own = us.get("wsmodel")
    return [
        *(f"{us[name]:.1f}" if name in us else "" for name in ("wsmodel", *peers)),
        f"{trial.flop / own / 1e6:.1f}" if own else "",
        *(f"{us[name] / own:.3f}" if own and name in us else "" for name in peers),
    ]


def _compile_ahead(make: Callable[..., Trial], rows: Sequence[Sequence[object]]) -> None:
    """Whatever fails here does so again in its own row, which reports it."""
    with ThreadPoolExecutor(len(rows)) as pool:
        for row in rows:
            with contextlib.suppress(Exception):
                pool.submit(make(*row).ours.run)


def _restart_if_faulted(next_row: int) -> None:
    """A kernel's fault spoils the whole process."""
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        print("the GPU faulted; going on in a new process", file=sys.stderr, flush=True)
        os.execv(sys.executable, [sys.executable, sys.argv[0], str(next_row)])


def compare(
    columns: Sequence[str], peers: Sequence[str], make: Callable[..., Trial], rows: Sequence[Sequence[object]]
) -> None:
    """Runs `make(*row)` for each row. The command's argument, if any, is the row to resume at."""
    torch.manual_seed(0)
    wsmodel.torch.configure(regime="burst")
    is_resumed = len(sys.argv) > 1
    if not is_resumed:
        times, speedups = (
            (f"{name}_us" for name in ("wsmodel", *peers)),
            (f"speedup_{name}" for name in peers),
        )
        print(*columns, *times, "tflops", *speedups, sep=",", flush=True)
        _compile_ahead(make, rows)
        _restart_if_faulted(0)
    is_complete = not is_resumed
    for index in range(int(sys.argv[1]) if is_resumed else 0, len(rows)):
        label, cells = ",".join(map(str, rows[index])), [""] * (2 + 2 * len(peers))
        try:
            cells = _cells(label, make(*rows[index]), peers)
        except Exception:
            traceback.print_exc()
        print(label, *cells, sep=",", flush=True)
        is_complete = is_complete and bool(cells[0])
        _restart_if_faulted(index + 1)
    sys.exit(not is_complete)
