"""Matrix products in PyTorch, by kernels that are solved for, compiled and cached on first use."""

from wsmodel.torch._functions import linear, matmul
from wsmodel.torch._launch import configure
from wsmodel.torch._modules import Linear, patch

__all__ = ["Linear", "configure", "linear", "matmul", "patch"]
