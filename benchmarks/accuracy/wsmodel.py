"""Runs the wsmodel program."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accuracy.errors import BAD_INPUT_STATUS, InputError
from accuracy.measurements import PROBLEM_COLUMNS, Row, read_rows

Settings = Mapping[str, str]


@dataclass(frozen=True)
class Score:
    rows: list[Row]
    report: Mapping[str, Any]


class Wsmodel:
    def __init__(self, binary: Path) -> None:
        self._binary = binary

    def score(self, measurements: Path, machine: str, columns: Iterable[str] = PROBLEM_COLUMNS) -> Score:
        with tempfile.TemporaryDirectory() as folder:
            scored = Path(folder, "rows.csv")
            report = _report_of(
                self._run("score", str(measurements), "--machine", machine, "-o", str(scored))
            )
            return Score(read_rows(scored, columns), report)

    def can_generate(self, problem: Settings, knobs: Settings) -> bool:
        """Whether some values of the other knobs make a kernel of these."""
        settings = {**problem, **knobs}
        kernel = settings.pop("kernel")
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        result = self._run("solve", kernel, *flags, "--method", "enumerate", "--engine", "analytic")
        if result.returncode == BAD_INPUT_STATUS and "no legal config" in result.stderr:
            return False
        return not _report_of(result)["generator_limits"]

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [str(self._binary), *arguments, "--json"]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def _report_of(result: subprocess.CompletedProcess[str]) -> Mapping[str, Any]:
    if result.returncode != 0:
        raise InputError(result.stderr.strip() or f"wsmodel ended with status {result.returncode}")
    report: Mapping[str, Any] = json.loads(result.stdout)
    return report
