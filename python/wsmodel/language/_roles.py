"""Roles that are written by hand, and the channels between them. Triton has none of these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel._capture import dtypes
from wsmodel._capture.builder import Shape, builder, is_unit
from wsmodel._capture.dtypes import DType
from wsmodel._capture.pointers import BlockPointer, Pointer, TensorDescriptor, padding_value
from wsmodel._capture.symbolic import Symbolic, Whole, formula_of
from wsmodel._capture.tensor import Operand, Tensor, is_same_shape, shape_of, static
from wsmodel._errors import InputError
from wsmodel.language._arithmetic import multiplied
from wsmodel.language._memory import addressed


def _amount(value: Whole | None, what: str) -> str:
    """As a word of the program. None leaves it to the solver."""
    value = static(value, what)
    if value is not None and not isinstance(value, (int, Symbolic)):
        raise InputError(f"{what} must be a whole number, and not {value!r}")
    return "-" if value is None else formula_of(value)


def _declare(declarations: Sequence[str], what: str, *words: object) -> None:
    if builder().open_blocks:
        raise InputError(
            f"a {what} stands outside every loop, branch and role; to leave early, return inside each role"
        )
    builder().write(declarations, what, *words)


class role:  # noqa: N801
    """`with tl.role("dma"):` fills channels, and `with tl.role("math"):` does all else."""

    def __init__(self, name: str, warps: Whole | None = None, registers: Whole | None = None) -> None:
        if name not in ("dma", "math"):
            raise InputError(f"a role is 'dma' or 'math', and not {name!r}")
        if name == "dma" and isinstance(warps := static(warps, "warps"), Symbolic):
            warps = int(warps)
        self._words = name, _amount(warps, "warps"), _amount(registers, "registers")

    def __enter__(self) -> None:
        if self._words[0] in builder().roles:
            raise InputError(f"a kernel has one role {self._words[0]}")
        builder().roles.add(self._words[0])
        _declare([], "role", *self._words)
        builder().open_blocks += 1

    def __exit__(self, *_: object) -> None:
        builder().open_blocks -= 1
        builder().write([], "end")


def cluster(size: Whole) -> None:
    """With 2, neighbouring programs run side by side, and multicast each tile that both load."""
    _declare([], "cluster", _amount(size, "a cluster's size"))


@dataclass(frozen=True)
class Buffer:
    """A tile of the slot that was acquired last."""

    of: channel
    place: int


class channel:  # noqa: N801
    """A ring of slots in shared memory, each with a tile of every shape."""

    def __init__(
        self, *shapes: Sequence[Whole], dtype: DType | Sequence[DType], depth: Whole | None = None
    ) -> None:
        types = [dtype] * len(shapes) if isinstance(dtype, DType) else dtype
        if not isinstance(types, Sequence) or not all(isinstance(each, DType) for each in types):
            raise InputError(f"expected a type such as tl.float16, or one for each tile, not {dtype!r}")
        if len(types) != len(shapes) or not all(isinstance(each, Sequence) for each in shapes):
            raise InputError("a channel takes a shape, such as (BM, BK), and a type for each of its tiles")
        self.tiles: list[tuple[DType, Shape]] = list(zip(types, map(shape_of, shapes), strict=True))
        if not shapes or any(all(map(is_unit, shape)) for _, shape in self.tiles):
            raise InputError("a channel holds matrices or vectors")
        _declare([builder().fresh(*each)[1] for each in self.tiles], "channel", _amount(depth, "depth"))
        self.number = builder().add_channel()

    def __repr__(self) -> str:
        return "a channel"

    def acquire(self) -> Any:
        """Waits until the next slot is free, and gives its buffer, or a tuple of them."""
        builder().write([], "acquire", self.number)
        return _one_or_all([Buffer(self, place) for place in range(len(self.tiles))])

    def put(self) -> None:
        """The slot is full once its loads have landed."""
        builder().write([], "put", self.number)

    def get(self) -> Any:
        """Waits until the next slot is full, and gives its tile, or a tuple of them."""
        values, declarations = zip(*(builder().fresh(*each) for each in self.tiles), strict=True)
        builder().write(declarations, "get", self.number)
        return _one_or_all([Tensor(value, *each) for value, each in zip(values, self.tiles, strict=True)])

    def consumed(self) -> None:
        """Releases the oldest slot that the role still holds."""
        builder().write([], "consumed", self.number)


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else tuple(values)


def async_load(
    buffer: Buffer,
    pointer: Pointer | BlockPointer | TensorDescriptor,
    mask: Operand | None = None,
    other: Operand | None = None,
    *,
    offsets: Sequence[Operand] = (),
    boundary_check: Sequence[int] | int = (),
    multicast: bool = True,
) -> None:
    """As `load`, or with `offsets` as a descriptor's."""
    if not isinstance(buffer, Buffer):
        raise InputError(f"expected one of the buffers that a channel's acquire gives, not {buffer!r}")
    if isinstance(pointer, TensorDescriptor) != bool(offsets) or (offsets and mask is not None):
        raise InputError("a descriptor takes offsets= and no mask, and a pointer takes no offsets")
    if isinstance(pointer, TensorDescriptor):
        other = padding_value(pointer.padding) if other is None else other
        pointer, mask = pointer.block(offsets)
    addresses, mask = addressed(pointer, mask, boundary_check)
    shape, (argument, *operands) = addresses.operands(mask, 0 if other is None else other)
    dtype, wanted = buffer.of.tiles[buffer.place]
    if addresses.element != dtype or not is_same_shape(shape, wanted):
        raise InputError(
            f"the buffer is {dtype}{list(wanted)}, and the load {addresses.element}{list(shape)}"
        )
    shares = int(bool(static(multicast, "multicast")))
    Tensor.of(dtype, shape, "fill", argument, buffer.of.number, buffer.place, shares, *operands)


def async_dot(input: Tensor, other: Tensor, acc: Tensor | None = None) -> Tensor:
    """As `dot`. Until a wait ends it, only another dot may use its sums, by adding to them."""
    if getattr(input, "dtype", None) == dtypes.float32:
        raise InputError("no dot of fp32 is asynchronous; use tl.dot")
    return multiplied("async_dot", input, other, acc)


def wait_for_dots(unfinished: int = 0) -> None:
    """Ends all asynchronous dots but the latest `unfinished`."""
    unfinished = static(unfinished, "the number of dots")
    if not isinstance(unfinished, (int, Symbolic)) or not 0 <= int(unfinished) < 8:
        raise InputError(f"0 to 7 dots may stay unfinished, and not {unfinished!r}")
    builder().write([], "wait", int(unfinished))
