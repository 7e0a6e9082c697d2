"""Attention's gradients, for tensors whose indices are (outer, head, token, column)."""

from typing import Any

import torch
from torch import Tensor

from wsmodel._programs import attention_backward as programs
from wsmodel.torch._attention_launch import ARRAYS, Call, outputs_like

HEAD_SIZES = (64, 128)
#: With fewer, the longest programs outlast the rest.
_ENOUGH_PROGRAMS = 3 * 132


def gradients_like(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    return tuple(outputs_like(each, with_lse=False)[0] for each in (q, k, v))


def _strided(tensor: Tensor, starts: Tensor | None) -> programs.Strided:
    if tensor.dim() == 4 and tensor.stride(3) != 1:
        tensor = tensor.contiguous()
    return tensor, tensor.stride(0) if starts is None else 0, tensor.stride(1), tensor.stride(2)


def _sums_for(q: Tensor, batch: int, call: Call, q_starts: Tensor | None) -> programs.Strided:
    """The blocks of dQ's sums. A packed sequence starts one block late for each sequence before it."""
    _, heads, tokens, columns = q.shape
    height = programs.queries_in_block(columns)
    size = height * columns
    if q_starts is None:
        return _strided(q.new_empty((batch, heads, -(-call.seq // height), size), dtype=torch.float32), None)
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
    given = {
        name: array.contiguous() for name, array in zip(ARRAYS, arrays, strict=True) if array is not None
    }
    gradients = gradients_like(q, k, v)
    is_empty = 0 in (q.numel(), k.numel(), call.seq, call.seq_kv)
    # No program writes what lies beyond a length.
    has_gaps = bool(given) or call.seq_kv < k.shape[2]
    if has_gaps or is_empty:
        for each in gradients:
            each.zero_()
    if is_empty:
        return gradients

    q_starts, kv_starts = given.get("q_starts"), given.get("kv_starts")
    batch, heads, columns = q.shape[0] if q_starts is None else len(q_starts) - 1, q.shape[1], q.shape[3]
    queries, keys = (
        (q_starts, given.get("q_lengths"), call.seq),
        (kv_starts, given.get("kv_lengths"), call.seq_kv),
    )
    base, delta = (_strided(torch.empty_like(lse), q_starts) for _ in range(2))
    dq, own_q, own_o, own_do, own_lse = (_strided(each, q_starts) for each in (gradients[0], q, o, do, lse))
    group, key_blocks = heads // k.shape[1], -(-call.seq_kv // programs.KEYS)
    enough = _ENOUGH_PROGRAMS / (key_blocks * k.shape[1] * batch)
    parts = next((each for each in range(1, group) if group % each == 0 and each >= enough), group)
    make = k.new_zeros if has_gaps else k.new_empty
    of_parts = [
        each if parts == 1 else make((len(k), k.shape[1] * parts, *k.shape[2:])) for each in gradients[1:]
    ]
    dk, dv, own_k, own_v = (_strided(each, kv_starts) for each in (*of_parts, k, v))
    sums = None if torch.are_deterministic_algorithms_enabled() else _sums_for(q, batch, call, q_starts)
    scale = call.scale or columns**-0.5
    inputs = own_q, own_k, own_v, own_do, base, delta
    rest: tuple[Any, ...] = queries, keys, scale, group, call.mask, columns

    blocks = (-(-call.seq // programs.queries_in_block(columns)), heads, batch)
    own_dlse = None if dlse is None else _strided(dlse, q_starts)
    programs.prepare[blocks](own_o, own_do, own_lse, own_dlse, base, delta, sums, queries, columns)
    programs.by_keys[key_blocks, k.shape[1] * parts, batch](*inputs, dk, dv, sums, *rest, parts)
    for whole, own in zip(gradients[1:], of_parts, strict=True):
        if parts > 1:
            torch.sum(own.unflatten(1, (-1, parts)), 2, out=whole)
    if sums is None:
        programs.by_queries[-(-call.seq // programs.KEYS), heads, batch](*inputs, dq, *rest)
    else:
        programs.finish[blocks](sums, dq, queries, scale, columns)
    return gradients
