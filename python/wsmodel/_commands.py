"""The commands, as functions.

A problem maps settings to values, as `{"m": 4096, "n": 4096, "k": 4096, "dtype": "fp16"}`. Its `kernel`
is `gemm` unless it names another, or a pipeline file. A config maps knobs to values, and pins them.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Literal

from wsmodel import _native
from wsmodel._errors import InputError
from wsmodel._results import Candidate, ConfigTime, GeneratedKernel, Prediction, Solution, Tuning, read

Given = Mapping[str, int | str | os.PathLike[str]]
Machine = str | os.PathLike[str] | None
Engine = Literal["sim", "ode", "analytic", "paper"]
L2 = Literal["cold", "warm"]
Regime = Literal["burst", "sustained"]


def _request(
    problem: Given, machine: Machine, engine: Engine, l2: L2, regime: Regime, **more: object
) -> dict[str, object]:
    if not isinstance(problem, Mapping):
        raise InputError(
            f"problem: expected a mapping such as {{'m': 64, 'n': 64, 'k': 64}}, not {problem!r}"
        )
    return {
        "problem": {"kernel": "gemm", **problem},
        "machine": machine,
        "engine": engine,
        "l2": l2,
        "regime": regime,
        **more,
    }


def version() -> str:
    return bytes(_native.library().wsmodel_version()).decode()


def predict(
    problem: Given,
    config: Given | None = None,
    *,
    machine: Machine = None,
    engine: Engine = "sim",
    l2: L2 = "cold",
    regime: Regime = "burst",
) -> Prediction:
    """Open knobs are solved for."""
    return read(
        Prediction, _native.call("predict", _request(problem, machine, engine, l2, regime, config=config))
    )


def predict_many(
    problem: Given,
    configs: Iterable[Given],
    *,
    machine: Machine = None,
    engine: Engine = "analytic",
    l2: L2 = "cold",
    regime: Regime = "burst",
) -> list[ConfigTime]:
    """The time of each config, on all cores. It is quickest where few knobs are left open."""
    result = _native.call(
        "predict_many", _request(problem, machine, engine, l2, regime, configs=list(configs))
    )
    return list(map(ConfigTime, result["predicted_us"], result["bound"], result["refusal"]))


def solve(
    problem: Given,
    config: Given | None = None,
    *,
    top: int = 5,
    require: str | Iterable[str] = (),
    minimize: Literal["time", "math_wait", "smem_bytes"] = "time",
    budget_us: float | None = None,
    budget_percent: float | None = None,
    pareto: bool = False,
    method: Literal["smt", "enumerate"] = "smt",
    timeout_s: float = 60,
    machine: Machine = None,
    engine: Engine = "sim",
    l2: L2 = "cold",
    regime: Regime = "burst",
) -> Solution:
    """The best configs. `require` takes conditions such as `"smem_bytes <= 100000"`."""
    request = _request(
        problem, machine, engine, l2, regime, config=config, top=top, method=method, timeout_s=timeout_s
    )
    request |= {
        "minimize": minimize,
        "budget_us": budget_us,
        "budget_percent": budget_percent,
        "pareto": pareto,
    }
    request["require"] = [require] if isinstance(require, str) else list(require)
    result = _native.call("solve", request)
    return read(Solution, result | {"candidates": [read(Candidate, each) for each in result["candidates"]]})


def generate(
    problem: Given,
    config: Given | None = None,
    *,
    name: str | None = None,
    machine: Machine = None,
    engine: Engine = "sim",
    l2: L2 = "cold",
    regime: Regime = "burst",
) -> GeneratedKernel:
    """One CUDA file, which exports the C function `name`, by default wsmodel_gemm or wsmodel_attention."""
    request = _request(problem, machine, engine, l2, regime, config=config, name=name)
    return read(GeneratedKernel, _native.call("generate", request))


def tune(
    problem: Given,
    config: Given | None = None,
    *,
    top: int = 8,
    machine: Machine = None,
    engine: Engine = "sim",
    l2: L2 = "cold",
    regime: Regime = "burst",
) -> Tuning:
    """Times the short list on the first GPU, and records the winner for `wsmodel.torch`."""
    return read(
        Tuning, _native.call("tune", _request(problem, machine, engine, l2, regime, config=config, top=top))
    )
