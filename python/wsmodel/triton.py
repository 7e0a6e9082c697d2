"""`enabled` runs a process's Triton kernels through wsmodel.

`perf_model` ranks the configs of a Triton matmul, so that its autotuner times only a few.

    @triton.autotune(configs, ["M", "N", "K"], prune_configs_by={"perf_model": perf_model, "top_k": 3})

Triton schedules its own pipeline, so these times order its configs and do not predict them. Only `enabled`
imports Triton.
"""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsmodel._commands import Given, predict_many
from wsmodel._errors import InputError
from wsmodel._jit.takeover import LaunchedKernel, Report, enabled

__all__ = ["LaunchedKernel", "Report", "enabled", "perf_model", "rank_time"]

_PIPELINE = Path(__file__).with_name("triton_matmul.yaml")
# Of an SM on Hopper.
_SMEM_BYTES, _SMEM_RESERVED, _REGISTERS, _MOST_CTAS = 233_472, 1024, 65_536, 8
_THREAD_REGISTERS = 255
#: Beside accumulators and operands on their way, for addresses and masks.
_OTHER_REGISTERS = 48


@functools.lru_cache(maxsize=4096)
def rank_time(
    m: int,
    n: int,
    k: int,
    block_m: int,
    block_n: int,
    block_k: int,
    *,
    num_stages: int,
    num_warps: int,
    group_m: int = 8,
    element_bytes: int = 2,
    unaligned: tuple[bool, bool] = (False, False),
) -> float:
    """Lower is faster, and infinity does not fit.

    `unaligned` says of A and of B whether Triton cannot load it in vectors.
    """
    threads = 32 * num_warps
    parts = [rows * block_k for rows in (block_m, block_n)]
    lone = sum(part for part, is_unaligned in zip(parts, unaligned, strict=True) if is_unaligned)
    # An operand that is not loaded in vectors goes through registers, with no buffer ahead.
    smem_bytes = (lone + (sum(parts) - lone) * num_stages) * element_bytes + _SMEM_RESERVED
    registers = block_m * block_n // threads + _OTHER_REGISTERS + 3 * lone // threads
    ctas = min(
        _SMEM_BYTES // smem_bytes, _REGISTERS // (min(registers, _THREAD_REGISTERS) * threads), _MOST_CTAS
    )
    if ctas == 0:
        return math.inf
    config = {
        "tile_m": block_m,
        "tile_n": block_n,
        "tile_k": block_k,
        "warps": num_warps,
        "raster_group": group_m,
    }
    config |= {"slots": 2 if lone else max(1, num_stages), "spills": max(0, registers - _THREAD_REGISTERS)}
    config |= {
        f"{name}_lane_bytes": element_bytes for name, alone in zip("ab", unaligned, strict=True) if alone
    }
    problem: Given = {"kernel": _PIPELINE, "m": m, "n": n, "k": k, "element_bytes": element_bytes}
    # The stand-in's extra warps may leave room for fewer CTAs.
    for count in range(ctas, 0, -1):
        if (us := predict_many(problem, [{**config, "ctas_per_sm": count}])[0].predicted_us) is not None:
            return us
    return math.inf


def _argument(arguments: Mapping[str, Any], *names: str, usual: int | None = None) -> int:
    for name in names:
        if name in arguments:
            return int(arguments[name])
    if usual is None:
        raise InputError(f"the kernel has no argument {' or '.join(names)}; call rank_time with its own")
    return usual


def perf_model(**arguments: Any) -> float:
    """Takes a kernel's arguments and one config's, by their usual names in either case."""
    given = {name.upper(): value for name, value in arguments.items()}
    m, n, k = (_argument(given, name) for name in "MNK")
    blocks = [_argument(given, f"BLOCK_SIZE_{name}", f"BLOCK_{name}") for name in "MNK"]
    tensors = [value for value in arguments.values() if hasattr(value, "element_size")]
    # Triton knows only whether a size is a multiple of 16. B is K by N unless its strides say otherwise.
    b_is_by_rows = _argument(given, "STRIDE_BK", usual=n) != 1
    a_is_by_rows = _argument(given, "STRIDE_AK", usual=1) == 1
    return rank_time(
        max(m, 1),
        max(n, 1),
        max(k, 1),
        *blocks,
        num_stages=_argument(given, "NUM_STAGES"),
        num_warps=_argument(given, "NUM_WARPS"),
        group_m=_argument(given, "GROUP_SIZE_M", "GROUP_M", usual=8),
        element_bytes=tensors[0].element_size() if tensors else 2,
        unaligned=((k if a_is_by_rows else m) % 16 != 0, (n if b_is_by_rows else k) % 16 != 0),
    )
