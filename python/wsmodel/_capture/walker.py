"""Runs a kernel's source, with `Tensor` in the place of what only the GPU knows."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from wsmodel import language
from wsmodel._capture import limits
from wsmodel._capture.builder import builder
from wsmodel._capture.expressions import Evaluator, operated
from wsmodel._capture.foreign import own
from wsmodel._capture.merging import merged
from wsmodel._capture.tensor import Tensor, as_tensor, type_of
from wsmodel._errors import InputError
from wsmodel.language._arithmetic import greatest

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


class Walker(Evaluator):
    """One call of a kernel or of a helper."""

    def __init__(
        self, function: Callable[..., Any], names: dict[str, Any], caller: Walker | None = None
    ) -> None:
        super().__init__(function, names, caller.kernels_file if caller else None)
        self.depth: int = caller.depth + 1 if caller else 0
        self.loops = 0

    def run(self) -> Any:
        returned = self.block(self.source.definition.body)
        return returned.value if returned else None

    def block(self, statements: Sequence[Pending]) -> Returned | None:
        pending = list(reversed(statements))
        while pending:
            statement = pending.pop()
            if not isinstance(statement, ast.stmt):
                statement()
                continue
            with self.at(statement):
                builder().take_steps(1)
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
            self.assign(node.target, operated(node.op, self.value(node.target), self.value(node.value)))
        elif isinstance(node, ast.Expr):
            self.value(node.value)
        elif isinstance(node, ast.Assert):
            language.device_assert(
                self.value(node.test), self.value(node.msg) if node.msg else ast.unparse(node.test)
            )
        elif not isinstance(node, (ast.Pass, ast.AnnAssign)):
            raise InputError(f"the statement `{ast.unparse(node).split()[0].rstrip(':')}` is not supported")
        return None

    def role(self, node: ast.With) -> None:
        """Its variables are its own, and a `return` ends only it."""
        role = self.value(node.items[0].context_expr)
        if not isinstance(role, language.role) or len(node.items) > 1 or node.items[0].optional_vars:
            raise InputError("the statement `with` takes one tl.role, and nothing else")
        outside, self.names = self.names, dict(self.names)
        with role:
            self.block(node.body)
        self.names = outside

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
            for value in reversed(builder().unrolled(over)):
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

    def call_helper(self, helper: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
        if self.depth == limits.DEEPEST_CALL:
            raise InputError(f"helpers call each other over {limits.DEEPEST_CALL} deep")
        bound = inspect.signature(helper).bind(*arguments, **named)
        bound.apply_defaults()
        return Walker(helper, {name: own(value) for name, value in bound.arguments.items()}, self).run()
