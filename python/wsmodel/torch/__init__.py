"""Matrix products and attention in PyTorch, by kernels solved for, compiled and cached on first use."""

from wsmodel.torch._attention import attention, ragged_attention
from wsmodel.torch._device_weights import DeviceWeights
from wsmodel.torch._functions import linear, matmul
from wsmodel.torch._inference import block_scaled_linear, grouped_linear, quantized_linear
from wsmodel.torch._mla import mla_decode
from wsmodel.torch._modules import Linear, patch
from wsmodel.torch._plans import configure
from wsmodel.torch._quantized_module import QuantizedLinear

__all__ = [
    "DeviceWeights",
    "Linear",
    "QuantizedLinear",
    "attention",
    "block_scaled_linear",
    "configure",
    "grouped_linear",
    "linear",
    "matmul",
    "mla_decode",
    "patch",
    "quantized_linear",
    "ragged_attention",
]
