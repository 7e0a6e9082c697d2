"""From a call to the text of its programs. Knobs that change a kernel's structure give it several."""

from __future__ import annotations

import json
import operator
import os
import re
import struct
import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel import _native
from wsmodel._capture import dtypes, limits
from wsmodel._capture.builder import CURRENT, Builder
from wsmodel._capture.foreign import own
from wsmodel._capture.packed import PackedTensor, form_of, is_packed
from wsmodel._capture.pointers import Pointer, TensorDescriptor
from wsmodel._capture.source import SourceError, StaticAssertionError, source_of
from wsmodel._capture.symbolic import Space, Split
from wsmodel._capture.tensor import Tensor
from wsmodel._capture.walker import Walker
from wsmodel._errors import InputError
from wsmodel._jit import grids
from wsmodel._jit.arrays import Array, is_array, storage_numbers
from wsmodel._jit.definition import Choice, Definition

FORMAT_VERSION = 1
Assumed = Mapping[str, Any]


def is_descriptor(value: object) -> bool:
    return hasattr(value, "block_shape") and hasattr(value, "base")


def leaves_of(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays and the numbers that a kernel gets for an argument as it runs."""
    if is_descriptor(value):
        yield name, value.base
        yield from leaves_of(f"{name}_shape", tuple(value.shape))
        yield from leaves_of(f"{name}_stride", tuple(value.strides))
    elif is_packed(value):
        if value.data.dim() != 1:
            raise InputError(f"{name}: a kernel takes one matrix of packed weights, and no experts")
        yield from ((name, value.words), (f"{name}_n", value.n), (f"{name}_k", value.k))
    elif isinstance(value, tuple):
        for index, each in enumerate(value):
            yield from leaves_of(f"{name}{index}", each)
    elif isinstance(value, (bool, float)) or is_array(value):
        yield name, value
    elif hasattr(value, "__index__"):
        yield name, operator.index(value)
    elif hasattr(value, "__float__"):
        yield name, float(value)
    elif value is not None and not isinstance(value, str):
        raise InputError(
            f"{name}: expected a tensor, a number or None, not {type(value).__name__}; "
            "other values need a constexpr parameter"
        )


def facts_of_integer(value: int, *, is_specialized: bool) -> tuple[dtypes.DType, int, bool]:
    """Its type, the multiple that a kernel may rely on, and whether it is the constant 1."""
    dtype = next(
        (each for each in (dtypes.int32, dtypes.int64, dtypes.uint64) if dtypes.holds(each, value)), None
    )
    if dtype is None:
        raise InputError(f"{value} fits no integer type")
    if not is_specialized:
        return dtype, 1, False
    return dtype, 16 if value % 16 == 0 else 8 if value % 8 == 0 else 1, value == 1


def _ascii(name: str) -> str:
    """As a program file may have it, with room for the number of a tuple's part."""
    name = re.sub(r"\W", "_", name.encode("unicode_escape").decode())
    if len(name) > 48:
        return f"{name[:39]}_{zlib.crc32(name.encode()):08x}"
    return f"{name}_" if name in ("yes", "no", "true", "false") else name


class _Watched(dict[str, Any]):
    """It notes what the heuristics read."""

    def __init__(self, read: set[str]) -> None:
        super().__init__()
        self.read = read

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)


@dataclass(frozen=True)
class Program:
    name: str
    text: str
    #: The combinations that it serves, and the knobs that tell them apart.
    choices: Sequence[Choice]
    knobs: tuple[str, ...]
    #: The integer arguments that stay as they were given.
    fixed: tuple[str, ...]
    #: For the module `struct`.
    layout: struct.Struct

    def add(self, *, dump: bool = False) -> dict[str, Any]:
        """Compiles it, and gives the names by which the library knows it and its knobs."""
        return _native.call("add_program", {"name": self.name, "text": self.text, "dump": int(dump)})

    def choice_in(self, config: Mapping[str, Any]) -> Choice:
        values = [config[name] for name in self.add()["knobs"]]
        return next(each for each in self.choices if [each.values[name] for name in self.knobs] == values)


