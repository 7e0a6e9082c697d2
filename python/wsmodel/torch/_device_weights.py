"""Packed weights in a tensor."""

import dataclasses
from collections.abc import Sequence

import torch
from torch import Tensor

from wsmodel._errors import InputError
from wsmodel._packing import PackedWeights
from wsmodel.torch._launch import DTYPES

_SCALE_DTYPES = {name: dtype for dtype, name in DTYPES.items()}


@dataclasses.dataclass(frozen=True, eq=False)
class DeviceWeights:
    """A blob, or one for each expert, with what its header says, so that no launch has to read that back.

    Make it with `of`.
    """

    #: Of uint8: (bytes,), or (experts, bytes).
    data: Tensor = dataclasses.field(repr=False)
    n: int
    k: int
    dtype: str
    group_size: int
    zero_points: bool
    scale_dtype: torch.dtype

    @property
    def words(self) -> Tensor:
        return self.data.view(torch.int32)

    @staticmethod
    def of(
        packed: PackedWeights | Sequence[PackedWeights], device: torch.device | str | int = "cuda"
    ) -> "DeviceWeights":
        """Copies one matrix to the device, or a list of experts that were packed alike."""
        experts = list(packed) if isinstance(packed, list | tuple) else [packed]
        blobs = [each for each in experts if isinstance(each, PackedWeights)]
        if not blobs or len(blobs) < len(experts):
            raise InputError("packed: expected a wsmodel.PackedWeights, or a list of one or more")
        form = form_of(blobs[0])
        for index, each in enumerate(blobs):
            if form_of(each) != form:
                raise InputError(f"packed: expert {index} is {each}, and the first is {blobs[0]}")
        data = torch.empty((len(blobs), len(blobs[0].data)), dtype=torch.uint8, device=device)
        for row, each in zip(data, blobs, strict=True):
            # PyTorch warns of a buffer that is read-only.
            writable = bytearray(each.data) if memoryview(each.data).readonly else each.data
            row.copy_(torch.frombuffer(writable, dtype=torch.uint8))
        return DeviceWeights(data[0] if isinstance(packed, PackedWeights) else data, *form)


def form_of(packed: PackedWeights) -> tuple[int, int, str, int, bool, torch.dtype]:
    """The fields of `DeviceWeights` after its data."""
    return (
        packed.n,
        packed.k,
        packed.dtype,
        packed.group_size,
        packed.zero_points,
        _SCALE_DTYPES[packed.scale_dtype],
    )
