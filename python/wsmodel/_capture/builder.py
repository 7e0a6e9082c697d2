"""The lines of a program's body, as the capture writes them."""

from __future__ import annotations

import contextlib
import contextvars
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel._capture import limits
from wsmodel._capture.dtypes import DType
from wsmodel._capture.symbolic import Whole, formula_of, values_of
from wsmodel._errors import InputError

Shape = tuple[Whole, ...]


def is_unit(extent: Whole) -> bool:
    return isinstance(extent, int) and extent == 1


@dataclass
class Line:
    text: str
    source_line: int
    name: str = ""

    def __str__(self) -> str:
        return f"{self.text} @{self.source_line} {self.name}".rstrip()


class Builder:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.source_line = 0
        #: The loops, branches and roles around the line that is being written.
        self.open_blocks = 0
        self.roles: set[str] = set()
        self._channels = 0
        self._values = self._steps = self._nest = 0
        self._small_shapes: set[tuple[str, ...]] = set()
        self._extents: dict[tuple[int, ...], str] = {}
        self._definitions: dict[str, Line] = {}

    def fresh(self, dtype: DType, shape: Shape) -> tuple[str, str]:
        """A new value, and its declaration. A program has no dimensions of 1."""
        extents = [
            self._extents.setdefault(values_of(each), formula_of(each)) for each in shape if not is_unit(each)
        ]
        if len(extents) > 2:
            raise InputError(
                f"a tile has at most two dimensions that are longer than 1, and this one is {list(shape)}"
            )
        if tuple(extents) not in self._small_shapes:
            # Where only some combinations of the knobs are too large, this splits them from the others.
            if math.prod(shape) > limits.MOST_TILE_ELEMENTS:
                raise InputError(
                    f"a tile has at most {limits.MOST_TILE_ELEMENTS} elements, and this one is {list(shape)}"
                )
            self._small_shapes.add(tuple(extents))
        self._values += 1
        if self._values > limits.MOST_OPERATIONS:
            raise InputError(f"the kernel unrolls to more than {limits.MOST_OPERATIONS} operations")
        return f"%{self._values}", f"%{self._values}:{dtype.text}" + (
            f"[{';'.join(extents)}]" if extents else ""
        )

    def take_steps(self, count: int) -> None:
        self._steps += count
        if self._steps > limits.MOST_STEPS:
            raise InputError(
                f"the kernel unrolls to more than {limits.MOST_STEPS} statements and trips; "
                "a loop over range is not unrolled"
            )

    def unrolled(self, over: Iterable[Any]) -> list[Any]:
        """The values of a loop's trips."""
        values = list(itertools.islice(over, limits.MOST_STEPS + 1))
        self.take_steps(len(values))
        return values

    def write(self, declarations: Sequence[str], *words: object) -> Line:
        line = Line(
            " ".join([*declarations, *(["="] if declarations else []), *map(str, words)]), self.source_line
        )
        self.lines.append(line)
        return line

    def define(self, dtype: DType, shape: Shape, *words: object) -> str:
        value, declaration = self.fresh(dtype, shape)
        self._definitions[value] = self.write([declaration], *words)
        return value

    def add_channel(self) -> int:
        """The number of the one that the last line has declared, by which it is named too."""
        self._definitions[str(self._channels)] = self.lines[-1]
        self._channels += 1
        return self._channels - 1

    def name(self, value: str, name: str) -> None:
        """Generated code calls a value by the first name that the source gives it."""
        line = self._definitions.pop(value, None)
        if line is not None and name.isascii() and name.strip("_")[:1].isalpha():
            line.name = "_".join(filter(None, name.split("_")))[:40]

    @contextlib.contextmanager
    def into(self, lines: list[Line]) -> Iterator[None]:
        if self._nest == limits.DEEPEST_NEST:
            raise InputError(
                f"loops and branches nest over {limits.DEEPEST_NEST} deep; "
                "what follows a branch that returns counts as inside it"
            )
        outer, self.lines = self.lines, lines
        self.open_blocks += 1
        self._nest += 1
        try:
            yield
        finally:
            self.open_blocks -= 1
            self._nest -= 1
            self.lines = outer


CURRENT: contextvars.ContextVar[Builder] = contextvars.ContextVar("builder")


def builder() -> Builder:
    if (current := CURRENT.get(None)) is None:
        raise InputError("wsmodel.language works only inside a kernel that wsmodel.jit has taken")
    return current
