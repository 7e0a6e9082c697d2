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
from wsmodel._jit.places import Sorter
from wsmodel._jit.programs import Assumed, Call, Program
from wsmodel._jit.solving import fastest, problem_of


@dataclass(frozen=True, eq=False)
class Loaded:
    kernel: _native.Kernel
    program: Program


@functools.cache
def _stream_finder() -> Callable[[Any], tuple[int, int]]:
    from wsmodel._streams import place_of

    return place_of


def is_on_gpu(tensor: Any) -> bool:
    return getattr(tensor, "is_cuda", False)


def _misplacement(name: str, tensor: Any, first: Any) -> str:
    if is_on_gpu(tensor):
        return f"{name} is on {tensor.device}, and another tensor on {first.device}"
    return f"{name} is no PyTorch tensor on a GPU; `interpret` runs a kernel on the CPU"


class Launcher:
    def __init__(self, definition: Definition, *, keeps_refusals: bool = False) -> None:
        """A call that goes to Triton once refused should not pay for each refusal again."""
        self._definition, self._keeps_refusals = definition, keeps_refusals
        self._sorted = Sorter(definition).sorted
        self._lock = threading.RLock()
        #: By a call's kind and the classes of its sizes, each with its kind's kernels.
        self._choices: dict[Hashable, tuple[Choice, dict[Hashable, Loaded]]] = {}
        #: By a call's kind, and then by the values of the knobs and the heuristics.
        self._loaded: dict[Hashable, dict[Hashable, Loaded]] = {}
        self._refusals: dict[Hashable, Error] = {}
        self._tuned_keys: set[Hashable] = set()

    def launch(
        self, grid: Grid, given: dict[str, Any], config: Mapping[str, Any] | None, assume: Assumed | None
    ) -> Loaded:
        places, arguments = self._sorted(given)
        if not places.tensors:
            raise InputError(f"{self._definition.name} got no tensor")
        first = arguments[places.tensors[0]]
        device = first.get_device() if is_on_gpu(first) else None
        compiled_for, sizes = places.classes_of(places.integers_of(arguments))
        kind = [compiled_for, device, places.constants_of(arguments)]
        storages = []
        for i in places.tensors:
            tensor = arguments[i]
            if not is_on_gpu(tensor) or tensor.get_device() != device:
                raise InputError(_misplacement(places.names[i], tensor, first))
            storage = tensor.untyped_storage()
            address = arguments[i] = tensor.data_ptr()
            storages.append((start := storage.data_ptr(), start + storage.nbytes()))
            kind += tensor.dtype, (address | 16) & -(address | 16)
        stream, green_sms = _stream_finder()(first)
        pins = {**(config or {}), "sms": green_sms} if green_sms else dict(config or ())
        key: Any = (*kind, storage_numbers(storages), *pins.items())

        known = self._choices.get((key, sizes))
        if known is None:
            with self._compiling((key, sizes)):
                call = Call(self._definition, grid, given, assume, is_launch=True)
                known = self._choose(key, call, pins, max(0, first.get_device())), self._loaded[key]
                self._choices[key, sizes] = known
        choice, variants = known
        meta = self._definition.completed(given, choice)
        loaded = variants.get(self._variant_of(meta))
        if loaded is None:
            with self._compiling((key, sizes, self._variant_of(meta))):
                call = Call(self._definition, grid, given, assume, is_launch=True)
                self._open(key, call, call.programs([choice])[0], pins, max(0, first.get_device()))
                loaded = variants[self._variant_of(meta)]
        self.run_hooks(choice, meta)
        layout = loaded.program.layout
        try:
            packed = layout.pack(layout.size, *extents_of(grid, meta), *places.running_of(arguments))
        except struct.error as error:
            raise InputError(f"{self._definition.name}: {error}") from None
        _native.check(loaded.kernel.launch(packed, stream))
        return loaded

    @contextlib.contextmanager
    def _compiling(self, what: Hashable) -> Iterator[None]:
        with self._lock:
            if what in self._refusals:
                raise copy.copy(self._refusals[what])
            try:
                yield
            except (InputError, CheckFailedError) as refusal:
                if self._keeps_refusals:
                    # Its traceback would keep the call's tensors.
                    self._refusals[what] = copy.copy(refusal)
                raise

    def _variant_of(self, meta: dict[str, Any]) -> Hashable:
        return tuple(map(meta.get, self._definition.supplied))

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
