import math

import torch
from torch import Tensor
from torch.nn import functional

from wsmodel._errors import InputError
from wsmodel.torch._gemm_operator import gemm
from wsmodel.torch._launch import run
from wsmodel.torch._routing import autocast, is_unwatched, is_wide


def _product(a: Tensor, b: Tensor, bias: Tensor | None) -> Tensor:
    if torch.is_autocast_enabled():
        dtype = torch.get_autocast_dtype("cuda")
        a, b, bias = autocast(a, dtype), autocast(b, dtype), None if bias is None else autocast(bias, dtype)
        if is_wide(a, b):
            return functional.linear(a, b, bias) if b.dim() == 2 else a @ b.mT
    return run(a, b, bias, False) if is_unwatched(a, b, bias) else gemm(a, b, bias, False)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `torch.nn.functional.linear`, for bfloat16 or float16 on a Hopper GPU."""
    if weight.dim() != 2:
        raise InputError(f"the weight has the shape {tuple(weight.shape)}, and must be a matrix")
    return _product(input, weight, bias)


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """As `torch.matmul`, for bfloat16 or float16 on a Hopper GPU."""
    if input.dim() == 0 or other.dim() == 0 or input.shape[-1] != other.shape[-min(2, other.dim())]:
        raise InputError(f"cannot multiply {tuple(input.shape)} by {tuple(other.shape)}")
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
