"""The prediction for a call of attention in wsmodel.torch."""

from collections.abc import Callable
from typing import Any
from unittest import mock

import wsmodel
from wsmodel._jit.kernel import JitKernel
from wsmodel.torch import _attention_launch, _plans


def predicted_us(job: Callable[[], object]) -> float:
    """The sum over the kernels that it launches."""
    times = []

    def predicting(kernel: JitKernel, grid: Any) -> Callable[..., None]:
        return lambda *given, **named: times.append(kernel.predict[grid](*given, **named).predicted_us)

    def built_in(request: dict[str, Any], *rest: Any) -> Any:
        kernel = _plans.kernel_for(request, *rest)
        times.append(wsmodel.predict(request["problem"], kernel.facts["config"]).predicted_us)
        return kernel

    _plans.known.clear()
    with (
        mock.patch.object(JitKernel, "__getitem__", predicting),
        mock.patch.object(_attention_launch, "kernel_for", built_in),
    ):
        job()
    return float(sum(times))
