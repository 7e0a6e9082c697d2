"""The operator wsmodel::gemm, with its derivatives and its rule for vmap."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from wsmodel.torch._launch import output_shape, run
from wsmodel.torch._operator import (
    Modes,
    applying,
    define,
    has_tangent,
    library,
    needs_gradients,
    one_level_down,
)
from wsmodel.torch._routing import is_unwatched


def _fake(a: Tensor, b: Tensor, bias: Tensor | None, tokens_in_k: bool) -> Tensor:
    return a.new_empty(output_shape(a, b, bias))


gemm: Callable[[Tensor, Tensor, Tensor | None, bool], Tensor] = define(
    "gemm", "(Tensor a, Tensor b, Tensor? bias, bool tokens_in_k) -> Tensor", run, _fake
)


def _rows(tensor: Tensor) -> Tensor:
    return tensor.flatten(0, -2) if tensor.dim() > 1 else tensor.unsqueeze(0)


class _Gemm(torch.autograd.function._SingleLevelFunction):
    @staticmethod
    def forward(
        ctx: Any, a: Tensor, b: Tensor, bias: Tensor | None, tokens_in_k: bool, modes: Modes | None
    ) -> Tensor:
        ctx.save_for_backward(a if ctx.needs_input_grad[1] else None, b if ctx.needs_input_grad[0] else None)
        ctx.set_materialize_grads(False)
        ctx.is_batch, ctx.tokens_in_k = b.dim() == 3, tokens_in_k
        if modes is None:
            return run(a, b, bias, tokens_in_k)
        ctx.save_for_forward(a, b)
        with one_level_down(modes):
            return gemm(a, b, bias, tokens_in_k)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, ...]:
        if grad is None:
            return (None,) * 5
        a, b = ctx.saved_tensors
        grad_a = grad_b = None
        if b is not None:
            grad_a = product(grad, b.mT, None, False)
        if a is not None:
            grad_b = (
                product(grad.mT, a.mT, None, True)
                if ctx.is_batch
                else product(_rows(grad).mT, _rows(a).mT, None, True)
            )
        return grad_a, grad_b, _rows(grad).sum(0) if ctx.needs_input_grad[2] else None, None, None

    @staticmethod
    def jvp(
        ctx: Any, of_a: Tensor | None, of_b: Tensor | None, of_bias: Tensor | None, *_others: None
    ) -> Tensor:
        with forward_ad._set_fwd_grad_enabled(True):
            a, b = (forward_ad.unpack_dual(each, level=0).primal for each in ctx.saved_tensors)
            terms = [
                gemm(left.to(a.dtype), right.to(a.dtype), None, ctx.tokens_in_k)
                for left, right in ((of_a, b), (a, of_b))
                if left is not None and right is not None
            ]
            if of_bias is not None:
                terms.append(of_bias.to(a.dtype).expand(*a.shape[:-1], -1).contiguous())
            return sum(terms[1:], terms[0])


class _Unwatched(_Gemm, torch.autograd.Function):
    """For a call that only autograd sees."""


# `Function.apply` would first look for the transforms that `is_unwatched` has ruled out.
_recorded: Callable[..., Tensor] = super(torch.autograd.Function, _Unwatched).apply
_with_derivatives: Callable[..., Tensor] = applying(_Gemm)


def product(a: Tensor, b: Tensor, bias: Tensor | None, tokens_in_k: bool) -> Tensor:
    """The operator, by the shortest way."""
    if not is_unwatched(a, b, bias, but_by_autograd=True):
        return gemm(a, b, bias, tokens_in_k)
    if torch.is_grad_enabled() and (a.requires_grad or b.requires_grad or needs_gradients(bias)):
        return _recorded(a, b, bias, tokens_in_k, None)
    return run(a, b, bias, tokens_in_k)


def _differentiate(a: Tensor, b: Tensor, bias: Tensor | None, tokens_in_k: bool) -> Tensor:
    is_plain = is_unwatched(a, b, bias) and not has_tangent(a, b, bias)
    return (run if is_plain else _with_derivatives)(a, b, bias, tokens_in_k)


def _vmap(
    info: Any, dims: tuple[int | None, ...], a: Tensor, b: Tensor, bias: Tensor | None, tokens_in_k: bool
) -> tuple[Tensor, int]:
    def leading(tensor: Tensor, dim: int | None) -> Tensor:
        return tensor.expand(info.batch_size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)

    a, shared_bias = leading(a, dims[0]), bias if dims[2] is None else None
    if dims[1] is None and b.dim() == 2:
        d = gemm(a, b, shared_bias, tokens_in_k)
    else:
        b = leading(b, dims[1])
        count, rows = math.prod(b.shape[:-2]), math.prod(a.shape[b.dim() - 2 : -1])
        d = gemm(a.reshape(count, rows, a.shape[-1]), b.flatten(0, -3), shared_bias, tokens_in_k)
        d = d.view(*a.shape[:-1], b.shape[-2])
    if bias is not None and shared_bias is None:
        d = d + leading(bias, dims[2]).unflatten(0, (info.batch_size, *[1] * (d.dim() - 2)))
    return d, 0


library.impl("gemm", _differentiate, "Autograd")
# PyTorch 2.4 has no such rules, and loops over the batch.
if hasattr(torch.library, "register_vmap"):
    torch.library.register_vmap("wsmodel::gemm", _vmap, lib=library)
# Inductor's code may come from a cache, and finds this wherever the operator is known.
torch.ops.wsmodel.gemm.launch = run  # type: ignore[attr-defined]
