"""PyTorch's stream and allocator. Each public way to them takes about as long as a launch."""

from collections.abc import Callable

import torch

current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda device: torch.cuda.current_stream(device).cuda_stream
)
release: Callable[[int], None] = getattr(
    torch._C, "_cuda_cudaCachingAllocator_raw_delete", torch.cuda.caching_allocator_delete
)
_allocate_here = getattr(torch._C, "_cuda_cudaCachingAllocator_raw_alloc", None)
_current_device = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)


def allocate(size: int, device: int, stream: int) -> int:
    if _allocate_here is not None and _current_device() == device:
        return _allocate_here(size, stream)  # type: ignore[no-any-return]
    return int(torch.cuda.caching_allocator_alloc(size, device, stream))
