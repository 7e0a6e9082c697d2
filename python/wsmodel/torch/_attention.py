"""Attention's two front ends."""

import json
import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from wsmodel._errors import InputError
from wsmodel.torch._attention_launch import ARRAYS, Call
from wsmodel.torch._attention_operator import operator, refuse_untrainable, run
from wsmodel.torch._routing import autocast, autocast_narrow, is_unwatched, is_wide
from wsmodel.torch._tensors import allow_tensors, require_tensors

_OF_HEADS = torch.float32, torch.bfloat16, torch.float16


def _is_head_size(columns: int) -> bool:
    return 0 < columns <= 256 and columns % 8 == 0


def _attend(
    q: Tensor, k: Tensor, v: Tensor, arrays: list[Tensor | None], call: Call
) -> tuple[Tensor, Tensor]:
    has_fp8_cache = k.dtype == v.dtype == torch.float8_e4m3fn and q.element_size() == 2
    for other in (k, v):
        if other.device != q.device or not (other.dtype == q.dtype or has_fp8_cache):
            raise InputError(
                f"one tensor is {q.dtype} on {q.device}, and another {other.dtype} on {other.device}"
            )
    if k.shape[3] != q.shape[3] or not (_is_head_size(k.shape[3]) and _is_head_size(v.shape[3])):
        raise InputError(
            f"head_dim: query, key and value have {q.shape[3]}, {k.shape[3]} and {v.shape[3]} columns; "
            "each must have a multiple of 8 up to 256, and the first two the same"
        )
    if k.shape[:3] != v.shape[:3]:
        raise InputError("key and value must have as many heads and tokens as each other")
    if k.shape[1] == 0 or q.shape[1] % k.shape[1] != 0:
        raise InputError(f"the key's {k.shape[1]} heads do not divide the query's {q.shape[1]}")
    for name, each in (("sinks", call.sinks), ("alibi_slopes", call.alibi_slopes)):
        if each is not None and not (
            each.shape == q.shape[1:2] and each.dtype in _OF_HEADS and each.device == q.device
        ):
            raise InputError(
                f"{name}: expected a float of 16 or 32 bits for each of {q.shape[1]} heads on {q.device}, "
                f"not {each.dtype} of the shape {tuple(each.shape)} on {each.device}"
            )
    if is_unwatched(q, k, v, *arrays, call.sinks, call.alibi_slopes, call.kv_mask):
        return run(q, k, v, arrays, call)
    refuse_untrainable(q, k, v, arrays, call)
    return operator(q, k, v, arrays, *call)  # type: ignore[no-any-return]


def checked_scale(scale: float | None, name: str = "scale") -> float:
    if scale is not None and not 1e-30 < scale < 1e30:
        raise InputError(f"{name}: expected a positive number, not {scale}")
    return float(scale or 0)


def _checked_window(window: int | None, is_causal: bool) -> int:
    if window is None:
        return 0
    if isinstance(window, bool) or not isinstance(window, (int, torch.SymInt)) or window < 1:
        raise InputError(f"window: expected a positive whole number of keys, not {window!r}")
    if not is_causal:
        raise InputError("window: it ends at each query's own position, and so needs the causal mask")
    return window


def _autocast(*tensors: Tensor, may_widen: bool) -> list[Tensor]:
    """An FP8 cache stays as it is."""
    dtype = torch.get_autocast_dtype("cuda")
    return [
        each if each.element_size() == 1 else autocast(each, dtype) if may_widen else autocast_narrow(each)[0]
        for each in tensors
    ]


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    window: int | None = None,
    softcap: float | None = None,
    sinks: Tensor | None = None,
    alibi_slopes: Tensor | None = None,
) -> Tensor:
    """As `torch.nn.functional.scaled_dot_product_attention`, on a Hopper GPU.

    A query sees the `window` keys that end at its own position. A logit x becomes softcap · tanh(x /
    softcap), and then loses its head's ALiBi slope times the key's distance. A sink is one more logit.
    """
    require_tensors(query=query, key=key, value=value)
    allow_tensors(sinks=sinks, alibi_slopes=alibi_slopes)
    if attn_mask is not None:
        raise InputError("attn_mask: the only mask is is_causal; ragged_attention takes lengths")
    if dropout_p != 0:
        raise InputError(f"dropout_p: expected 0, not {dropout_p}")
    variants = _checked_window(window, is_causal), checked_scale(softcap, "softcap"), sinks, alibi_slopes
    if torch.is_autocast_enabled() and query.element_size() > 1:
        is_plain = window is None and softcap is None and sinks is None and alibi_slopes is None
        query, key, value = _autocast(query, key, value, may_widen=is_plain)
        if is_plain and is_wide(query, key, value):
            # PyTorch 2.4 has no such argument.
            grouped: dict[str, Any] = {"enable_gqa": True} if enable_gqa else {}
            return scaled_dot_product_attention(
                query, key, value, is_causal=is_causal, scale=scale, **grouped
            )
    rank = max(query.dim(), key.dim(), value.dim())
    if min(query.dim(), key.dim(), value.dim()) < 2:
        raise InputError("query, key and value each need a dimension of tokens and one of columns")
    q, k, v = (
        each if each.dim() == rank == 4 else each[(None,) * (max(rank, 4) - each.dim())]
        for each in (query, key, value)
    )
    heads = max(q.shape[-3], k.shape[-3], v.shape[-3])
    kv_heads = max(k.shape[-3], v.shape[-3])
    if not enable_gqa and kv_heads not in (1, heads):
        raise InputError(f"enable_gqa: it is off, and the query has {heads} heads and the key {kv_heads}")
    batch = q.shape[:-3]
    if rank > 4 or not (k.shape[:-2] == v.shape[:-2] and k.shape[:-3] == batch and q.shape[-3] == heads):
        try:
            batch = torch.broadcast_tensors(*(each[..., :0, :0, :0] for each in (q, k, v)))[0].shape[:-3]
            q, k, v = (
                each.expand(*batch, count, -1, -1).reshape(math.prod(batch), count, *each.shape[-2:])
                for each, count in ((q, heads), (k, kv_heads), (v, kv_heads))
            )
        except RuntimeError as error:
            shapes = ", ".join(str(tuple(each.shape)) for each in (query, key, value))
            raise InputError(f"query, key and value do not go together: {shapes}") from error
    mask = "top_left" if is_causal else "none"
    call = Call(q.shape[2], k.shape[2], mask, checked_scale(scale), False, "{}", *variants)
    o = _attend(q, k, v, [None] * len(ARRAYS), call)[0]
    return o if rank == 4 else o.view((*batch, *o.shape[1:])[-rank:])


