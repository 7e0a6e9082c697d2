"""Launches. The first of a kind solves and compiles, and the rest only look that up."""

from __future__ import annotations

import contextlib
import copy
import functools
import struct
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from wsmodel import _native
from wsmodel._errors import CheckFailedError, Error, InputError
from wsmodel._jit.arrays import is_array, storage_numbers
from wsmodel._jit.definition import Choice, Definition
from wsmodel._jit.grids import Grid, extents_of
from wsmodel._jit.programs import Assumed, Call, Program, facts_of_integer, is_descriptor, leaves_of
from wsmodel._jit.solving import fastest, problem_of


@dataclass(frozen=True, eq=False)
class Loaded:
    kernel: _native.Kernel
    program: Program


@functools.lru_cache(maxsize=1 << 14)
def _classes_of(value: int, is_specialized: bool) -> tuple[Hashable, int]:
    """What a kernel is compiled for, and which half of which octave the knobs are chosen for."""
    dtype, multiple, is_one = facts_of_integer(value, is_specialized=is_specialized)
    bits = (value - 1).bit_length()
    return (dtype.text, multiple, is_one), 2 * bits - (value <= 3 << bits >> 2) if value > 32 else 0


@functools.cache
def _stream_finder() -> Callable[[Any], tuple[int, int]]:
    from wsmodel._streams import place_of

    return place_of


def is_on_gpu(tensor: Any) -> bool:
    return bool(getattr(tensor, "is_cuda", False))


