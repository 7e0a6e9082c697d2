"""The values of a kernel's expressions."""

from __future__ import annotations

import abc
import ast
import builtins
import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from wsmodel import language
from wsmodel._capture import dtypes
from wsmodel._capture.builder import Line, builder
from wsmodel._capture.foreign import own, source_function
from wsmodel._capture.merging import merged
from wsmodel._capture.pointers import BlockPointer, Pointer, TensorDescriptor
from wsmodel._capture.source import SourceError, StaticAssertionError, source_of
from wsmodel._capture.symbolic import Symbolic, combined
from wsmodel._capture.tensor import Tensor, as_tensor, static, type_of
from wsmodel._errors import InputError
from wsmodel.language._arithmetic import greatest, least

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: operator.pow,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Is: operator.is_, ast.IsNot: operator.is_not,
    ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b,
}  # fmt: skip
_PLAIN_HINT = "use the one in tl, or give a helper a jit decorator"
_RUNNING = (Tensor, Pointer, TensorDescriptor, BlockPointer)
_BUILTINS: dict[Any, Callable[..., Any]] = {
    min: least,
    max: greatest,
    range: language.range,
    print: language.device_print,
}
#: They look only at a value's structure.
_INSPECTING = (len, isinstance, getattr, hasattr, tuple, list, zip, enumerate)


def operated(operation: ast.AST, *operands: Any) -> Any:
    try:
        return _OPERATORS[type(operation)](*operands)
    except TypeError:
        name = type(operation).__name__.lower()
        raise InputError(f"the operator {name} does not take {' and '.join(map(repr, operands))}") from None


def _holds_running(value: Any) -> bool:
    return (
        any(map(_holds_running, value)) if isinstance(value, (tuple, list)) else isinstance(value, _RUNNING)
    )


