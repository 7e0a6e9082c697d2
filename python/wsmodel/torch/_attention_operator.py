"""The operators wsmodel::attention and wsmodel::attention_backward, which is its derivative."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from wsmodel._errors import InputError
from wsmodel.torch._attention_backward import HEAD_SIZES, gradients_like, run_backward
from wsmodel.torch._attention_launch import ARRAYS, Call, outputs_like, run
from wsmodel.torch._operator import applying, define, one_level_down, refuse_derivatives, refuse_gradients

Argument = int | str | float | bool
Arrays = list[Tensor | None]
_CALL = "Tensor?[] arrays, SymInt seq, SymInt seq_kv, str mask, float scale, bool with_lse, str config"


def _run(q: Tensor, k: Tensor, v: Tensor, arrays: Arrays, *call: Argument) -> tuple[Tensor, Tensor]:
    return run(q, k, v, arrays, Call._make(call))


def _fake(q: Tensor, k: Tensor, v: Tensor, arrays: Arrays, *call: Argument) -> tuple[Tensor, Tensor]:
    return outputs_like(q, Call._make(call).with_lse)


def _run_backward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    o: Tensor,
    lse: Tensor,
    do: Tensor,
    dlse: Tensor | None,
    arrays: Arrays,
    *call: Argument,
) -> tuple[Tensor, ...]:
    return run_backward(q, k, v, o, lse, do, dlse, arrays, Call._make(call))


operator = define("attention", f"(Tensor q, Tensor k, Tensor v, {_CALL}) -> (Tensor, Tensor)", _run, _fake)
_backward = define(
    "attention_backward",
    f"(Tensor q, Tensor k, Tensor v, Tensor o, Tensor lse, Tensor grad, Tensor? grad_lse, {_CALL})"
    " -> (Tensor, Tensor, Tensor)",
    _run_backward,
    lambda q, k, v, *_: gradients_like(q, k, v),
)


def refuse_untrainable(q: Tensor, k: Tensor, v: Tensor, arrays: Arrays) -> None:
    for title, lacks_it in (
        (f"a head_dim of {q.shape[3]}", q.shape[3] not in HEAD_SIZES),
        (
            "FP8 or scales",
            q.element_size() == 1 or any(each is not None for each in arrays[ARRAYS.index("scale_q") :]),
        ),
        ("a block_table", arrays[ARRAYS.index("block_table")] is not None),
    ):
        if lacks_it:
            refuse_gradients(f"attention with {title}", q, k, v, *arrays)


class _Attention(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(
        ctx: Any, q: Tensor, k: Tensor, v: Tensor, arrays: Arrays, *rest: Any
    ) -> tuple[Tensor, Tensor]:
        ctx.call = Call._make(rest[:-1])
        with one_level_down(rest[-1]):
            refuse_untrainable(q, k, v, arrays)
            o, lse = operator(q, k, v, arrays, *ctx.call._replace(with_lse=True))
        ctx.save_for_backward(q, k, v, o, lse, *arrays)
        ctx.set_materialize_grads(False)
        return o, lse if ctx.call.with_lse else lse.new_empty(0)

    @staticmethod
    def backward(ctx: Any, do: Tensor | None, dlse: Tensor | None) -> tuple[Tensor | None, ...]:
        q, k, v, o, lse, *arrays = ctx.saved_tensors
        given = torch.zeros_like(o) if do is None else do, dlse if ctx.call.with_lse else None
        return *_backward(q, k, v, o, lse, *given, arrays, *ctx.call), *[None] * (len(ctx.call) + 2)


class _AttentionBackward(torch.autograd.function._SingleLevelFunction):
    """`torch.func.grad` records every backward pass, so only a second one can be refused."""

    @staticmethod
    def forward(_ctx: Any, *arguments: Any) -> Any:
        with one_level_down(arguments[-1]):
            return _backward(*arguments[:-1])

    @staticmethod
    def backward(_ctx: Any, *_gradients: Tensor) -> NoReturn:
        raise InputError("create_graph: attention has no second derivative")


refuse_derivatives(
    operator, _run, lambda q, k, v, arrays, *_: (q, k, v, *arrays), "attention", applying(_Attention)
)
refuse_derivatives(
    _backward,
    _run_backward,
    lambda *given: (*given[:7], *given[7]),
    "attention's backward pass",
    applying(_AttentionBackward),
)
