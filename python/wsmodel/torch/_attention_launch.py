"""Attention on the current stream, for tensors whose indices are (outer, head, token, column)."""

import json
from typing import NamedTuple

import torch
from torch import Tensor

from wsmodel import _streams
from wsmodel._errors import InputError
from wsmodel.torch import _cuda, _launch
from wsmodel.torch._arguments import Value
from wsmodel.torch._plans import Plan, kernel_for, remembered

DTYPES = _launch.DTYPES | {torch.float8_e4m3fn: "e4m3"}
HEAD_SIZES = (64, 128, 256)
ARRAYS = ("q_lengths", "kv_lengths", "q_starts", "kv_starts", "block_table", "scale_q", "scale_k", "scale_v")
_TABLE = ARRAYS.index("block_table")


class Call(NamedTuple):
    """All but Q, K, V and `ARRAYS`. `mask` is none, top_left or bottom_right, and `config` is JSON.

    A `scale`, a `window` or a `softcap` of zero stands for None.
    """

    seq: int
    seq_kv: int
    mask: str
    scale: float
    with_lse: bool
    config: str
    window: int = 0
    softcap: float = 0.0
    sinks: Tensor | None = None
    alibi_slopes: Tensor | None = None
    kv_mask: Tensor | None = None


def outputs_like(q: Tensor, with_lse: bool, columns: int) -> tuple[Tensor, Tensor]:
    """O has its heads and tokens in the order that Q has."""
    outer, heads, tokens, _ = q.shape
    dtype = q.dtype if q.dtype in _launch.DTYPES else torch.bfloat16
    if q.stride(1) < q.stride(2):
        o = q.new_empty((outer, tokens, heads, columns), dtype=dtype).transpose(1, 2)
    else:
        o = q.new_empty((outer, heads, tokens, columns), dtype=dtype)
    return o, q.new_empty((outer, heads, tokens) if with_lse else 0, dtype=torch.float32)


def check_type(q: Tensor) -> None:
    if not (_launch.is_on_gpu(q) and q.dtype in DTYPES):
        raise InputError(f"expected bfloat16, float16 or float8_e4m3fn on a GPU, not {q.dtype} on {q.device}")


def _strides(tensor: Tensor) -> list[int]:
    return [
        stride if size > 1 else 0 for size, stride in zip(tensor.shape, tensor.stride()[:3], strict=False)
    ]


def is_loadable(tensor: Tensor) -> bool:
    strides = _strides(tensor)
    in_bytes = [tensor.data_ptr(), *(stride * tensor.element_size() for stride in strides)]
    # Three zeros would stand for a dense tensor.
    is_told_apart = any(strides) or tensor.numel() <= tensor.shape[3]
    return tensor.stride(3) == 1 and is_told_apart and all(each % 16 == 0 for each in in_bytes)