def check_array(name: str, array: Tensor, batch: int, like: Tensor) -> None:
    is_scale = name.startswith("scale")
    dtype = torch.float32 if is_scale else torch.int32
    if (array.dtype, array.device) != (dtype, like.device):
        raise InputError(f"{name}: expected {dtype} on {like.device}, not {array.dtype} on {array.device}")
    rows = batch + int(name.endswith("starts"))
    if is_scale and array.numel() != 1:
        raise InputError(f"{name}: expected one value, not {array.numel()}")
    if not is_scale and (array.dim() != 1 + (name == "block_table") or array.shape[0] != rows):
        raise InputError(f"{name}: the shape {tuple(array.shape)} does not suit {batch} sequences")


def _check_kv_mask(mask: Tensor, batch: int, keys: int, like: Tensor) -> None:
    if (mask.dtype, mask.device) != (torch.bool, like.device):
        raise InputError(f"kv_mask: expected torch.bool on {like.device}, not {mask.dtype} on {mask.device}")
    if mask.dim() != 2 or mask.shape[0] != batch or mask.shape[1] < keys:
        raise InputError(
            f"kv_mask: the shape {tuple(mask.shape)} does not suit {batch} sequences of up to {keys} keys"
        )


def ragged_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    causal: bool = False,
    scale: float | None = None,
    q_lengths: Tensor | None = None,
    kv_lengths: Tensor | None = None,
    q_starts: Tensor | None = None,
    kv_starts: Tensor | None = None,
    kv_mask: Tensor | None = None,
    max_seq: int | None = None,
    max_seq_kv: int | None = None,
    block_table: Tensor | None = None,
    scale_q: Tensor | None = None,
    scale_k: Tensor | None = None,
    scale_v: Tensor | None = None,
    window: int | None = None,
    softcap: float | None = None,
    sinks: Tensor | None = None,
    alibi_slopes: Tensor | None = None,
    config: Mapping[str, object] | None = None,
) -> tuple[Tensor, Tensor]:
    """O and the log-sum-exp of sequences whose lengths are on the device. `causal` aligns bottom-right.

    Tensors are (batch, heads, tokens, columns); with their `starts`, (tokens, heads, columns); and with a
    `block_table`, key and value are (pages, heads, page_size, columns). Rows beyond a length are not written.
    `window`, `softcap`, `sinks` and `alibi_slopes` are as in `attention`. The log-sum-exp includes the sink.
    `kv_mask` is (batch, keys) of bool. No query sees a key where it is False, but it keeps its position.
    """
    arrays = [q_lengths, kv_lengths, q_starts, kv_starts, block_table, scale_q, scale_k, scale_v]
    require_tensors(query=query, key=key, value=value)
    allow_tensors(
        **dict(zip(ARRAYS, arrays, strict=True)), kv_mask=kv_mask, sinks=sinks, alibi_slopes=alibi_slopes
    )
    for name, tensor, starts in (
        ("query", query, q_starts),
        ("key", key, kv_starts),
        ("value", value, kv_starts),
    ):
        if tensor.dim() != (4 if starts is None else 3):
            raise InputError(
                f"{name}: expected 3 dimensions with its starts and 4 without, not {tensor.dim()}"
            )
    q, k, v = (each if each.dim() == 4 else each.transpose(0, 1)[None] for each in (query, key, value))
    if torch.is_autocast_enabled() and q.element_size() > 1:
        q, k, v = _autocast(q, k, v, may_widen=False)
    batch = q.shape[0] if q_starts is None else max(0, q_starts.numel() - 1)
    for name, array in zip(ARRAYS, arrays, strict=True):
        if array is not None:
            check_array(name, array, batch, q)
    if block_table is None and kv_starts is None and k.shape[0] != batch:
        raise InputError(f"the query has {batch} sequences, and the key {k.shape[0]}")
    room = q.shape[2], k.shape[2] * (1 if block_table is None else block_table.shape[1])
    seq, seq_kv = (
        most if given is None else min(given, most)
        for given, most in zip((max_seq, max_seq_kv), room, strict=True)
    )
    if q_starts is None:
        # The log-sum-exp's rows are as long as the query's.
        seq = room[0]
    if min(seq, seq_kv) < 0:
        raise InputError("max_seq and max_seq_kv cannot be negative")
    if kv_mask is not None:
        _check_kv_mask(kv_mask, batch, seq_kv, q)
    pins = json.dumps(dict(config)) if config else "{}"
    variants = _checked_window(window, causal), checked_scale(softcap, "softcap"), sinks, alibi_slopes
    call = Call(
        seq,
        seq_kv,
        "bottom_right" if causal else "none",
        checked_scale(scale),
        True,
        pins,
        *variants,
        kv_mask,
    )
    o, lse = _attend(q, k, v, arrays, call)
    return (o, lse) if q_starts is None else (o[0].transpose(0, 1), lse[0])