class Call:
    """A kernel with one call's grid and arguments."""

    def __init__(
        self,
        definition: Definition,
        grid: grids.Grid,
        given: dict[str, Any],
        assume: Assumed | None = None,
        *,
        is_launch: bool = False,
    ) -> None:
        self.definition, self.grid, self.given, self.is_launch = definition, grid, given, is_launch
        self.assume = {_ascii(name): value for name, value in (assume or {}).items()}
        #: By parameter.
        self.leaves = {
            name: list(leaves_of(_ascii(name), value))
            for name, value in given.items()
            if not self._is_constant(name)
        }
        self.arrays = {
            name: Array.of(name, value)
            for each in self.leaves.values()
            for name, value in each
            if is_array(value)
        }
        for name in self.assume.keys() - {
            name for name, array in self.arrays.items() if array.dtype.is_int()
        }:
            raise InputError(
                f"assume: {name} is no tensor of integers among the arguments of {definition.name}"
            )
        self._read_by_heuristics: set[str] = set()
        self._check(
            sum(map(len, self.leaves.values())), limits.MOST_ARGUMENTS, "tensors and numbers as arguments"
        )

    def _check(self, count: int, most: int, what: str) -> None:
        if count > most:
            raise source_of(self.definition.function).error(
                f"a kernel has at most {most} {what}, and {self.definition.name} has more"
            )

    def _is_constant(self, name: str) -> bool:
        return name in self.definition.constexprs or name in self.definition.supplied

    def programs(self, choices: Sequence[Choice] | None = None) -> list[Program]:
        pending = [list(choices or self.definition.choices(self.given))]
        found: list[Program] = []
        failures: list[tuple[SourceError, list[Choice]]] = []
        while pending:
            structures = len(found) + len(failures) + len(pending)
            self._check(
                structures, limits.MOST_STRUCTURES, "structures, which are what knobs unroll or branch it to"
            )
            group = pending.pop()
            try:
                found.append(self._captured(group))
            except Split as split:
                pending += [[group[index] for index in each] for each in reversed(split.groups)]
            except SourceError as failure:
                failures.append((failure, group))
        if not found:
            raise failures[0][0]
        for cause, group in failures:
            if not isinstance(cause, StaticAssertionError):
                message = f"passed over {len(group)} of the configs, such as {group[0].values}: {cause}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return found

    def meta_of(self, choice: Choice) -> dict[str, Any]:
        return dict(self.definition.completed(self.given, choice, _Watched(self._read_by_heuristics)))

    def _captured(self, choices: Sequence[Choice]) -> Program:
        names = list(dict.fromkeys(name for each in choices for name in each.values))
        columns = {name: [each.values.get(name) for each in choices] for name in names}
        knobs = tuple(
            name for name in names if all(isinstance(each, int) for each in columns[name]) and name.isascii()
        )
        # Only integers can be left to the solver.
        others = [[columns[name][i] for name in names if name not in knobs] for i in range(len(choices))]
        if len(set(map(repr, others))) > 1:
            raise Split(others)
        self._check(len(knobs), limits.MOST_KNOBS, "knobs")
        space = Space(knobs, tuple(tuple(each.values[name] for name in knobs) for each in choices))
        metas = [self.meta_of(each) for each in choices]
        constants = {
            name: space.knob(name) if name in knobs else space.table([own(meta[name]) for meta in metas])
            for name in self.definition.parameters
            if name not in self.leaves
        }
        body = self._body(constants, self._block_shapes(space, choices, metas))

        integers = {
            name: value for each in self.leaves.values() for name, value in each if type(value) is int
        }
        sizes = {
            name: value
            for name, value in integers.items()
            if 1 < value < 2**31 and name not in self._read_by_heuristics and not self.is_launch
        }
        grid, varying = grids.trace(self.grid, space, metas, constants, sizes)
        arguments = self._arguments(varying)
        source = os.fsencode(source_of(self.definition.function).file).decode(errors="replace")
        lines = [
            "kind: program",
            f"version: {FORMAT_VERSION}",
            f"name: {json.dumps(_ascii(self.definition.name))}",
            f"source: {json.dumps(source, ensure_ascii=False)}",
        ]
        rest = (
            [
                f"knobs: {json.dumps(knobs)}",
                "configs:",
                *(f"  - {list(map(int, each))}" for each in space.combinations),
            ]
            if knobs
            else []
        )
        rest += [
            f"grid: {json.dumps(grid)}",
            *["may_guess: yes"] * self.is_launch,
            "body: |",
            *(f"  {each}" for each in body),
            "",
        ]
        text = self._text(lines, arguments, rest)
        codes = "".join(
            "Q" if "pointer" in each or each["type"] == "u64" else "f" if each["type"] == "fp32" else "q"
            for each in arguments
        )
        fixed = tuple(name for name, value in integers.items() if name not in varying and value != 1)
        return Program(
            _ascii(self.definition.name),
            text,
            choices,
            knobs,
            fixed,
            struct.Struct(f"@Nqqq{codes}0q"),
        )

    def _text(self, before: list[str], arguments: list[dict[str, Any]], after: list[str]) -> str:
        """If it is too long, the largest tensors lose their integers. The model says if it needs them."""
        optional = [each for each in arguments if "data" in each and each["name"] not in self.assume]
        optional.sort(key=lambda each: len(each["data"]))
        while True:
            text = "\n".join(
                [*before, "arguments:", *(f"  - {json.dumps(each)}" for each in arguments), *after]
            )
            size = len(text.encode())
            if size <= limits.MOST_TEXT_BYTES or not optional:
                self._check(size, limits.MOST_TEXT_BYTES, "bytes of text, with what `assume` gives")
                return text
            del optional.pop()["data"]

    def _block_shapes(
        self, space: Space, choices: Sequence[Choice], metas: Sequence[dict[str, Any]]
    ) -> dict[str, Any]:
        """A config's hook may set those of the descriptors."""
        names = [name for name, value in self.given.items() if is_descriptor(value)]
        shapes = []
        for choice, meta in zip(choices, metas, strict=True):
            if names and choice.pre_hook:
                choice.pre_hook(
                    meta | {name: _Scratch(value) for name, value in meta.items() if is_array(value)}
                )
            shapes.append({name: tuple(self.given[name].block_shape) for name in names})
        return {
            name: tuple(
                space.table(extents) for extents in zip(*(each[name] for each in shapes), strict=True)
            )
            for name in names
        }

    def _body(self, constants: dict[str, Any], block_shapes: dict[str, Any]) -> list[Any]:
        writer = Builder()
        writer.source_line = source_of(self.definition.function).definition.lineno
        outer = CURRENT.set(writer)
        try:
            running = {
                name: self._running(self.given[name], iter(leaves).__next__, block_shapes.get(name))
                for name, leaves in self.leaves.items()
            }
            Walker(self.definition.function, constants | running).run()
        finally:
            CURRENT.reset(outer)
        return writer.lines

    def _running(self, value: Any, next_leaf: Callable[[], tuple[str, Any]], block_shape: Any = None) -> Any:
        if value is None or isinstance(value, str):
            return value
        if is_descriptor(value):
            base, shape, strides = (
                self._running(each, next_leaf)
                for each in (value.base, tuple(value.shape), tuple(value.strides))
            )
            return TensorDescriptor(
                base,
                shape,
                strides,
                block_shape or tuple(value.block_shape),
                getattr(value, "padding", "zero"),
            )
        if is_packed(value):
            words, n, k = (self._running(each, next_leaf) for each in (value.words, value.n, value.k))
            return PackedTensor(words, n, k, form_of(value))
        if isinstance(value, tuple):
            return tuple(self._running(each, next_leaf) for each in value)
        name, leaf = next_leaf()
        if name in self.arrays:
            return Pointer.to_start(name, self.arrays[name].dtype)
        return Tensor.of(type_of_scalar(leaf), (), "argument", name)

    def _arguments(self, varying: set[str]) -> list[dict[str, Any]]:
        storages = dict(
            zip(
                self.arrays,
                storage_numbers([(each.first, each.end) for each in self.arrays.values()]),
                strict=True,
            )
        )
        arguments = []
        for parameter, leaves in self.leaves.items():
            for name, value in leaves:
                if array := self.arrays.get(name):
                    facts: dict[str, Any] = {
                        "pointer": array.dtype.text,
                        "align": array.alignment,
                        "storage": storages[name],
                        "elements": array.elements,
                    }
                    facts |= {"data": " ".join(map(str, data))} if (data := self._data_of(name)) else {}
                elif type(value) is int:
                    dtype, multiple, is_one = facts_of_integer(
                        value, is_specialized=parameter not in self.definition.unspecialized
                    )
                    facts = {"type": dtype.text, "value": (value + 2**63) % 2**64 - 2**63}
                    facts |= {"is_one": True} if is_one else {"multiple": multiple, "varies": name in varying}
                else:
                    # No time depends on a real number, so a launch's program is the same for all.
                    facts = {
                        "type": type_of_scalar(value).text,
                        "value": int(value)
                        if isinstance(value, bool)
                        else "1"
                        if self.is_launch
                        else repr(float(value)),
                    }
                arguments.append({"name": name, **facts})
        return arguments

    def _data_of(self, name: str) -> list[int] | None:
        if name not in self.assume:
            return None if self.is_launch else self.arrays[name].integers()
        assumed = self.assume[name]
        try:
            return (
                Array.of(name, assumed).integers()
                if is_array(assumed)
                else list(map(operator.index, assumed if isinstance(assumed, Sequence) else [assumed]))
            )
        except TypeError:
            raise InputError(
                f"assume: {name} takes an integer, a list of them or a tensor, and not {assumed!r}"
            ) from None

    def packed(self, program: Program, meta: dict[str, Any]) -> bytes:
        """The struct that a launch, and the interpreter, take."""
        values = [
            self.arrays[name].address if name in self.arrays else value
            for each in self.leaves.values()
            for name, value in each
        ]
        return program.layout.pack(program.layout.size, *grids.extents_of(self.grid, meta), *values)


def type_of_scalar(value: float) -> dtypes.DType:
    if isinstance(value, int):
        return dtypes.int1 if isinstance(value, bool) else facts_of_integer(value, is_specialized=False)[0]
    return dtypes.float32


class _Scratch:
    """Stands for a tensor in the hook of a config that may not be chosen, which must not change it."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __getattr__(self, name: str) -> Any:
        return (
            (lambda *_, **__: self)
            if name.endswith("_") and not name.endswith("__")
            else getattr(self._array, name)
        )