class Evaluator(abc.ABC):
    """The names of one call, and what expressions make of them."""

    def __init__(self, function: Callable[..., Any], names: dict[str, Any], kernels_file: str | None) -> None:
        self.source = source_of(function)
        self.names = names
        self.function = function
        self.kernels_file = kernels_file or self.source.file

    @abc.abstractmethod
    def call_helper(self, helper: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        """Runs the helper's statements."""

    @contextlib.contextmanager
    def at(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        outer = builder().source_line
        # Reports have one file, so a helper from another counts as the line that calls it.
        if self.source.file == self.kernels_file:
            builder().source_line = node.lineno
        try:
            yield
        except SourceError:
            raise
        except RecursionError:
            raise SourceError(
                f"{self.source.file}:{node.lineno}: expressions and helpers nest deeper than Python's stack"
            ) from None
        except Exception as error:
            kind = StaticAssertionError if isinstance(error, AssertionError) else SourceError
            raise kind(f"{self.source.file}:{node.lineno}: {error}") from None
        finally:
            builder().source_line = outer

    def assign(self, target: ast.expr, value: Any, *, is_constexpr: bool = False) -> None:
        if isinstance(target, (ast.Tuple, ast.List)):
            for each, part in zip(target.elts, value, strict=True):
                self.assign(each, part, is_constexpr=is_constexpr)
            return
        if not isinstance(target, ast.Name):
            raise InputError(f"cannot assign to {ast.unparse(target)}")
        # As in Triton, a number that a variable takes has a type from then on.
        if isinstance(value, (int, float, Symbolic)) and not is_constexpr:
            value = Tensor(as_tensor(value).value, type_of(value), (), known=value)
        if isinstance(value, Tensor):
            builder().name(value.value, target.id)
        if isinstance(value, language.channel):
            builder().name(str(value.number), target.id)
        self.names[target.id] = value

    def condition(self, node: ast.expr) -> Tensor | bool:
        value = self.value(node)
        if not isinstance(value, Tensor) or value.known is not None:
            return bool(static(value, "it"))
        if any(not isinstance(each, int) or each != 1 for each in value.shape):
            raise InputError(
                f"a condition is a scalar, and this one is {value!r}; tl.where chooses element by element"
            )
        return value.to(dtypes.int1)

    def both_ways(self, condition: Tensor, sides: Sequence[Callable[[], dict[str, Any]]]) -> dict[str, Any]:
        """Each side gives values by name. Those that both have are merged."""
        before = self.names
        lines: list[list[Line]] = [[], []]
        given = []
        for side, own_lines in zip(sides, lines, strict=True):
            self.names = dict(before)
            with builder().into(own_lines):
                given.append(side())
        self.names = before
        yields: list[list[Tensor]] = [[], []]
        results = []

        def merge(a: Any, b: Any) -> Tensor:
            like = a if isinstance(a, Tensor) else b
            dtype = like.dtype if isinstance(like, Tensor) else dtypes.common_type(type_of(a), type_of(b))
            for value, own_lines, own_yields in zip((a, b), lines, yields, strict=True):
                with builder().into(own_lines):
                    own_yields.append(as_tensor(value, dtype))
            result, declaration = builder().fresh(dtype, yields[0][-1].shape)
            results.append(declaration)
            return Tensor(result, dtype, yields[0][-1].shape)

        first, second = given
        values = {
            name: value if value is second[name] else merged(name, value, second[name], merge)
            for name, value in first.items()
            if name in second
        }
        builder().write([], "if", condition)
        builder().lines += lines[0]
        builder().write([], "else", *yields[0])
        builder().lines += lines[1]
        builder().write(results, "end", *yields[1])
        return values

    def value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        with self.at(node):
            method = getattr(self, f"_{type(node).__name__.lower()}", None)
            if method is None:
                raise InputError(f"the expression `{ast.unparse(node)}` is not supported")
            return method(node)

    def values(self, nodes: Sequence[ast.expr]) -> list[Any]:
        return [
            each
            for node in nodes
            for each in (self.value(node.value) if isinstance(node, ast.Starred) else [self.value(node)])
        ]

    def _name(self, node: ast.Name) -> Any:
        if node.id in self.names:
            return self.names[node.id]
        code = self.function.__code__
        if node.id in code.co_freevars:
            return own((self.function.__closure__ or ())[code.co_freevars.index(node.id)].cell_contents)
        if node.id in code.co_varnames:
            raise InputError(f"{node.id} is not assigned on every path to here")
        for scope in (self.function.__globals__, vars(builtins)):
            if node.id in scope:
                return own(scope[node.id])
        raise InputError(f"{node.id} is not defined")

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = self.value(node.value)
        if inspect.ismodule(owner) and not hasattr(owner, node.attr):
            # Triton's newest releases have dropped block pointers.
            if owner.__name__ == "triton.language" and hasattr(language, node.attr):
                return getattr(language, node.attr)
            raise InputError(f"{ast.unparse(node)} is misspelt, or is not supported")
        return own(
            getattr(
                as_tensor(owner)
                if node.attr == "to" and isinstance(owner, (int, float, Symbolic))
                else owner,
                node.attr,
            )
        )

    def _tuple(self, node: ast.Tuple | ast.List) -> tuple[Any, ...]:
        return tuple(self.values(node.elts))

    _list = _tuple

    def _listcomp(self, node: ast.ListComp) -> tuple[Any, ...]:
        [over] = node.generators
        before, items = self.names, []
        for each in builder().unrolled(self.value(over.iter)):
            self.names = dict(before)
            self.assign(over.target, each, is_constexpr=True)
            if all(self.value(test) for test in over.ifs):
                items.append(self.value(node.elt))
        self.names = before
        return tuple(items)

    def _joinedstr(self, node: ast.JoinedStr) -> str:
        parts = (
            self.value(each.value if isinstance(each, ast.FormattedValue) else each) for each in node.values
        )
        return "".join(str(static(each, "a value in an f-string")) for each in parts)

    def _slice(self, node: ast.Slice) -> slice:
        return slice(*(each and self.value(each) for each in (node.lower, node.upper, node.step)))

    def _subscript(self, node: ast.Subscript) -> Any:
        owner, index = self.value(node.value), self.value(node.slice)
        if isinstance(owner, Pointer) and isinstance(index, Tensor):
            raise InputError("a pointer takes no index; add to it, and use tl.load or tl.store")
        return own(owner[static(index, "an index")])

    def _binop(self, node: ast.BinOp) -> Any:
        if type(node.op) not in _OPERATORS:
            raise InputError("the operator @ is not supported; use tl.dot")
        return operated(node.op, self.value(node.left), self.value(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Any:
        value = self.value(node.operand)
        if not isinstance(node.op, ast.Not):
            return operated(node.op, value)
        return (
            ~value.to(dtypes.int1)
            if isinstance(value, Tensor) and value.known is None
            else not static(value, "it")
        )

    def _compare(self, node: ast.Compare) -> Any:
        operands = self.values([node.left, *node.comparators])
        results = [operated(op, a, b) for op, a, b in zip(node.ops, operands, operands[1:], strict=False)]
        return functools.reduce(operator.and_, results)

    def _boolop(self, node: ast.BoolOp) -> Any:
        is_and = isinstance(node.op, ast.And)
        running = []
        for each in node.values:
            value = self.value(each)
            if isinstance(value, Tensor):
                running.append(value.to(dtypes.int1))
            elif bool(value) != is_and:
                return value
        return functools.reduce(operator.and_ if is_and else operator.or_, running) if running else value

    def _ifexp(self, node: ast.IfExp) -> Any:
        condition = self.condition(node.test)
        if isinstance(condition, bool):
            return self.value(node.body if condition else node.orelse)

        def side(each: ast.expr) -> dict[str, Any]:
            return {"the result": self.value(each)}

        return self.both_ways(
            condition, [functools.partial(side, each) for each in (node.body, node.orelse)]
        )["the result"]

    def callable(self, value: Any) -> Any:
        """A helper as a function that the language can call, and anything else as it is."""
        helper = source_function(value)
        return functools.partial(self.call_helper, helper) if helper else value

    def _call(self, node: ast.Call) -> Any:
        function = self.value(node.func)
        arguments = self.values(node.args)
        named: dict[str, Any] = {}
        for each in node.keywords:
            named |= {each.arg: self.value(each.value)} if each.arg else self.value(each.value)
        if helper := source_function(function):
            return self.call_helper(helper, *arguments, **named)
        if inspect.isbuiltin(function) or function is range:
            function = _BUILTINS.get(function, function)
        if getattr(function, "__module__", "").startswith("wsmodel.") or any(
            function is each for each in _INSPECTING
        ):
            return function(*map(self.callable, arguments), **{k: self.callable(v) for k, v in named.items()})
        arguments = [
            each.known if isinstance(each, Tensor) and each.known is not None else each for each in arguments
        ]
        if _holds_running([*arguments, *named.values()]):
            hint = "`.to` converts a value" if function in (int, float) else _PLAIN_HINT
            raise InputError(f"{ast.unparse(node.func)} is plain Python, which takes only constexprs; {hint}")
        return combined(lambda *values: own(function(*values, **named)), None, *arguments)
