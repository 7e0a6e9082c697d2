"""MLA's decode, and the operator wsmodel::mla_decode behind it."""

import torch
from torch import Tensor

from wsmodel import _streams
from wsmodel._errors import InputError
from wsmodel._programs.mla_decode import HEADS, KEYS, LATENT, ROTARY, attend, combine
from wsmodel.torch import _launch
from wsmodel.torch._attention import check_array, checked_scale
from wsmodel.torch._attention_variants import parts_for
from wsmodel.torch._operator import define, refuse_derivatives, refuse_gradients
from wsmodel.torch._routing import autocast_narrow, is_unwatched
from wsmodel.torch._tensors import require_tensors


def _outputs(query: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return query.new_empty((*query.shape[:2], LATENT)), query.new_empty(query.shape[:2], dtype=torch.float32)


def _run(query: Tensor, cache: Tensor, table: Tensor, lengths: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    outputs = _outputs(query)
    query, cache, table, lengths = (
        each if each.stride(-1) == 1 else each.contiguous() for each in (query, cache, table, lengths)
    )
    (batch, heads, _), page_size, pages = query.shape, cache.shape[1], table.shape[1]
    blocks = -(-heads // HEADS)
    parts = parts_for(blocks * batch, -(-pages * page_size // KEYS), _streams.sms_for(query))
    of_parts = (
        outputs
        if parts == 1
        else [each.new_empty((parts, *each.shape), dtype=torch.float32) for each in outputs]
    )
    strides = query.stride()[:2], cache.stride()[:2], table.stride(0)
    attend[blocks, parts, batch](
        query, cache, table, lengths, *of_parts, heads, *strides, pages, scale, page_size
    )
    if parts > 1:
        combine[heads, batch](*of_parts, *outputs, heads, parts, 1 << (parts - 1).bit_length())
    return outputs


_operator = define(
    "mla_decode",
    "(Tensor query, Tensor cache, Tensor table, Tensor lengths, float scale) -> (Tensor, Tensor)",
    _run,
    _outputs,
)
refuse_derivatives(_operator, _run, lambda *given: given[:4], "mla_decode")


def mla_decode(
    query: Tensor, cache: Tensor, block_table: Tensor, kv_lengths: Tensor, scale: float | None = None
) -> tuple[Tensor, Tensor]:
    """O and the log-sum-exp of one new token of each sequence, under multi-head latent attention.

    `query` is (batch, heads, 576) and `cache` (pages, page_size, 576), of which 512 are the values too.
    """
    require_tensors(query=query, cache=cache, block_table=block_table, kv_lengths=kv_lengths)
    if torch.is_autocast_enabled():
        query, cache = autocast_narrow(query, cache)
    for name, tensor in (("query", query), ("cache", cache)):
        if tensor.dim() != 3 or tensor.shape[2] != LATENT + ROTARY:
            raise InputError(
                f"{name}: expected 3 dimensions, the last of {LATENT + ROTARY}, not {tuple(tensor.shape)}"
            )
        if (tensor.dtype, tensor.device) != (query.dtype, query.device) or tensor.dtype not in _launch.DTYPES:
            raise InputError(
                f"{name}: expected bfloat16 or float16 like the query, not {tensor.dtype} on {tensor.device}"
            )
    if cache.shape[1] == 0:
        raise InputError("cache: a page holds at least one token")
    check_array("block_table", block_table, query.shape[0], query)
    check_array("kv_lengths", kv_lengths, query.shape[0], query)
    given = query, cache, block_table, kv_lengths
    refuse_gradients("mla_decode", *given)
    factor = checked_scale(scale) or (LATENT + ROTARY) ** -0.5
    return (_run if is_unwatched(*given) else _operator)(*given, factor)
