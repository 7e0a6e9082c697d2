"""The choice among a call's programs."""

from collections.abc import Mapping, Sequence
from typing import Any

from wsmodel._commands import predict
from wsmodel._errors import InputError
from wsmodel._jit.programs import Program
from wsmodel._results import Prediction


def problem_of(program: Program) -> dict[str, str]:
    return {"kernel": program.add()["kernel"]}


def fastest(
    programs: Sequence[Program], pins: Mapping[str, Any] | None, options: Mapping[str, Any]
) -> tuple[Program, Prediction]:
    """A program that has no legal config is passed over, if another has one."""
    found, refusals = [], []
    for program in programs:
        try:
            found.append((program, predict(problem_of(program), pins, **options)))
        except InputError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0]
    return min(found, key=lambda each: each[1].predicted_us)


def best_of(
    programs: Sequence[Program], pins: Mapping[str, Any] | None, options: Mapping[str, Any]
) -> Program:
    return programs[0] if len(programs) == 1 else fastest(programs, pins, options)[0]
