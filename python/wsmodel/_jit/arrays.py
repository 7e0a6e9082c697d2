"""What a call's arrays are: NumPy's, or PyTorch's on any device. Neither library is imported."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel._capture.dtypes import BY_ARRAYS_NAME, DType
from wsmodel._errors import InputError

_MOST_TABLE_ENTRIES = 1 << 20


def is_array(value: object) -> bool:
    return hasattr(value, "data_ptr") or (hasattr(value, "__array_interface__") and hasattr(value, "__len__"))


@dataclass(frozen=True)
class Array:
    value: Any
    dtype: DType
    address: int
    #: The addresses of its storage, any of which a kernel may reach.
    first: int
    end: int
    #: From its first element to its last.
    elements: int
    device: str

    @staticmethod
    def of(name: str, value: Any) -> Array:
        dtype = BY_ARRAYS_NAME.get(str(value.dtype).removeprefix("torch."))
        if dtype is None:
            raise InputError(f"{name}: the type {value.dtype} is not supported")
        if not hasattr(value, "data_ptr"):
            return Array._of_numpy(name, value, dtype)
        storage = value.untyped_storage()
        # A meta tensor has no memory, so its storage gets addresses that no other has.
        first = storage._cdata << 48 if value.is_meta else storage.data_ptr()
        address = first + value.storage_offset() * dtype.itemsize
        return Array(
            value,
            dtype,
            address,
            first,
            first + storage.nbytes(),
            _span(value.shape, value.stride()),
            value.device.type,
        )

    @staticmethod
    def _of_numpy(name: str, value: Any, dtype: DType) -> Array:
        owner = value
        while hasattr(owner.base, "__array_interface__") and hasattr(owner.base, "strides"):
            owner = owner.base
        address, start = (each.__array_interface__["data"][0] for each in (value, owner))
        if any(each % dtype.itemsize for each in (address, *value.strides)):
            raise InputError(f"{name}: its elements are not aligned")
        below = sum(
            (extent - 1) * stride
            for extent, stride in zip(owner.shape, owner.strides, strict=True)
            if stride < 0
        )
        length = _span(owner.shape, owner.strides) + owner.itemsize - 1 if owner.size else 0
        elements = _span(value.shape, [each // dtype.itemsize for each in value.strides])
        return Array(value, dtype, address, start + below, start + below + length, elements, "cpu")

    @property
    def alignment(self) -> int:
        return (self.address | 16) & -(self.address | 16)

    def integers(self) -> list[int] | None:
        """In the order of memory, if it may be a table of indices or lengths."""
        if not self.dtype.is_int() or self.device == "meta" or not 0 < self.elements <= _MOST_TABLE_ENTRIES:
            return None
        if hasattr(self.value, "as_strided"):
            return list(map(int, self.value.as_strided((self.elements,), (1,)).tolist()))
        if min(self.value.strides, default=0) < 0:
            return None
        from numpy.lib.stride_tricks import as_strided

        return list(map(int, as_strided(self.value, (self.elements,), (self.dtype.itemsize,)).tolist()))


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    return (
        0
        if 0 in shape
        else 1 + sum((extent - 1) * abs(stride) for extent, stride in zip(shape, strides, strict=True))
    )


def storage_numbers(ranges: Sequence[tuple[int, int]]) -> tuple[int, ...]:
    """Storages that overlap, even through a third, get one number."""
    numbers = list(range(len(ranges)))
    group: list[int] = []
    reach = 0
    for index in sorted(range(len(ranges)), key=ranges.__getitem__):
        first, end = ranges[index]
        if first >= reach:
            group, reach = [index], end
            continue
        group.append(index)
        reach = max(reach, end)
        for each in group:
            numbers[each] = min(group)
    return tuple(numbers)
