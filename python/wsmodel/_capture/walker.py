"""Runs a kernel's source, with `Tensor` in the place of what only the GPU knows."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel import language
from wsmodel._capture import dtypes
from wsmodel._capture.builder import Line, builder
from wsmodel._capture.foreign import own, source_function
from wsmodel._capture.merging import merged
from wsmodel._capture.pointers import BlockPointer, Pointer, TensorDescriptor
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
_RUNNING = (Tensor, Pointer, TensorDescriptor, BlockPointer)
_BUILTINS: dict[Any, Callable[..., Any]] = {
    min: least,
    max: greatest,
    range: language.range,
    print: language.device_print,
}
#: They look only at a value's structure.
_INSPECTING = (len, isinstance, getattr, hasattr, tuple, list, zip, enumerate)
_DEEPEST_CALL = 64


class SourceError(InputError):
    """It has its file and line."""


class StaticAssertionError(SourceError):
    """Triton's autotuner passes over a config that fails one, and so does the solver."""


@dataclass(frozen=True)
class Source:
    file: str
    definition: ast.FunctionDef


@functools.cache
def source_of(function: Callable[..., Any]) -> Source:
    try:
        lines, first = inspect.getsourcelines(function)
    except (OSError, TypeError):
        raise InputError(f"cannot read the source of {function!r}; a kernel must stand in a file") from None
    # A comment or a string in it may start further left than it does.
    indented = lines[0][:1].isspace()
    tree = ast.parse("if True:\n" * indented + "".join(lines))
    definition = next((each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef)), None)
    if definition is None:
        raise InputError("a kernel is a function that def defines")
    ast.increment_lineno(tree, first - 1 - indented)
    return Source(function.__code__.co_filename, definition)


#: A statement, or something to do between two.
Pending = ast.stmt | Callable[[], None]


@dataclass(frozen=True)
class Returned:
    value: Any


def _holds_return(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Return) for each in ast.walk(node))


def _assigned_in(nodes: Sequence[ast.AST]) -> set[str]:
    names = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in names if isinstance(each.ctx, ast.Store)}


def _bounds_of(loop: ast.While) -> list[ast.expr]:
    """The start, the end and the step of `while i < end: ...; i += step`, whose trips the model can count."""
    match loop.test, loop.body[-1]:
        case (
            ast.Compare(ast.Name(name) as start, [ast.Lt()], [end]),
            ast.AugAssign(ast.Name(moved), ast.Add(), step),
        ) if name == moved and name not in _assigned_in(loop.body[:-1]):
            parts = [each for bound in (end, step) for each in ast.walk(bound)]
            named = {each.id for each in parts if isinstance(each, ast.Name)}
            if not named & _assigned_in([loop]) and not any(isinstance(each, ast.Call) for each in parts):
                return [start, end, step]
    return []


def _operated(operation: ast.AST, *operands: Any) -> Any:
    try:
        return _OPERATORS[type(operation)](*operands)
    except TypeError:
        raise InputError(f"the operator does not take {' and '.join(map(repr, operands))}") from None


def _holds_running(value: Any) -> bool:
    return (
        any(map(_holds_running, value)) if isinstance(value, (tuple, list)) else isinstance(value, _RUNNING)
    )


