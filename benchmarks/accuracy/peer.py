"""NVIDIA's nvMatmulHeuristics, in terms of wsmodel's settings and knobs. It needs no GPU or driver."""

import ctypes
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import nvMatmulHeuristics as nvmmh

from accuracy.csv_files import Shape, shape_of
from accuracy.errors import InputError
from accuracy.measurements import FP8_TYPES, Row

PEER_NAME = "nvMatmulHeuristics"
PEER_VERSION = version("nvidia-matmul-heuristics")

TYPE_LETTERS = {"bf16": "T", "fp16": "H", "fp32": "S", "e4m3": "Q", "e5m2": "R"}
# Its ctaOrder, as CUTLASS's own use of the library reads it.
RASTERS = ("m", "n")
PICKS_ASKED = 32
MMA_ROWS, MMA_LEAST_WIDTH, MMA_DEPTH = 64, 8, 16
# It has no parameter for any other value of these.
PLAIN_SETTINGS = {
    "layout_a": "mk",
    "layout_b": "nk",
    "gather": "no",
    "beta": "no",
    "bias": "no",
    "activation": "none",
    "epilogue": "none",
    "loader": "tma",
    "sms": "0",
}


@dataclass(frozen=True)
class PeerProblem:
    shape: Shape
    batch: int
    precision: str
    is_fp8: bool
    is_promoted: bool

    @staticmethod
    def of(settings: Mapping[str, str]) -> "PeerProblem":
        """Gives what a sweep file leaves out wsmodel's default."""
        a, b = (settings.get(f"dtype_{operand}", settings.get("dtype", "bf16")) for operand in "ab")
        is_fp8 = a in FP8_TYPES
        d = settings.get("dtype_d", "bf16" if is_fp8 else a)
        if unknown := {a, b, d} - TYPE_LETTERS.keys():
            raise InputError(f"{PEER_NAME} has no type {min(unknown)}")
        types = (a, b, d, "fp32", d) if is_fp8 else (a, "fp32", d)
        precision = "".join(TYPE_LETTERS[name] for name in types)
        is_promoted = is_fp8 and settings.get("accumulation", "promoted") == "promoted"
        return PeerProblem(shape_of(settings), int(settings.get("batch", 1)), precision, is_fp8, is_promoted)


def unmapped_settings(settings: Mapping[str, str]) -> list[str]:
    return [name for name, plain in PLAIN_SETTINGS.items() if settings.get(name, plain) != plain]


class Peer:
    """Its predefined H100 SXM and its CUTLASS 3 target, set up as CUTLASS's kernel generator sets it up."""

    def __init__(self) -> None:
        target = nvmmh.NvMatmulHeuristicsTarget.CUTLASS3
        self._library = nvmmh.NvMatmulHeuristicsInterfaceEx(
            backend=target,
            flags=nvmmh.NvMatmulHeuristicsFlags.PERF_MODEL_BASED_AUTO_TUNING,
            load_discovery_implicitly=False,
            gpu=nvmmh.NvMatmulHeuristicsNvidiaGpu.H100_SXM,
        )
        self._backend = self._library.createBackend(target)
        # CUTLASS's name for operands with K contiguous and a row-major output.
        self._layout = nvmmh.NvMatmulHeuristicsMatmulLayout.TN_ROW_MAJOR
        self._discovered_precisions: set[str] = set()

    def picks(self, settings: Mapping[str, str]) -> list[dict[str, str]]:
        """The knobs of its picks, best first."""
        if unmapped := unmapped_settings(settings):
            raise InputError(f"{PEER_NAME} has no parameter for {unmapped[0]} {settings[unmapped[0]]}")
        problem = PeerProblem.of(settings)
        self._prepare(problem)
        native = self._library.makeNvMatmulHeuristicsProblem(*problem.shape, self._layout, problem.batch)
        picks = self._library.getEx(native, PICKS_ASKED, self._backend, precision=problem.precision)
        return [_knobs_of(pick["kernel"]) for pick in picks]

    def estimate_us(self, row: Row) -> float | None:
        """None where it has no parameters for the row, or declines its config."""
        if unmapped_settings(row.cells) or row["reduction"] == "stream_k":
            return None
        problem = PeerProblem.of(row.cells)
        self._prepare(problem)
        # Its first operand is always wgmma's first, so a swapped kernel is the transposed problem.
        tall, wide = ("n", "m") if row["swap"] == "yes" else ("m", "n")
        native = self._library.makeNvMatmulHeuristicsProblem(
            int(row[tall]), int(row[wide]), int(row["k"]), self._layout, problem.batch
        )
        tile_rows, tile_width, tile_k = (int(row[f"tile_{axis}"]) for axis in (tall, wide, "k"))
        config = self._library.nvmmhKernelConfiguration(
            cta=(tile_rows, tile_width, tile_k),
            instr=(MMA_ROWS, MMA_LEAST_WIDTH, 2 * MMA_DEPTH if problem.is_fp8 else MMA_DEPTH),
            splitK=int(row["split_k"]),
            loadStages=int(row["stages"]),
            gridSwizzle=1,
            ctaOrder=(tall, wide).index(row["raster"]),
            cluster=(int(row[f"cluster_{tall}"]), int(row[f"cluster_{wide}"])),
        )
        # The warp tile decides whether it accepts a config, but does not change the estimate.
        for warp_width in range(tile_width, 0, -MMA_LEAST_WIDTH):
            config.warp = (MMA_ROWS, warp_width, tile_k)
            if (seconds := self._seconds(problem.precision, native, config)) > 0:
                return 1e6 * seconds
        return None

    def _prepare(self, problem: PeerProblem) -> None:
        if problem.precision not in self._discovered_precisions:
            self._library.loadInternalDiscoverySet(self._layout, problem.precision)
            self._discovered_precisions.add(problem.precision)
        is_promoted = ctypes.c_int(problem.is_promoted)
        self._library.setBackendValueProperty(
            self._backend,
            nvmmh.NvMatmulHeuristicsBackendProperty.DISABLE_FAST_ACC_FOR_FP8,
            ctypes.byref(is_promoted),
            ctypes.sizeof(is_promoted),
        )

    def _seconds(self, precision: str, problem: ctypes.Structure, config: ctypes.Structure) -> float:
        # The package's wrappers of this call take no backend, and so could not tell promoted from fast.
        seconds: float = self._library.nvMatmulHeuristicsEstimateSiliconMetricEx(
            self._library.handle,
            precision.encode("ascii"),
            self._backend,
            ctypes.byref(problem),
            ctypes.byref(config),
            nvmmh.NvMatmulHeuristicsSiliconMetric.RUNTIME_S,
            self._library.hardware_descriptor,
        )
        return seconds


def _knobs_of(kernel: Any) -> dict[str, str]:
    knobs = {
        "tile": f"{kernel.cta_tile_m}x{kernel.cta_tile_n}x{kernel.cta_tile_k}",
        "cluster": f"{kernel.cluster_m}x{kernel.cluster_n}",
        "split_k": str(kernel.split_k),
        "raster": RASTERS[kernel.cta_order],
    }
    if kernel.stages:
        knobs["stages"] = str(kernel.stages)
    # wsmodel's usual group in flight would hold one of the two slots, and no load would overlap an MMA.
    if kernel.stages == 2:
        knobs["mma_depth"] = "0"
    return knobs
