"""The grid, loops, assertions and hints."""

import builtins
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from wsmodel._capture import dtypes, limits
from wsmodel._capture.builder import builder
from wsmodel._capture.symbolic import Symbolic, combined, values_of
from wsmodel._capture.tensor import Operand, Tensor, as_tensor, static, type_of
from wsmodel._errors import InputError

_Value = TypeVar("_Value")


#: A type checker lets a value of such a class stand for any other.
if TYPE_CHECKING:
    #: It may hold a value of any type.
    constexpr: Any
else:

    class constexpr:  # noqa: N801
        """Marks a parameter or a variable whose value is known when the kernel is compiled."""

        def __new__(cls, value: Any) -> Any:
            return static(value, "this")


def _of_grid(verb: str, axis: int) -> Tensor:
    if (axis := static(axis, "an axis")) not in (0, 1, 2):
        raise InputError(f"a grid has the axes 0, 1 and 2, and not {axis}")
    return Tensor.of(dtypes.int32, (), verb, axis)


def program_id(axis: int) -> Tensor:
    return _of_grid("program_id", axis)


def num_programs(axis: int) -> Tensor:
    return _of_grid("grid_size", axis)


class range:  # noqa: N801
    """A loop that is not unrolled. The solver settles what Triton's hints ask for."""

    def __init__(
        self,
        arg1: Operand,
        arg2: Operand | None = None,
        step: Operand | None = None,
        *hints: object,
        **named_hints: object,
    ) -> None:
        self._bounds = (*((0, arg1) if arg2 is None else (arg1, arg2)), 1 if step is None else step)

    def __iter__(self) -> Iterator[Any]:
        return iter(static_range(*self._bounds))

    def makes_one_trip(self) -> bool:
        """Whatever the knobs."""
        bounds = [each.known if isinstance(each, Tensor) else each for each in self._bounds]
        if not all(isinstance(each, (int, Symbolic)) for each in bounds):
            return False
        return values_of(combined(lambda *own: own[2] and len(builtins.range(*own)), None, *bounds)) == (1,)

    def bounds(self) -> list[Tensor]:
        dtype = functools.reduce(dtypes.common_type, map(type_of, self._bounds))
        if not dtype.is_int() or any(getattr(each, "shape", ()) for each in self._bounds):
            raise InputError("a loop's bounds are single integers")
        if isinstance(self._bounds[2], int) and self._bounds[2] == 0:
            raise InputError("a loop's step must not be zero")
        is_wide = dtype.primitive_bitwidth == 64 or dtype == dtypes.uint32
        return [as_tensor(each, dtypes.int64 if is_wide else dtypes.int32) for each in self._bounds]


def static_range(arg1: Any, arg2: Any = None, step: Any = None) -> builtins.range:
    """A loop that is unrolled."""
    given = [
        static(each, "a bound of static_range")
        for each in (*((0, arg1) if arg2 is None else (arg1, arg2)), 1 if step is None else step)
    ]
    trips = builtins.range(*given)
    if trips[limits.MOST_STEPS :]:
        raise InputError(f"{trips} is unrolled here, and has more than {limits.MOST_STEPS} trips")
    return trips


def static_assert(cond: Any, msg: str = "") -> None:
    if not static(cond, "the condition of static_assert"):
        raise AssertionError(f"the assertion fails{': ' if msg else ''}{msg}")


def device_assert(cond: Any, msg: str = "", mask: Any = None) -> None:
    """As in Triton without its debug mode, what only the running kernel knows is not checked."""
    if not isinstance(cond, Tensor):
        static_assert(cond, msg)


def static_print(*values: object, **options: Any) -> None:
    print(*values, **options)


def device_print(prefix: str, *args: Operand, hex: bool = False) -> None:
    """A line for each element, with the program's ids and the element's place."""
    if not isinstance(prefix, str):
        raise InputError(f"device_print takes a text first, and not {prefix!r}")
    for index, value in enumerate(map(as_tensor, args or (0,))):
        label = prefix.rstrip(": ") + ": " if args else prefix
        label += f"(operand {index}) " * (len(args) > 1)
        bits = getattr(dtypes, f"uint{max(8, value.dtype.primitive_bitwidth)}")
        shown = value.to(bits, bitcast=not value.dtype.is_bool()) if hex else value
        builder().write([], "print", "x" + label.encode().hex(), 1 + hex if args else 0, shown)


def assume(cond: Operand) -> None:
    """A hint, which is not used: the compiler proves or tests what it relies on."""


def multiple_of(input: _Value, values: object) -> _Value:
    """A hint, which is not used."""
    return input


max_contiguous = max_constancy = multiple_of
