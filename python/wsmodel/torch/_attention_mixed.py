"""A packed batch whose sequences differ widely in their queries, as when decodes go with a prefill.

A kernel lays its tiles out for the longest sequence. So the device cuts the sequences into chunks of one
tile's queries, and the kernel runs those.
"""

import functools
import json
from typing import NamedTuple

from torch import Tensor

from wsmodel import _streams
from wsmodel._programs import attention_chunks as programs
from wsmodel.torch._attention_launch import (
    ARRAYS,
    Call,
    check_type,
    is_built_in,
    is_loadable,
    launch_built_in,
    outputs_like,
)
from wsmodel.torch._attention_variants import named, run_program, sides_of

_Q_STARTS, _KV_STARTS, _TABLE = map(ARRAYS.index, ("q_starts", "kv_starts", "block_table"))
#: Dealing takes about 5 µs. So do these many tiles that are empty, or one that walks these many keys.
_FEWEST_EMPTY_TILES, _FEWEST_KEYS = 1320, 512
#: With so many waves of short sequences, a decode kernel would hardly split their keys.
_UNSPLIT_WAVES = 4
#: More queries do not change the solver's pick.
_MOST_SOLVED_QUERIES = 4096


class _Chunk(NamedTuple):
    """Its tokens, its tiles, and the rows and heads of each tile."""

    tokens: int
    tiles: int
    rows: int
    packed_heads: int


