"""Attention's forward pass as a program, for the calls that the built-in family does not serve."""

import functools
import json
from typing import Any

import torch
from torch import Tensor

from wsmodel import _streams
from wsmodel._errors import InputError
from wsmodel._programs import attention_forward as programs
from wsmodel._programs.attention_parts import KeyMask, Side, Strided
from wsmodel.torch._attention_launch import ARRAYS, Call, check_type, outputs_like

_MOST_PARTS = 64
_MOST_PACKED_TOKENS, _MOST_UNSPLIT_TRIPS = 64, 6
_SCALES = "scale_q", "scale_k", "scale_v"


def strided(tensor: Tensor, starts: Tensor | None) -> Strided:
    strides = tensor.stride()
    if len(strides) == 4 and strides[3] != 1:
        strides = (tensor := tensor.contiguous()).stride()
    return tensor, strides[0] if starts is None else 0, strides[1], strides[2]


def named(arrays: list[Tensor | None]) -> dict[str, Tensor]:
    return {name: array.contiguous() for name, array in zip(ARRAYS, arrays, strict=True) if array is not None}


def of_heads(call: Call) -> tuple[Tensor | None, Tensor | None]:
    sinks, slopes = call.sinks, call.alibi_slopes
    return None if sinks is None else sinks.contiguous(), None if slopes is None else slopes.contiguous()


def key_mask_of(call: Call) -> KeyMask:
    return None if call.kv_mask is None else (call.kv_mask.contiguous(), call.kv_mask.shape[1])


def sides_of(given: dict[str, Tensor], call: Call) -> tuple[Side, Side]:
    return (
        (given.get("q_starts"), given.get("q_lengths"), call.seq),
        (given.get("kv_starts"), given.get("kv_lengths"), call.seq_kv),
    )


def assumed(queries: Side, keys: Side) -> dict[str, Any]:
    """Only the device knows the lengths, so the solver takes each sequence to be the longest."""
    found: dict[str, Any] = {}
    for name, (starts, lengths, most) in (("queries", queries), ("keys", keys)):
        if starts is not None:
            found[f"{name}0"] = range(0, starts.numel() * most, most)
        if lengths is not None:
            found[f"{name}1"] = most
    return found


@functools.lru_cache(maxsize=4096)
def parts_for(blocks: int, trips: int, at_once: int) -> int:
    """The fewest trips of 64 keys in a row. A part's start and end take about as long as four."""
    return min(
        range(1, _MOST_PARTS + 1), key=lambda parts: -(-blocks * parts // at_once) * (-(-trips // parts) + 4)
    )


def _check_arrays(given: dict[str, Tensor], k: Tensor) -> None:
    for name in _SCALES:
        if name in given and k.element_size() != 1:
            raise InputError(f"{name}: scales go with FP8 keys and values, and these are {k.dtype}")
    if "block_table" in given and "kv_starts" in given:
        raise InputError("kv_starts: pages have a block_table and kv_lengths, and no starts")


def run_program(
    q: Tensor, k: Tensor, v: Tensor, arrays: list[Tensor | None], call: Call
) -> tuple[Tensor, Tensor]:
    (outer, heads, tokens, columns), (_, kv_heads, page, value_columns) = q.shape, v.shape
    o, lse = outputs_like(q, call.with_lse, value_columns)
    sinks, slopes = of_heads(call)
    if o.numel() == 0 or call.seq == 0:
        return o, lse
    if k.numel() == 0 or call.seq_kv == 0:
        if call.with_lse and sinks is not None:
            return o.zero_(), lse.copy_(sinks[:, None])
        return o.zero_(), lse.fill_(-torch.inf)
    check_type(q)
    given = named(arrays)
    _check_arrays(given, k)

    queries, keys = sides_of(given, call)
    q_starts, table, is_fp8 = queries[0], given.get("block_table"), k.element_size() == 1
    batch, group = outer if q_starts is None else q_starts.numel() - 1, heads // kv_heads
    packed, page = group if call.seq <= _MOST_PACKED_TOKENS else 1, 0 if table is None else page
    height, width = programs.tiles_for(call.seq * packed, columns, value_columns, page, call.window, is_fp8)
    blocks, sets = -(-call.seq * packed // height), heads // packed
    trips = -(-min(call.seq_kv, (call.window or call.seq_kv) + height // packed - 1) // 64)
    sms = _streams.sms_for(q)
    # The parts' sums take memory for every row, and a second launch takes as long as a few trips.
    has_room = call.seq * packed <= 64 or blocks * sets * batch < sms
    may_split = has_room and trips > _MOST_UNSPLIT_TRIPS
    parts = parts_for(blocks * sets * batch, trips, sms * (1 + is_fp8)) if may_split else 1
    # A kernel keeps the config of its first call, and one wave says little about what many need.
    config = {"persistent": "no"} if blocks * parts * sets * batch <= sms else {}

    outputs = of_parts = strided(o, q_starts), strided(lse, q_starts) if call.with_lse else None
    if parts > 1:
        sums = o.new_empty((outer, heads, tokens, parts * value_columns), dtype=torch.float32)
        of_parts = (
            strided(sums, q_starts),
            strided(sums.new_empty((outer, heads, tokens, parts * 2)), q_starts),
        )
    scales = (call.scale or columns**-0.5, call.softcap or None, *map(given.get, _SCALES))
    programs.attend[blocks * parts, sets, batch](
        strided(q if q.dtype == o.dtype else q.to(o.dtype), q_starts),
        strided(k, keys[0]),
        strided(v, keys[0]),
        *of_parts,
        parts if parts > 1 else None,
        queries,
        keys,
        None if table is None else (table, table.shape[1]),
        key_mask_of(call),
        call.window or None,
        sinks,
        slopes,
        scales,
        *(group, packed, call.mask, columns, value_columns, page, height, width),
        config=config if call.config == "{}" else json.loads(call.config),
        assume=assumed(queries, keys),
    )
    if parts > 1:
        programs.combine[call.seq, heads, batch](
            *of_parts,
            *outputs,
            parts,
            queries,
            sinks,
            scales,
            value_columns,
            16 if parts <= 16 else _MOST_PARTS,
        )
    return o, lse
