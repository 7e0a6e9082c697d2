"""Matrix products and attention in PyTorch, by kernels solved for, compiled and cached on first use."""

from wsmodel.torch._attention import attention, ragged_attention
from wsmodel.torch._functions import linear, matmul
from wsmodel.torch._launch import configure
from wsmodel.torch._modules import Linear, patch

__all__ = ["Linear", "attention", "configure", "linear", "matmul", "patch", "ragged_attention"]
