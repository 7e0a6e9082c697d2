"""Attention's gradients, for tensors whose indices are (outer, head, token, column)."""

import math
from typing import Any

import torch
from torch import Tensor

from wsmodel import _streams
from wsmodel._programs import attention_backward as programs
from wsmodel._programs.attention_parts import Strided
from wsmodel.torch._attention_launch import Call, outputs_like
from wsmodel.torch._attention_variants import assumed, key_mask_of, named, of_heads, sides_of, strided

#: With fewer programs for each SM, the longest outlast the rest.
_ENOUGH_WAVES = 3
#: From so many of unequal length on, the GPU deals them better than a fixed order does.
_MANY_WAVES, _DEALT = 12, {"persistent": "no", "order": "in_rows"}
#: Under a mask, programs are at different queries. L2 holds about so many elements of those for each set.
_MOST_SHARED = 2**20


def gradients_like(q: Tensor, k: Tensor, v: Tensor, call: Call) -> tuple[Tensor, ...]:
    """The last is the sinks', and is empty if there are none."""
    of_sinks = q.new_empty(0) if call.sinks is None else call.sinks.new_empty(call.sinks.shape)
    return *(outputs_like(each, False, each.shape[3])[0] for each in (q, k, v)), of_sinks


def _sums_for(q: Tensor, batch: int, call: Call, q_starts: Tensor | None, tiles: programs.Tiles) -> Strided:
    """The blocks of dQ's sums. A packed sequence starts one block late for each sequence before it."""
    _, heads, tokens, _ = q.shape
    height, size = tiles.queries, tiles.queries * tiles.width
    if q_starts is None:
        return strided(q.new_empty((batch, heads, -(-call.seq // height), size), dtype=torch.float32), None)
    sums = q.new_empty((heads, tokens // height + batch, size), dtype=torch.float32)
    return sums, size, sums.stride(0), size


def run_backward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    o: Tensor,
    lse: Tensor,
    do: Tensor,
    dlse: Tensor | None,
    arrays: list[Tensor | None],
    call: Call,
) -> tuple[Tensor, ...]:
    given = named(arrays)
    gradients = gradients_like(q, k, v, call)
    # No program writes what lies beyond a length.
    has_gaps, is_empty = bool(given) or call.seq_kv < k.shape[2], 0 in (q.numel(), call.seq)
    has_keys = 0 not in (k.numel(), call.seq_kv)
    if has_gaps or is_empty or not has_keys:
        for each in gradients:
            each.zero_()
    if is_empty:
        return gradients

    queries, keys = sides_of(given, call)
    q_starts, kv_starts = queries[0], keys[0]
    batch, heads = q.shape[0] if q_starts is None else len(q_starts) - 1, q.shape[1]
    tiles = programs.tiles_for(q.shape[3], v.shape[3])
    base, delta = (strided(torch.empty_like(lse), q_starts) for _ in range(2))
    dq, own_q, own_o, own_do, own_lse = (strided(each, q_starts) for each in (gradients[0], q, o, do, lse))
    own_dlse = None if dlse is None else strided(dlse, q_starts)
    adds_dq = tiles.can_add_dq and not torch.are_deterministic_algorithms_enabled()
    sums = _sums_for(q, batch, call, q_starts, tiles) if adds_dq else None
    sinks, slopes = of_heads(call)
    dsinks = None if sinks is None else strided(torch.zeros_like(lse), q_starts)
    blocks = (-(-call.seq // tiles.queries), heads, batch)
    programs.prepare[blocks](
        own_o, own_do, own_lse, own_dlse, base, delta, sums, sinks, dsinks, queries, tiles
    )
    if dsinks is not None:
        gradients[3].copy_(dsinks[0].sum((0, 2)))
    if not has_keys:
        return gradients

    group, key_blocks = heads // k.shape[1], -(-call.seq_kv // tiles.keys)
    sms = _streams.sms_for(q)
    enough = _ENOUGH_WAVES * sms / (key_blocks * k.shape[1] * batch)
    if call.mask != "none":
        enough = max(enough, group * min(call.seq, call.window or call.seq) * q.shape[3] / _MOST_SHARED)
    parts = next((each for each in range(1, group) if group % each == 0 and each >= enough), group)
    make = k.new_zeros if has_gaps else k.new_empty
    of_parts = [
        each if parts == 1 else make((len(k), k.shape[1] * parts, *each.shape[2:])) for each in gradients[1:3]
    ]
    dk, dv, own_k, own_v = (strided(each, kv_starts) for each in (*of_parts, k, v))
    scoring = call.scale or q.shape[3] ** -0.5, call.softcap or None, call.window or None, slopes
    inputs = own_q, own_k, own_v, own_do, base, delta
    rest: tuple[Any, ...] = queries, keys, key_mask_of(call), scoring, group, call.mask, tiles
    assume = assumed(queries, keys)
    grid = key_blocks, k.shape[1] * parts, batch
    is_dealt = call.mask != "none" and not call.window and math.prod(grid) >= _MANY_WAVES * sms
    programs.by_keys[grid](
        *inputs, dk, dv, sums, *rest, parts, assume=assume, config=_DEALT if is_dealt else {}
    )
    for whole, own in zip(gradients[1:3], of_parts, strict=True):
        if parts > 1:
            torch.sum(own.unflatten(1, (-1, parts)), 2, out=whole)
    if sums is None:
        programs.by_queries[-(-call.seq // programs.QUERIES), heads, batch](*inputs, dq, *rest, assume=assume)
    else:
        programs.finish[blocks](sums, dq, queries, scoring[0], tiles)
    return gradients