class Launcher:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._constants = definition.constexprs | definition.supplied
        self._lock = threading.RLock()
        #: By a call's kind and the classes of its sizes.
        self._choices: dict[Hashable, Choice] = {}
        #: By a call's kind, and then by the values of the knobs and the heuristics.
        self._loaded: dict[Hashable, dict[Hashable, Loaded]] = {}
        self._refusals: dict[Hashable, Error] = {}
        self._tuned_keys: set[Hashable] = set()

    def launch(
        self, grid: Grid, given: dict[str, Any], config: Mapping[str, Any] | None, assume: Assumed | None
    ) -> Loaded:
        kind: list[object] = []
        sizes, values, storages = [], [], []
        first = None
        for name, argument in given.items():
            if name in self._constants:
                kind.append((name, type(argument), tuple(argument) if type(argument) is list else argument))
                continue
            is_plain = type(argument) is int or type(argument) is float or hasattr(argument, "data_ptr")
            if not is_plain:
                kind.append(self._structure_of(argument))
            for leaf, value in ((name, argument),) if is_plain else leaves_of(name, argument):
                if type(value) is int:
                    compiled_for, size = _classes_of(value, name not in self._definition.unspecialized)
                    kind.append(compiled_for)
                    sizes.append(size)
                elif isinstance(value, (float, bool)):
                    kind.append(isinstance(value, float))
                else:
                    first = value if first is None else first
                    self._check_place(leaf, value, first)
                    storage, address = value.untyped_storage(), value.data_ptr()
                    storages.append((start := storage.data_ptr(), start + storage.nbytes()))
                    kind.append((value.dtype, (address | 16) & -(address | 16)))
                    value = address
                values.append(value)
        if first is None:
            raise InputError(f"{self._definition.name} got no tensor")
        stream, green_sms = _stream_finder()(first)
        device = max(0, first.get_device())
        pins = dict(config or {}) | ({"sms": green_sms} if green_sms else {})
        key: Any = (*kind, storage_numbers(storages), device, *pins.items())

        choice = self._choices.get((key, *sizes))
        if choice is None:
            with self._compiling((key, *sizes)):
                choice = self._choices[(key, *sizes)] = self._choose(
                    key, Call(self._definition, grid, given, assume, is_launch=True), pins, device
                )
        meta = self._definition.completed(given, choice)
        loaded = self._loaded[key].get(self._variant_of(meta))
        if loaded is None:
            with self._compiling((key, *sizes, self._variant_of(meta))):
                call = Call(self._definition, grid, given, assume, is_launch=True)
                self._open(key, call, call.programs([choice])[0], pins, device)
                loaded = self._loaded[key][self._variant_of(meta)]
        self.run_hooks(choice, meta)
        layout = loaded.program.layout
        try:
            packed = layout.pack(layout.size, *extents_of(grid, meta), *values)
        except struct.error as error:
            raise InputError(f"{self._definition.name}: {error}") from None
        _native.check(loaded.kernel.launch(packed, stream))
        return loaded

    @contextlib.contextmanager
    def _compiling(self, what: Hashable) -> Iterator[None]:
        """A call that then goes to Triton should not pay for each refusal again."""
        with self._lock:
            if what in self._refusals:
                raise copy.copy(self._refusals[what])
            try:
                yield
            except (InputError, CheckFailedError) as refusal:
                # Its traceback would keep the call's tensors.
                self._refusals[what] = copy.copy(refusal)
                raise

    @staticmethod
    def _check_place(name: str, tensor: Any, first: Any) -> None:
        if not is_on_gpu(tensor):
            raise InputError(f"{name} is no PyTorch tensor on a GPU; `interpret` runs a kernel on the CPU")
        if tensor is not first and tensor.get_device() != first.get_device():
            raise InputError(f"{name} is on {tensor.device}, and another tensor on {first.device}")

    def _structure_of(self, argument: Any) -> Hashable:
        if is_descriptor(argument):
            # A config's hook sets the block's shape, and then the config stands for it.
            is_hooked = self._definition.tuner and any(
                each.pre_hook for each in self._definition.tuner.configs
            )
            return getattr(argument, "padding", None), len(argument.shape) if is_hooked else tuple(
                argument.block_shape
            )
        if isinstance(argument, tuple):
            return tuple(map(self._structure_of, argument))
        return argument if argument is None or isinstance(argument, str) else is_array(argument)

    def _variant_of(self, meta: dict[str, Any]) -> Hashable:
        return tuple([meta[name] for name in self._definition.supplied if name in meta])

    def _choose(self, key: Hashable, call: Call, pins: dict[str, Any], device: int) -> Choice:
        """Other sizes are compiled for again only if they are better served by other constexprs."""
        loaded = self._loaded.setdefault(key, {})
        choices = self._definition.choices(call.given)
        if len(choices) == 1:
            return choices[0]
        programs = call.programs(choices)
        if not loaded and len(programs) == 1:
            return self._open(key, call, programs[0], pins, device)
        program, prediction = fastest(programs, pins, {"engine": "sim" if loaded else "analytic"})
        choice = program.choice_in(prediction.config)
        return (
            choice
            if self._variant_of(call.meta_of(choice)) in loaded
            else self._open(key, call, program, pins, device)
        )

    def _open(self, key: Hashable, call: Call, program: Program, pins: dict[str, Any], device: int) -> Choice:
        kernel = _native.Kernel({"problem": problem_of(program), "config": pins, "device": device})
        choice = program.choice_in(kernel.facts["config"])
        self._loaded[key].setdefault(self._variant_of(call.meta_of(choice)), Loaded(kernel, program))
        return choice

    def run_hooks(self, choice: Choice, meta: dict[str, Any]) -> None:
        """As under Triton, `reset_to_zero` and the autotuner's hook act on the call that would tune."""
        tuner = self._definition.tuner
        if (
            tuner is not None
            and len(tuner.configs) > 1
            and (tuner.reset_to_zero or tuner.user_defined_pre_hook)
        ):
            key = (
                *(meta[name] for name in tuner.keys if name in meta),
                *(each.dtype for each in meta.values() if is_array(each)),
            )
            if key not in self._tuned_keys:
                self._tuned_keys.add(key)
                tuner.pre_hook(meta, reset_only=True)
        if choice.pre_hook:
            choice.pre_hook(meta)
