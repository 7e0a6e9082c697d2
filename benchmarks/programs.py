"""The kernels in examples/ through wsmodel.jit, beside the same source under Triton's autotuner.

Usage: PYTHONPATH=. python benchmarks/programs.py speed|widened|roles|search|first|later [CASE...] [--seed N]

speed    first picks and their predictions, beside Triton and a library
widened  the matmul with more tiles to choose from, beside a library
roles    the examples whose roles are written by hand, beside the built-in kernels
search   first picks beside the best of the solver's short list
first    the time of a first call: with an empty cache, and in a new process
later    the host's time in later calls, beside Triton's
"""

import argparse
import functools
import multiprocessing
import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import wsmodel
import wsmodel.torch
from program_cases import CASES, ROLE_CASES, Asking, Case, Maker, error_of
from timing import median_us
from wsmodel.torch import _plans

SHORT_LIST = 12
REST_S = 0.02
BESIDE_HEADER = "case,sizes,wsmodel_us,predicted_us,library,library_us"
#: The matmul's tiles may have any size, and the built-in GEMM's are no powers of two either.
WIDENED = {"BM": range(64, 257, 64), "BN": range(64, 257, 16), "BK": [64, 128]}


def cudnn(q: Tensor, k: Tensor, v: Tensor, causal: bool = False) -> Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=causal)[0]


def built_in_fp8(a: Tensor, b: Tensor) -> Tensor:
    """Like the example, it does not promote its sums, which no function of wsmodel.torch offers."""
    sizes = {"m": a.shape[0], "n": b.shape[1], "k": a.shape[1]}
    problem = {"kernel": "gemm", **sizes, "dtype": "e4m3", "scale": "none", "accumulation": "fast"}
    kernel = _plans.kernel_for({"problem": problem}, a, 0)
    d = a.new_empty((sizes["m"], sizes["n"]), dtype=torch.bfloat16)
    plan = _plans.Plan.of(kernel, "gemm", sizes, ("a", "b", "d", "workspace"))
    plan.launch((a.data_ptr(), b.data_ptr(), d.data_ptr()), (), a.get_device(), 0)
    return d


def library_for(name: str) -> tuple[str, Callable[..., Tensor]] | None:
    if name in ("linear_layernorm", "softmax", "layernorm"):
        return "torch.compile", torch.compile(CASES[name].reference, dynamic=False)
    others: dict[str, tuple[str, Callable[..., Tensor]]] = {
        "matmul": ("built-in", wsmodel.torch.matmul),
        "matmul_fp8": ("built-in", built_in_fp8),
        "attention": ("cuDNN", cudnn),
        "attention_causal": ("cuDNN", cudnn),
    }
    return others.get(name)


def shapes_of(name: str, seed: int) -> Iterator[tuple[int, ...]]:
    """Its own, and one that is drawn around the first."""
    case, draw = CASES[name], random.Random(f"{name} {seed}")
    yield from case.timed
    yield tuple(
        16 * round(size * draw.uniform(0.5, 1.5) / 16) if axis in case.drawn else size
        for axis, size in enumerate(case.timed[0])
    )


def checked(
    name: str, case: Case, kernels: Sequence[Any], inputs: Sequence[Any]
) -> list[Callable[[], Tensor]]:
    """Long sums of FP8, and weights in 16 bits, round beyond the tolerance under Triton too."""
    expected, plain = case.expected(inputs), CASES[name]
    errors = [error_of(case.run(each, inputs), expected) for each in kernels]
    if not all(error <= 1 for error in errors):
        allowed = 1.25 * error_of(plain.run(plain.module.kernel, inputs), expected)
        if not all(error <= allowed for error in errors):
            raise RuntimeError(f"{case.example} is off by {errors} times its tolerance")
    return [functools.partial(case.run, each, inputs) for each in kernels]


def answer_of(case: Case, way: Any, inputs: Sequence[Any], **options: Any) -> Any:
    machine = "h200" if "H200" in torch.cuda.get_device_name() else "h100"
    case.run(asking := Asking(way, machine=machine, **options), inputs)
    return asking.answer


def speed(names: Sequence[str], seed: int) -> None:
    print("case,sizes,wsmodel_us,predicted_us,gb_per_s,triton_us,speedup,library,library_us")
    with_dots, errors = [], []
    for name in names:
        case = CASES[name]
        for sizes in shapes_of(name, seed):
            kernel, inputs = wsmodel.jit(case.module.kernel), case.inputs(Maker("cuda"), *sizes)
            jobs = checked(name, case, [kernel, case.module.kernel], inputs)
            if library := library_for(name):
                jobs.append(functools.partial(library[1], *inputs, **case.options))
                jobs[-1]()
            own, triton, *other = median_us(jobs, REST_S)
            prediction = answer_of(case, kernel.predict, inputs)
            moved = prediction.gb_per_s * prediction.predicted_us
            row = f"{own:.1f},{prediction.predicted_us:.1f},{moved / own:.0f},{triton:.1f},{triton / own:.3f}"
            peer = f"{library[0]},{other[0]:.1f}" if library else ","
            print(name, "x".join(map(str, sizes)), row, peer, sep=",", flush=True)
            with_dots += [triton / own] * (prediction.tflops > 0)
            errors.append(abs(prediction.predicted_us / own - 1))
    if with_dots:
        print(f"with a dot: {statistics.geometric_mean(with_dots):.3f} times Triton", file=sys.stderr)
    print(f"error: {statistics.mean(errors):.1%} on average, {max(errors):.1%} at worst", file=sys.stderr)


