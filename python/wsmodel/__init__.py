"""Predicts, solves for and generates warp-specialized kernels for the H100.

`wsmodel.jit` compiles a Triton kernel into one. `wsmodel.torch` runs the built-in ones in PyTorch, and
`wsmodel.triton` ranks Triton's configs.
"""

from wsmodel._commands import generate, predict, predict_many, solve, tune, version
from wsmodel._errors import CheckFailedError, Error, InputError, MissingResourceError
from wsmodel._jit.kernel import JitKernel, jit
from wsmodel._packing import PackedWeights, UnpackedWeights, pack_awq, pack_gptq, pack_weights, unpack_weights
from wsmodel._results import Candidate, ConfigTime, GeneratedKernel, Prediction, Solution, Tuning

__all__ = [
    "Candidate",
    "CheckFailedError",
    "ConfigTime",
    "Error",
    "GeneratedKernel",
    "InputError",
    "JitKernel",
    "MissingResourceError",
    "PackedWeights",
    "Prediction",
    "Solution",
    "Tuning",
    "UnpackedWeights",
    "generate",
    "jit",
    "pack_awq",
    "pack_gptq",
    "pack_weights",
    "predict",
    "predict_many",
    "solve",
    "tune",
    "unpack_weights",
    "version",
]
