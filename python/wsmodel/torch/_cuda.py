"""PyTorch's allocator and memory. Each public way to them takes about as long as a launch."""

from collections.abc import Callable

import torch
from torch import Tensor

from wsmodel._errors import InputError

release: Callable[[int], None] = getattr(
    torch._C, "_cuda_cudaCachingAllocator_raw_delete", torch.cuda.caching_allocator_delete
)
_allocate_here = getattr(torch._C, "_cuda_cudaCachingAllocator_raw_alloc", None)
_current_device = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)


def allocate(size: int, device: int, stream: int) -> int:
    if _allocate_here is not None and _current_device() == device:
        return _allocate_here(size, stream)  # type: ignore[no-any-return]
    return int(torch.cuda.caching_allocator_alloc(size, device, stream))


def address_of(name: str, tensor: Tensor) -> int:
    """A launch would take a null address for an argument that is absent."""
    address = tensor.data_ptr()
    if address == tensor.storage_offset() * tensor.element_size() and tensor.numel() > 0:
        raise InputError(
            f"{name}: this {type(tensor).__name__} has no memory of its own; pass a plain tensor"
        )
    return address
