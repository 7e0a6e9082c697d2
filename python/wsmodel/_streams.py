"""PyTorch's current stream. The public way to it takes about as long as a launch."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from wsmodel import _native

_current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda device: torch.cuda.current_stream(device).cuda_stream
)


def place_of(tensor: Tensor) -> tuple[int, int]:
    """The current stream of its device, and the SMs of that stream's green context, or 0 if it has none."""
    if not tensor.is_cuda:
        return 0, 0
    stream = _current_stream(tensor.get_device())
    return stream, _native.library().wsmodel_green_sms(stream)


@functools.cache
def _sms_of_device(device: int) -> int:
    """Off a GPU, where calls are only predicted, it is an H100's count."""
    return torch.cuda.get_device_properties(device).multi_processor_count if device >= 0 else 132


def sms_for(tensor: Tensor) -> int:
    """The SMs that a launch beside it gets."""
    return place_of(tensor)[1] or _sms_of_device(tensor.get_device())