class Walker:
    """One call of a kernel or of a helper."""

    def __init__(
        self, function: Callable[..., Any], names: dict[str, Any], caller: Walker | None = None
    ) -> None:
        self.source = source_of(function)
        self.names = names
        self.function = function
        self.kernels_file: str = caller.kernels_file if caller else self.source.file
        self.depth: int = caller.depth + 1 if caller else 0
        self.loops = 0

    def run(self) -> Any:
        returned = self.block(self.source.definition.body)
        return returned.value if returned else None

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
        except Exception as error:
            kind = StaticAssertionError if isinstance(error, AssertionError) else SourceError
            raise kind(f"{self.source.file}:{node.lineno}: {error}") from None
        finally:
            builder().source_line = outer

    # ---- Statements ----

    def block(self, statements: Sequence[Pending]) -> Returned | None:
        pending = list(reversed(statements))
        while pending:
            statement = pending.pop()
            if not isinstance(statement, ast.stmt):
                statement()
                continue
            with self.at(statement):
                if returned := self.statement(statement, pending):
                    return returned
        return None

    def statement(self, node: ast.stmt, pending: list[Pending]) -> Returned | None:
        """What a constexpr settles joins the `pending` statements, of which the last comes next."""
        if isinstance(node, ast.Return):
            if self.loops:
                raise InputError("a loop that is not unrolled cannot return")
            return Returned(self.value(node.value) if node.value else None)
        if isinstance(node, ast.If):
            return self.branch(node, pending)
        if isinstance(node, ast.For):
            self.loop(node, pending)
        elif isinstance(node, ast.While):
            self.while_loop(node)
        elif isinstance(node, ast.With):
            self.role(node)
        elif isinstance(node, ast.Assign):
            value = self.value(node.value)
            for target in node.targets:
                self.assign(target, value)
        elif isinstance(node, ast.AnnAssign) and node.value:
            self.assign(
                node.target, self.value(node.value), is_constexpr="constexpr" in ast.unparse(node.annotation)
            )
        elif isinstance(node, ast.AugAssign):
            self.assign(node.target, _operated(node.op, self.value(node.target), self.value(node.value)))
        elif isinstance(node, ast.Expr):
            self.value(node.value)
        elif isinstance(node, ast.Assert):
            language.device_assert(
                self.value(node.test), self.value(node.msg) if node.msg else ast.unparse(node.test)
            )
        elif not isinstance(node, (ast.Pass, ast.AnnAssign)):
            raise InputError(f"the statement `{ast.unparse(node).split()[0].rstrip(':')}` is not supported")
        return None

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

    def role(self, node: ast.With) -> None:
        """Its variables are its own, and a `return` ends only it."""
        role = self.value(node.items[0].context_expr)
        if not isinstance(role, language.role) or len(node.items) > 1 or node.items[0].optional_vars:
            raise InputError("the statement `with` takes one tl.role, and nothing else")
        outside, self.names = self.names, dict(self.names)
        with role:
            self.block(node.body)
        self.names = outside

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

    def branch(self, node: ast.If, pending: list[Pending]) -> Returned | None:
        condition = self.condition(node.test)
        if isinstance(condition, bool):
            pending += reversed(node.body if condition else node.orelse)
            return None
        if not _holds_return(node):

            def names_after(body: list[ast.stmt]) -> dict[str, Any]:
                self.block(body)
                return self.names

            self.names = self.both_ways(
                condition, [functools.partial(names_after, each) for each in (node.body, node.orelse)]
            )
            return None

        # What follows the branch belongs to each side that has not returned.
        def result_of(body: list[ast.stmt]) -> dict[str, Any]:
            returned = self.block([*body, *reversed(pending)])
            return {"the result": returned.value if returned else None}

        return Returned(
            self.both_ways(
                condition, [functools.partial(result_of, each) for each in (node.body, node.orelse)]
            )["the result"]
        )

    def loop(self, node: ast.For, pending: list[Pending]) -> None:
        if node.orelse:
            raise InputError("a loop with an else is not supported")
        over = self.value(node.iter)
        if not isinstance(over, language.range):
            for value in reversed(list(over)):
                pending += [
                    *reversed(node.body),
                    functools.partial(self.assign, node.target, value, is_constexpr=True),
                ]
        elif over.makes_one_trip():
            self.assign(node.target, over.bounds()[0])
            pending += reversed(node.body)
        else:
            self.write_loop(node, over.bounds())

    def while_loop(self, node: ast.While) -> None:
        if node.orelse:
            raise InputError("a loop with an else is not supported")
        parts = [self.value(each) for each in _bounds_of(node)]
        if parts and all(type_of(each).is_int() and not getattr(each, "shape", ()) for each in parts):
            # With any other step than a positive one, the loop makes no trip or never ends.
            self.write_loop(node, language.range(*parts[:2], greatest(parts[2], 1)).bounds())
        else:
            self.write_loop(node, language.range(2**31 - 1).bounds(), node.test)

    def write_loop(
        self, node: ast.For | ast.While, bounds: Sequence[Tensor], test: ast.expr | None = None
    ) -> None:
        target = node.target if isinstance(node, ast.For) else None
        assigned = _assigned_in([node]) - _assigned_in([target] if target else [])
        key = f"the condition in line {node.lineno}"
        carried = [name for name in self.names if name in assigned]

        def ask() -> None:
            if test:
                self.names = self.names | {key: as_tensor(self.condition(test))}

        ask()
        carried = [key] * bool(test) + carried
        counter, declaration = builder().fresh(bounds[0].dtype, ())
        firsts: list[Tensor] = []
        declarations = [declaration]

        def carry(first: Any, _: Any) -> Tensor:
            firsts.append(as_tensor(first))
            value, declared = builder().fresh(firsts[-1].dtype, firsts[-1].shape)
            declarations.append(declared)
            return Tensor(value, firsts[-1].dtype, firsts[-1].shape)

        before = self.names
        inside = {name: merged(name, before[name], before[name], carry) for name in carried}
        builder().write(declarations, "for", *[1] * bool(test), *bounds, *firsts)
        self.names = before | inside
        if target:
            self.assign(target, Tensor(counter, bounds[0].dtype, ()))
        self.loops += 1
        with builder().into(builder().lines):
            self.block(node.body)
            ask()
        self.loops -= 1

        yields: list[Tensor] = []
        declarations = []

        def end(first: Tensor, last: Any) -> Tensor:
            yields.append(as_tensor(last, first.dtype))
            value, declared = builder().fresh(first.dtype, first.shape)
            declarations.append(declared)
            return Tensor(value, first.dtype, first.shape)

        self.names = before | {name: merged(name, inside[name], self.names[name], end) for name in carried}
        builder().write(declarations, "end", *yields)

    # ---- Expressions ----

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
        for each in self.value(over.iter):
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
        return own(owner[static(index, "an index")])

    def _binop(self, node: ast.BinOp) -> Any:
        if type(node.op) not in _OPERATORS:
            raise InputError("the operator @ is not supported; use tl.dot")
        return _operated(node.op, self.value(node.left), self.value(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Any:
        value = self.value(node.operand)
        if not isinstance(node.op, ast.Not):
            return _operated(node.op, value)
        return (
            ~value.to(dtypes.int1)
            if isinstance(value, Tensor) and value.known is None
            else not static(value, "it")
        )

    def _compare(self, node: ast.Compare) -> Any:
        operands = self.values([node.left, *node.comparators])
        results = [_operated(op, a, b) for op, a, b in zip(node.ops, operands, operands[1:], strict=False)]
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

    def call_helper(self, helper: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        if self.depth == _DEEPEST_CALL:
            raise InputError(f"helpers call each other over {_DEEPEST_CALL} deep")
        bound = inspect.signature(helper).bind(*arguments, **named)
        bound.apply_defaults()
        return Walker(helper, {name: own(value) for name, value in bound.arguments.items()}, self).run()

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
            hint = "`.to` converts a value" if function in (int, float) else "a helper needs a jit decorator"
            raise InputError(f"{ast.unparse(node.func)} is plain Python, which takes only constexprs; {hint}")
        return combined(lambda *values: own(function(*values, **named)), None, *arguments)
