import math

import torch
from torch import Tensor
from torch.nn import functional

from wsmodel._errors import InputError
from wsmodel.torch._gemm_operator import product
from wsmodel.torch._launch import output_shape, run
from wsmodel.torch._out import can_write, check_out, copied
from wsmodel.torch._routing import autocast, autocast_weight, is_wide
from wsmodel.torch._tensors import allow_tensors, require_tensors


def _product(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
    if torch.is_autocast_enabled():
        dtype = torch.get_autocast_dtype("cuda")
        a, b = autocast(a, dtype), autocast_weight(b, dtype)
        bias = None if bias is None else autocast_weight(bias, dtype)
        if is_wide(a, b):
            return functional.linear(a, b, bias) if b.dim() == 2 else a @ b.mT
    return product(a, b, bias, False)


def _product_into(a: Tensor, b: Tensor, bias: Tensor | None, out: Tensor) -> Tensor:
    """As in PyTorch, autocast leaves a call with `out` alone."""
    check_out(out, a, b, bias)
    fits = (out.shape, out.dtype, out.device) == (output_shape(a, b, bias), a.dtype, a.device)
    if not (fits and can_write(out, a, b, bias)):
        return copied(product(a, b, bias, False), out)
    torch.autograd.graph.increment_version(out)
    return run(a, b, bias, False, out)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, out: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`, for bfloat16 or float16 on a Hopper GPU."""
    require_tensors(input=input, weight=weight)
    allow_tensors(bias=bias)
    if weight.dim() != 2:
        raise InputError(f"the weight has the shape {tuple(weight.shape)}, and must be a matrix")
    return _product(input, weight, bias) if out is None else _product_into(input, weight, bias, out)


def matmul(input: Tensor, other: Tensor, *, out: Tensor | None = None) -> Tensor:
    """As `torch.matmul`, for bfloat16 or float16 on a Hopper GPU."""
    require_tensors(input=input, other=other)
    if input.dim() == 0 or other.dim() == 0 or input.shape[-1] != other.shape[-min(2, other.dim())]:
        raise InputError(f"cannot multiply {tuple(input.shape)} by {tuple(other.shape)}")
    if out is not None:
        if other.dim() == 2 or (input.dim() == other.dim() == 3 and input.shape[0] == other.shape[0]):
            return _product_into(input, other.mT, None, out)
        check_out(out, input, other)
        with torch.autocast("cuda", enabled=False):
            return copied(matmul(input, other), out)
    if other.dim() == 2:
        return _product(input, other.t(), None)
    if other.dim() == 1:
        return _product(input, other.unsqueeze(0), None).squeeze(-1)
    if input.dim() == 1:
        return matmul(input.unsqueeze(0), other).squeeze(-2)
    # Empty views broadcast as their tensors would. `torch.broadcast_shapes` imports SymPy.
    batch = torch.broadcast_tensors(input[..., :0, :0], other[..., :0, :0])[0].shape[:-2]
    count = math.prod(batch)
    a, b = (each.expand(*batch, -1, -1).reshape(count, *each.shape[-2:]) for each in (input, other.mT))
    return _product(a, b, None).view(*batch, input.shape[-2], other.shape[-1])
