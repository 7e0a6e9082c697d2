"""Results. Their fields are those of the commands' JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

Settings = dict[str, int | str]


@dataclass(frozen=True)
class Candidate:
    config: Settings
    predicted_us: float
    #: Nine in ten measured times lie between these.
    low_us: float | None
    high_us: float | None
    tflops: float
    gb_per_s: float
    bound: str
    smem_bytes: int


@dataclass(frozen=True)
class Prediction(Candidate):
    problem: Settings
    machine: str
    engine: str
    l2: str
    regime: str
    clock_mhz: float | None
    threads: int
    ctas: int
    waves: float
    breakdown_us: dict[str, float] | None
    floor_us: float
    floor_bound: str
    generator_limits: list[str]
    outside_calibration: list[str]


@dataclass(frozen=True)
class Solution(Prediction):
    """The first pick, with the short list that it heads."""

    candidates: list[Candidate]
    objective_us: float
    optimal: bool


@dataclass(frozen=True)
class GeneratedKernel(Prediction):
    name: str
    source: str


@dataclass(frozen=True)
class Tuning(Prediction):
    """The winner."""

    rank: int
    measured_us: float
    baseline_us: float | None


@dataclass(frozen=True)
class ConfigTime:
    #: None if no legal config has these pins. `refusal` then says why.
    predicted_us: float | None
    bound: str | None
    refusal: str | None


Result = TypeVar("Result", bound=Candidate)


def read(kind: type[Result], result: Mapping[str, Any]) -> Result:
    return kind(**{field.name: result[field.name] for field in fields(kind)})