def beside(name: str, case: Case, kernel: Any, library: tuple[str, Callable[..., Tensor]], seed: int) -> None:
    for sizes in shapes_of(name, seed):
        inputs = case.inputs(Maker("cuda"), *sizes)
        jobs = checked(name, case, [kernel], inputs)
        jobs.append(functools.partial(library[1], *inputs))
        jobs[-1]()
        own, other = median_us(jobs, REST_S)
        predicted = answer_of(case, kernel.predict, inputs).predicted_us
        row = f"{own:.1f},{predicted:.1f},{library[0]},{other:.1f}"
        print(name, "x".join(map(str, sizes)), row, sep=",", flush=True)


def widened(names: Sequence[str], seed: int) -> None:
    print(BESIDE_HEADER)
    for name in (each for each in names if CASES[each].example == "matmul"):
        library = library_for(name)
        assert library is not None
        beside(name, CASES[name], wsmodel.jit(CASES[name].module.kernel, knobs=WIDENED), library, seed)


def roles(names: Sequence[str], seed: int) -> None:
    print(BESIDE_HEADER)
    built_in: dict[str, Callable[..., Tensor]] = {
        "matmul": wsmodel.torch.matmul,
        "attention": lambda *inputs: wsmodel.torch.attention(*(each[None] for each in inputs)),
    }
    for name in (each for each in names if each in built_in):
        case = ROLE_CASES[f"{name}_roles"]
        beside(name, case, case.module.kernel, ("built-in", built_in[name]), seed)


def search(names: Sequence[str], seed: int) -> None:
    print("case,sizes,predicted_us,measured_us,share_of_best,config")
    for name in names:
        case, sizes = CASES[name], [*shapes_of(name, seed)][-1]
        kernel, inputs = wsmodel.jit(case.module.kernel), case.inputs(Maker("cuda"), *sizes)
        listed = answer_of(case, kernel.solve, inputs, top=SHORT_LIST, method="enumerate").candidates
        kernels = [kernel, *(Asking(kernel, config=each.config) for each in listed)]
        times = median_us(checked(name, case, kernels, inputs), REST_S)
        labels = [("", "first pick")] + [
            (f"{each.predicted_us:.1f}", " ".join(f"{key}={value}" for key, value in each.config.items()))
            for each in listed
        ]
        for (predicted, config), us in zip(labels, times, strict=True):
            row = f"{predicted},{us:.1f},{min(times) / us:.3f},{config}"
            print(name, "x".join(map(str, sizes)), row, sep=",", flush=True)


def host_us(call: Callable[[], object]) -> float:
    # So few that the driver's queue does not fill.
    calls = 50
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - began) / calls * 1e6


def first_call_s(name: str, cache: str) -> float:
    os.environ["WSMODEL_CACHE_DIR"] = cache
    case = CASES[name]
    inputs, kernel = case.inputs(Maker("cuda"), *case.timed[0]), case.module.kernel
    torch.cuda.synchronize()
    began = time.perf_counter()
    case.run(wsmodel.jit(kernel), inputs)
    return time.perf_counter() - began


def first(names: Sequence[str], _: int) -> None:
    """This process has not touched the GPU or wsmodel's library, so each child starts as a new one does."""
    print("case,empty_cache_s,warm_cache_ms", flush=True)
    for name in names:
        with tempfile.TemporaryDirectory() as cache, multiprocessing.Pool(1, maxtasksperchild=1) as pool:
            cold, warm = (pool.apply(first_call_s, (name, cache)) for _ in range(2))
        print(f"{name},{cold:.2f},{warm * 1e3:.0f}", flush=True)


def later(names: Sequence[str], _: int) -> None:
    print("case,later_us,triton_later_us")
    for name in names:
        case = CASES[name]
        kernels = wsmodel.jit(case.module.kernel), case.module.kernel
        jobs = checked(name, case, kernels, case.inputs(Maker("cuda"), *case.timed[0]))
        rounds = [[host_us(job) for job in jobs] for _ in range(9)]
        print(
            name, *(f"{statistics.median(own):.1f}" for own in zip(*rounds, strict=True)), sep=",", flush=True
        )


def main() -> None:
    parts = {part.__name__: part for part in (speed, widened, roles, search, first, later)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in set(arguments.cases) - CASES.keys():
        parser.error(f"there is no case {name}")
    torch.manual_seed(arguments.seed)
    if arguments.part != "first":
        wsmodel.torch.configure(regime="burst")
    parts[arguments.part](arguments.cases or list(CASES), arguments.seed)


if __name__ == "__main__":
    main()
