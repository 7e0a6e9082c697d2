"""Packed weights as a kernel's argument. docs/packed-weights.md has their layout."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel._capture import dtypes
from wsmodel._capture.pointers import Pointer
from wsmodel._capture.symbolic import Whole, combined, values_of
from wsmodel._capture.tensor import Operand, Tensor, as_tensor, iota, shape_of
from wsmodel._errors import InputError

_HEADER_WORDS = 32


def is_packed(value: object) -> bool:
    return hasattr(value, "zero_points") and hasattr(getattr(value, "data", None), "data_ptr")


def form_of(weights: Any) -> tuple[str, int, bool, str]:
    return (
        weights.dtype,
        weights.group_size,
        weights.zero_points,
        str(weights.scale_dtype).removeprefix("torch."),
    )


@dataclass(frozen=True, eq=False)
class PackedTensor:
    words: Pointer
    n: Tensor
    k: Tensor
    form: tuple[str, int, bool, str]

    @property
    def dtype(self) -> dtypes.DType:
        return dtypes.BY_ARRAYS_NAME[self.form[3]]

    def load(self, block: Sequence[Operand], shape: Sequence[Whole]) -> Tensor:
        """The tile of this shape that lies so many tiles down and across.

        Beyond the weights it has zeros, but for the padding of a row's last group, which is only finite.
        """
        name, group_size, zero_points, _ = self.form
        if len(block) != 2 or len(extents := shape_of(shape)) != 2:
            raise InputError("packed weights take two indices of a block, and its two extents")
        rows, columns = extents
        if any(each % 64 for extent in extents for each in values_of(extent)) or any(
            group_size % each and each % group_size for each in values_of(columns)
        ):
            raise InputError(
                "a tile of packed weights has multiples of 64 rows and columns, "
                f"which hold whole groups of {group_size} or lie in one"
            )
        numbers = [int(each) for each in re.findall(r"\d", name)]
        bits, exponent_bits = (numbers[0], 0) if "int" in name else (1 + sum(numbers), numbers[0])

        down, across = (as_tensor(each, dtypes.int64) for each in block)
        bands, depth = (self.n.to(dtypes.int64) + 63) // 64, (self.k.to(dtypes.int64) + 255) // 256 * 256
        band = (down * (rows // 64) + iota(rows // 64))[:, None]

        def words_of(start: Operand, pitch: Operand, first: Operand, count: Whole) -> Tensor:
            places = (first + iota(count))[None, :]
            inside = (down >= 0) & (across >= 0) & (band < bands) & (places < pitch)
            return (self.words + start + band * pitch + places).load(inside)

        pitch, entries = depth * (2 * bits), 64 if zero_points else 32
        codes = words_of(_HEADER_WORDS, pitch, across * (columns * 2 * bits), columns * 2 * bits)
        group, groups = (
            (across * columns // group_size, (depth + group_size - 1) // group_size) if group_size else (0, 1)
        )
        count = combined(max, "max({},{})", 1, columns // group_size) if group_size else 1
        scales = words_of(_HEADER_WORDS + bands * pitch, groups * entries, group * entries, count * entries)
        form = bits, exponent_bits, int(not name.startswith("u")), int(zero_points), group_size
        return Tensor.of(self.dtype, extents, "unpack", *form, codes, scales)
