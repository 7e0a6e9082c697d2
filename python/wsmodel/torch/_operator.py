"""The operator wsmodel::gemm, for autograd, `torch.compile` and all else that watches the dispatcher."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from wsmodel._errors import MissingResourceError
from wsmodel.torch._launch import output_shape, run

if not hasattr(torch.library, "register_fake"):
    raise MissingResourceError(f"wsmodel.torch needs PyTorch 2.4 or later, not {torch.__version__}")


def _fake(a: Tensor, b: Tensor, bias: Tensor | None, tokens_in_k: bool) -> Tensor:
    return a.new_empty(output_shape(a, b, bias))


def _save(ctx: Any, inputs: tuple[Tensor, Tensor, Tensor | None, bool], output: Tensor) -> None:
    a, b, _, _ = inputs
    ctx.save_for_backward(a if ctx.needs_input_grad[1] else None, b if ctx.needs_input_grad[0] else None)
    ctx.is_batch = b.dim() == 3


def _rows(tensor: Tensor) -> Tensor:
    return tensor.flatten(0, -2) if tensor.dim() > 1 else tensor.unsqueeze(0)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None, Tensor | None, None]:
    a, b = ctx.saved_tensors
    grad_a = grad_b = None
    if b is not None:
        grad_a = gemm(grad, b.mT, None, False)
    if a is not None:
        grad_b = (
            gemm(grad.mT, a.mT, None, True) if ctx.is_batch else gemm(_rows(grad).mT, _rows(a).mT, None, True)
        )
    return grad_a, grad_b, _rows(grad).sum(0) if ctx.needs_input_grad[2] else None, None


# `torch.library.custom_op` would import the compiler, which takes seconds.
library = torch.library.Library("wsmodel", "DEF")
library.define(
    "gemm(Tensor a, Tensor b, Tensor? bias, bool tokens_in_k) -> Tensor", tags=(torch.Tag.pt2_compliant_tag,)
)
library.impl("gemm", run, "CompositeExplicitAutograd")
torch.library.register_fake("wsmodel::gemm", _fake, lib=library)
torch.library.register_autograd("wsmodel::gemm", _backward, setup_context=_save, lib=library)
gemm: Callable[[Tensor, Tensor, Tensor | None, bool], Tensor] = torch.ops.wsmodel.gemm.default