def _problem(
    x: dict[str, int], given: dict[str, Tensor], q: Tensor, k: Tensor, call: Call
) -> dict[str, object]:
    is_ragged = [f"{side}_lengths" in given or f"{side}_starts" in given for side in ("q", "kv")]
    seq_kv = max(1, call.seq_kv)
    return {
        "kernel": "attention",
        **x,
        "seq_kv": seq_kv,
        # Only the device knows the lengths, so the solver takes them to spread widely.
        "min_seq": -(-x["seq"] // 4) if is_ragged[0] else x["seq"],
        "min_seq_kv": -(-seq_kv // 4) if is_ragged[1] else seq_kv,
        "lengths": "padded" if any(is_ragged) else "fixed",
        "head_dim": q.shape[3],
        "dtype": DTYPES[q.dtype],
        "causal": call.mask != "none",
        "causal_align": "top_left" if call.mask == "top_left" else "bottom_right",
        "lse": call.with_lse,
        "window": min(call.window, 1 << 30),
        "page_size": k.shape[2] if "block_table" in given else 0,
    }


def _plan(
    tensors: tuple[Tensor, ...],
    arrays: list[Tensor | None],
    call: Call,
    green_sms: int,
    solved_as: tuple[int, int] | None = None,
) -> Plan:
    q, k, _, _ = tensors
    check_type(q)
    given = {name: array for name, array in zip(ARRAYS, arrays, strict=True) if array is not None}
    batch = len(given["q_starts"]) - 1 if "q_starts" in given else q.shape[0]
    sizes = {
        "batch": batch,
        "heads": q.shape[1],
        "kv_heads": k.shape[1],
        "seq": call.seq,
        "seq_kv": call.seq_kv,
    }
    fixed: dict[str, Value] = {
        f"{name}_strides": _strides(each) for name, each in zip("qkvo", tensors, strict=True)
    }
    fixed |= {"scale": call.scale, **sizes}
    fixed["q_tokens"] = q.shape[2] if "q_starts" in given else 0
    fixed["kv_tokens"] = k.shape[2] if "kv_starts" in given else 0
    if "block_table" in given:
        fixed["block_table_stride"], fixed["pages"] = given["block_table"].shape[1], k.shape[0]
    if solved_as is not None:
        sizes["batch"], sizes["seq"] = solved_as
    # Rounding a small size up would change how the work fills the GPU.
    varying = [name for name in ("batch", "seq", "seq_kv") if sizes[name] > 8]
    request: dict[str, object] = {
        "problem": _problem(sizes, given, q, k, call),
        "config": json.loads(call.config),
        "varying": varying,
    }
    return Plan.of(
        kernel_for(request, q, green_sms), "attention", fixed, (*"qkvo", "workspace", "lse", *ARRAYS)
    )


def is_built_in(q: Tensor, k: Tensor, v: Tensor, arrays: list[Tensor | None], call: Call) -> bool:
    return (
        not (call.softcap or (call.window and (q.element_size() == 1 or arrays[_TABLE] is not None)))
        and call.sinks is call.alibi_slopes is call.kv_mask is None
        and q.dtype == k.dtype
        and q.shape[3] == v.shape[3] in HEAD_SIZES
        and (arrays[_TABLE] is None or k.shape[2] % 8 == 0)
    )


def run_built_in(
    q: Tensor, k: Tensor, v: Tensor, arrays: list[Tensor | None], call: Call
) -> tuple[Tensor, Tensor]:
    o, lse = outputs_like(q, call.with_lse, v.shape[3])
    if o.numel() == 0 or call.seq == 0:
        return o, lse
    if k.numel() == 0:
        return o.zero_(), lse.fill_(-torch.inf)
    launch_built_in(q, k, v, arrays, call, (o, lse))
    return o, lse


def launch_built_in(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    arrays: list[Tensor | None],
    call: Call,
    outputs: tuple[Tensor, Tensor],
    solved_as: tuple[int, int] | None = None,
) -> None:
    """`solved_as` is a batch and its most queries, which the solver sees instead of the call's."""
    o, lse = outputs
    q, k, v = (
        each if is_loadable(each) else each.clone(memory_format=torch.contiguous_format) for each in (q, k, v)
    )
    arrays = [None if array is None else array.contiguous() for array in arrays]
    device = q.get_device()
    stream, green_sms = _streams.place_of(q)
    key = (
        *((each.shape, each.stride()) for each in (q, k, v, o)),
        *(None if array is None else array.shape for array in arrays),
        q.dtype, device, green_sms, call, solved_as,
    )  # fmt: skip
    addresses = [
        0 if each is None else _cuda.address_of(name, each) for name, each in zip(ARRAYS, arrays, strict=True)
    ]
    plan = remembered(key, lambda: _plan((q, k, v, o), arrays, call, green_sms, solved_as))
    tensors = (q.data_ptr(), k.data_ptr(), v.data_ptr(), o.data_ptr())
    plan.launch(tensors, (lse.data_ptr() if call.with_lse else 0, *addresses), device, stream)
