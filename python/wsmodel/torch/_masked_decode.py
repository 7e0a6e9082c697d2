"""The operator wsmodel::masked_decode: one new token of each sequence, under any mask of its keys."""

import torch
from torch import Tensor

from wsmodel import _streams
from wsmodel._programs.masked_decode import HEADS, KEYS, MOST_PARTS, attend, combine
from wsmodel.torch._direct import launch
from wsmodel.torch._operator import define_for_inference

#: Two CTAs on each SM keep DRAM busy.
_CTAS_PER_SM = 2
_WIDEST = 256
#: Pairs of tiles of 64 keys by 64 columns that shared memory holds.
_RING_TILES = 10


def can_decode(q: Tensor, k: Tensor, v: Tensor) -> bool:
    return q.shape[2] == 1 and q.shape[1] <= HEADS * k.shape[1] and max(q.shape[3], v.shape[3]) <= _WIDEST


def _output(q: Tensor, _k: Tensor, v: Tensor, *_: object) -> Tensor:
    return q.new_empty((q.shape[0], 1, q.shape[1], v.shape[3]))


def _run(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    seen: Tensor,
    spans: Tensor | None,
    sinks: Tensor | None,
    scale: float,
    cap: float,
) -> Tensor:
    """`seen` is (batch, keys) of bool. `spans` is a dense (batch, 2) of int32, and bounds its true flags.

    The others' indices are (batch, head, token, column), and the result's (batch, token, head, column).
    """
    (batch, heads, _, columns), (_, kv_heads, length, v_columns) = q.shape, v.shape
    k_strides, v_strides, seen_strides = k.stride(), v.stride(), seen.stride()
    if not k_strides[3] == v_strides[3] == 1 or (seen_strides[1] != 1 and length > 1):
        k, v, seen = (each.clone(memory_format=torch.contiguous_format) for each in (k, v, seen))
        return _run(q, k, v, seen, spans, sinks, scale, cap)
    o = q.new_empty((batch, 1, heads, v_columns))
    enough = _CTAS_PER_SM * _streams.sms_for(q)
    parts = max(1, min(enough // max(1, batch * kv_heads), length // (4 * KEYS), MOST_PARTS))
    of_parts: tuple[Tensor, Tensor | None] = o, None
    if parts > 1:
        rows = batch * parts * heads
        of_parts = q.new_empty(rows * v_columns, dtype=torch.float32), q.new_empty(rows, dtype=torch.float32)
    # The first call's kernel serves every length, so its rings must be deep even if that cache is short.
    stages = min(6, _RING_TILES // -(-max(columns, v_columns) // 64))
    launch(
        attend,
        (kv_heads, parts, batch),
        (q.contiguous(), k, v, seen, spans, None if sinks is None else sinks.contiguous(), *of_parts),
        (length, seen_strides[0], *k_strides[:3], *v_strides[:3]),
        (scale,),
        (cap, heads // kv_heads, columns, v_columns),
        config={"stages": stages},
        assume=None if spans is None else {"spans": (0, length) * batch},
    )
    if parts > 1:
        launch(combine, (heads, batch, 1), (*of_parts, o), (parts,), (), (v_columns,))
    return o


masked_decode = define_for_inference(
    "masked_decode",
    "(Tensor q, Tensor k, Tensor v, Tensor seen, Tensor? spans, Tensor? sinks, float scale, float cap)"
    " -> Tensor",
    _run,
    _output,
)