@functools.cache
def _chunk_for(heads: int, kv_heads: int, rows: int) -> _Chunk:
    """Packed heads make fewer empty tiles, but more chunks, each of which copies a row of the table."""
    group = heads // kv_heads
    packed = max(each for each in range(1, 9) if group % each == 0)
    return _Chunk(rows // 64 * (64 // packed), heads // packed, rows, packed)


def _pitch_of(k: Tensor, v: Tensor) -> int | None:
    """The tokens from one padded sequence of keys to the next, if they can count as packed."""
    pitch = k.stride(0) // max(1, k.stride(2))
    is_whole = all(is_loadable(each) and each.stride(0) == pitch * each.stride(2) for each in (k, v))
    return pitch if is_whole and len(k) * pitch + k.shape[2] < 2**30 else None


def _as_packed(tensor: Tensor, pitch: int) -> Tensor:
    batch, heads, tokens, columns = tensor.shape
    return tensor.as_strided((1, heads, (batch - 1) * pitch + tokens, columns), tensor.stride())


def is_mixed(q: Tensor, k: Tensor, v: Tensor, arrays: list[Tensor | None], call: Call) -> bool:
    """Whether the call can be dealt in chunks, and is likely to gain by it."""
    starts = arrays[_Q_STARTS]
    if starts is None or call.config != "{}" or 0 in (q.numel(), k.numel(), call.seq_kv):
        return False
    (_, heads, tokens, _), batch = q.shape, len(starts) - 1
    spare = batch * call.seq - tokens
    if 2 * spare < tokens or call.seq <= _chunk_for(heads, k.shape[1], 128).tokens:
        return False
    if spare * heads < 128 * _FEWEST_EMPTY_TILES and call.seq_kv < _FEWEST_KEYS:
        return False
    # A chunk has no row of the mask, and knows its position only by the causal diagonal.
    if call.kv_mask is not None or (call.alibi_slopes is not None and call.mask == "none"):
        return False
    if arrays[_TABLE] is not None:
        return arrays[_KV_STARTS] is None
    return arrays[_KV_STARTS] is not None or _pitch_of(k, v) is not None


def _slots_for(tokens: int, batch: int, short: int, chunk: _Chunk, sms: int) -> int:
    """Enough for any lengths. A last wave that is reversed must be whole."""
    most = (tokens + min(batch, tokens // (short + 1)) * (chunk.tokens - 1)) // chunk.tokens
    wave = (most * chunk.tiles - 1) // sms
    return (wave + 1) * sms // chunk.tiles if wave % 2 else most


def _dealt(
    q: Tensor, k: Tensor, v: Tensor, given: dict[str, Tensor], call: Call, chunk: _Chunk, short: int, sms: int
) -> tuple[tuple[Tensor, Tensor, Tensor, list[Tensor | None]], list[Tensor | None]]:
    """The tensors and arrays of the chunks, and the arrays of the sequences of up to `short` queries."""
    starts, table = given["q_starts"], given.get("block_table")
    batch, pitch = len(starts) - 1, 0
    slots = _slots_for(q.shape[2], batch, short, chunk, sms)
    if table is None and "kv_starts" not in given:
        pitch = _pitch_of(k, v) or 0
        k, v = _as_packed(k, pitch), _as_packed(v, pitch)
    # Beside lengths, the last of the starts is not used.
    chunks = {
        "q_starts": starts.new_empty(slots + 1),
        "q_lengths": starts.new_empty(slots),
        "kv_starts": starts.new_empty(slots + 1) if table is None else None,
        "kv_lengths": starts.new_empty(slots),
        "block_table": None if table is None else starts.new_empty((slots, table.shape[1])),
    }
    short_lengths = starts.new_empty(batch) if short else None
    programs.deal[(slots,)](
        *sides_of(given, call),
        None if table is None else (table, table.shape[1]),
        tuple(chunks.values()),
        short_lengths,
        (batch, short, slots, chunk.tiles, sms, pitch),
        *(chunk.tokens, 0 if table is None else k.shape[2], call.mask != "none"),
        config=programs.CONFIG,
    )
    of_chunks, of_short = (
        [own.get(name, given.get(name)) for name in ARRAYS] for own in (chunks, {"q_lengths": short_lengths})
    )
    return (q, k, v, of_chunks), of_short


def run_mixed(
    q: Tensor, k: Tensor, v: Tensor, arrays: list[Tensor | None], call: Call
) -> tuple[Tensor, Tensor]:
    check_type(q)
    given, sms = named(arrays), _streams.sms_for(q)
    (_, heads, tokens, columns), kv_heads, batch = q.shape, k.shape[1], len(given["q_starts"]) - 1
    if not is_built_in(q, k, v, arrays, call):
        chunk = _chunk_for(heads, kv_heads, 128)
        return run_program(*_dealt(q, k, v, given, call, chunk, 0, sms)[0], call._replace(seq=chunk.tokens))

    # Narrow heads are bound by the softmax, and leave the registers for a third warpgroup.
    chunk = _chunk_for(heads, kv_heads, 192 if columns == 64 and q.element_size() == 2 else 128)
    # The host takes all sequences but one to be decodes.
    prefill, short = tokens - batch + 1, max(1, 64 * kv_heads // heads)
    fills = prefill // chunk.tokens * chunk.tiles >= sms
    # DRAM bounds a decode even in a tall tile, and leaves the tensor cores' time to the prefill.
    if fills and chunk.tiles == kv_heads and batch * kv_heads >= _UNSPLIT_WAVES * sms:
        short = 0
    config = {"tile_m": chunk.rows, "packed_heads": chunk.packed_heads, "cluster_m": 1, "order": "rows"}
    if fills or prefill <= short:
        config |= {"split_k": 1, "persistent": "yes"}
        prefill = min(call.seq_kv, _MOST_SOLVED_QUERIES)

    of_chunks, of_short = _dealt(q, k, v, given, call, chunk, short, sms)
    outputs = outputs_like(q, call.with_lse, columns)
    if short:
        launch_built_in(q, k, v, of_short, call._replace(seq=short), outputs, (batch, 1))
    # The model does not know that chunks share their keys, so the solver sees them as one sequence.
    call = call._replace(seq=chunk.tokens, config=json.dumps(config))
    launch_built_in(*of_chunks, call, outputs, (1, 1 << (prefill - 1).bit_length()))
    return outputs
