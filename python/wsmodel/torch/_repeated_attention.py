"""`attention`, whose usual calls share a plan while their keys grow."""

import math
from typing import Any

import torch
from torch import Tensor

from wsmodel import _streams
from wsmodel.torch import _attention, _attention_launch, _launch, _plans
from wsmodel.torch._attention_launch import ARRAYS, Call
from wsmodel.torch._out import check_out, copied
from wsmodel.torch._routing import is_unwatched
from wsmodel.torch._tensors import allow_tensors, require_tensors

_CHANGING = ("seq_kv", *"qkvo", "k_strides", "v_strides", "workspace")
#: Lengths that agree in so many leading bits share a plan. The kernels' own classes are no narrower.
_LEADING_BITS = 4


def _is_usual(q: Tensor, k: Tensor, v: Tensor, call: Call, enable_gqa: bool) -> bool:
    """Whether the built-in kernel takes the tensors as they lie. K and V have one shape, of 4 dimensions."""
    return (
        q.dim() == 4
        and q.numel() > 0
        and (q.shape[0], q.shape[3]) == (k.shape[0], k.shape[3])
        and (q.shape[1] == k.shape[1] or (enable_gqa and k.shape[1] > 0 and q.shape[1] % k.shape[1] == 0))
        and all(
            _launch.is_served(each) and (each.dtype, each.device) == (q.dtype, q.device) for each in (k, v)
        )
        and _attention_launch.is_built_in(q, k, v, [None] * len(ARRAYS), call)
        and all(map(_attention_launch.is_loadable, (q, k, v)))
    )


def _plan(q: Tensor, k: Tensor, v: Tensor, call: Call, green_sms: int) -> tuple[_plans.Plan, tuple[int, ...]]:
    """With the strides of the output."""
    o, _ = _attention_launch.outputs_like(q, False, q.shape[3])
    kernel = _attention_launch._plan((q, k, v, o), [None] * len(ARRAYS), call, green_sms).kernel
    fixed: dict[str, Any] = dict(zip(("batch", "heads", "seq"), q.shape, strict=False))
    fixed |= {"kv_heads": k.shape[1], "seq_kv": call.seq_kv, "scale": call.scale}
    fixed |= {"q_strides": _attention_launch._strides(q), "o_strides": _attention_launch._strides(o)}
    return _plans.Plan.of(kernel, "attention", fixed, _CHANGING), o.stride()


def _plain(q: Tensor, k: Tensor, v: Tensor, is_causal: bool, scale: float | None, enable_gqa: bool) -> Tensor:
    of_q, of_k, k_strides, v_strides = q.shape, k.shape, k.stride(), v.stride()
    strides = k_strides[:3] + v_strides[:3]
    # The kernel takes any strides that are multiples of 16 B, so the key needs none.
    if len(of_k) != 4 or of_k != v.shape or not (of_k[2] and all(strides)) or math.gcd(*strides) % 8:
        return _attention.attention(q, k, v, None, 0.0, is_causal, scale, enable_gqa)
    addresses, device = (q.data_ptr(), k.data_ptr(), v.data_ptr()), q.get_device()
    stream, green_sms = _streams.place_of(q)
    step = 1 << max(0, (of_k[2] - 1).bit_length() - _LEADING_BITS)
    most_keys = -(-of_k[2] // step) * step
    key = (
        of_q, q.stride(), of_k[0], of_k[1], most_keys, of_k[3], k_strides[3], v_strides[3],
        q.dtype, k.dtype, v.dtype, device, k.get_device(), v.get_device(), math.gcd(16, *addresses),
        is_causal, scale, enable_gqa, green_sms,
    )  # fmt: skip
    known = _plans.known.get(key)
    if known is None:
        mask = "top_left" if is_causal else "none"
        call = Call(math.prod(of_q[2:3]), most_keys, mask, _attention.checked_scale(scale), False, "{}")
        if not _is_usual(q, k, v, call, enable_gqa):
            return _attention.attention(q, k, v, None, 0.0, is_causal, scale, enable_gqa)
        known = _plans.remembered(key, lambda: _plan(q, k, v, call, green_sms))
    o = q.new_empty_strided(of_q, known[1])
    known[0].launch((of_k[2], *addresses, o.data_ptr(), *strides), (), device, stream)
    return o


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
    out: Tensor | None = None,
) -> Tensor:
    if out is not None:
        require_tensors(query=query, key=key, value=value)
        allow_tensors(sinks=sinks)
        check_out(out, query, key, value, sinks)
    if (
        attn_mask is None and window is None and softcap is None and sinks is None and alibi_slopes is None
        and not dropout_p and is_unwatched(query, key, value) and not torch.is_autocast_enabled()
    ):  # fmt: skip
        o = _plain(query, key, value, is_causal, scale, enable_gqa)
    else:
        o = _attention.attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa,
            window=window, softcap=softcap, sinks=sinks, alibi_slopes=alibi_slopes,
        )  # fmt: skip
    return o if out is None else copied(o, out)


attention.__doc__ = _attention.attention.__doc__
