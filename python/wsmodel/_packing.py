"""Low-bit weights in the layout that the kernels read. Nothing here needs a GPU."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from wsmodel import _native
from wsmodel._errors import InputError
from wsmodel._matrices import host_tensor, is_tensor, matrix_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats = NDArray[np.float32]


class PackedWeights:
    """A packed n x k matrix. Store `data`, and give it to this constructor, which checks it.

    A blob is anything bytes-like, or a tensor of bytes.
    """

    #: The blob, with its header.
    data: bytes | bytearray | memoryview
    n: int
    k: int
    dtype: str
    group_size: int
    zero_points: bool
    #: "bf16" or "fp16", which the activations must have too.
    scale_dtype: str

    def __init__(self, blob: object) -> None:
        self.data = _bytes_of(blob)
        with _native.borrowed(self.data) as (address, size):
            facts = _native.result_of("packed_format", address, size)
        self.n, self.k, self.dtype = facts["n"], facts["k"], facts["dtype"]
        self.group_size, self.zero_points = facts["group_size"], facts["zero_points"]
        self.scale_dtype = facts["scale_dtype"]

    def dequantize(self) -> Floats:
        """What the kernel multiplies by: (value - zero) * scale, rounded once to `scale_dtype`."""
        import numpy as np

        # The library fills as much as the header says, whatever has become of the attributes.
        packed = PackedWeights(self.data)
        weights = np.empty((packed.n, packed.k), np.float32)
        _read_into("dequantize", packed, weights)
        return weights

    def __repr__(self) -> str:
        facts = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if name != "data")
        return f"PackedWeights({facts})"

    def __reduce__(self) -> tuple[type[PackedWeights], tuple[bytearray]]:
        return PackedWeights, (bytearray(self.data),)


class UnpackedWeights(NamedTuple):
    """As `pack_weights` takes them, in float32."""

    values: Floats
    scales: Floats
    zeros: Floats | None


def pack_weights(
    values: object,
    scales: object,
    dtype: object = "int4",
    group_size: int = 128,
    zeros: object = None,
    scale_dtype: object = "bf16",
    *,
    codes: bool = False,
) -> PackedWeights:
    """Packs weights that are quantized already, from NumPy arrays or tensors on any device.

    `values` is [n, k], and each is exactly a value of `dtype`, or with `codes`, its stored code. `scales` and
    `zeros` are [n, ceil(k / group_size)]. A `group_size` of 0 or -1 gives each row one scale.
    """
    request = {
        "dtype": _type_name(dtype),
        "group_size": _group_size(group_size),
        "scale_dtype": _type_name(scale_dtype),
        "encoding": "codes" if codes else "values",
    }
    return _pack("pack_weights", request, values=values, scales=scales, zeros=zeros)


def pack_gptq(
    qweight: object,
    scales: object,
    qzeros: object,
    g_idx: object = None,
    *,
    checkpoint_format: str = "gptq",
    bits: int | None = None,
    group_size: int | None = None,
    scale_dtype: object = None,
    keep_zeros: bool = False,
) -> PackedWeights:
    """Packs a layer's tensors as a GPTQ checkpoint has them, without act-order.

    `checkpoint_format` is the config's: "gptq" stores each zero less one, and "gptq_v2" as it is. Programs
    differ in how they store a zero of 0, and an error then asks for "autogptq", "gptqmodel" or
    "gptqmodel_old". `bits` and `group_size` follow from the shapes, and fp16 scales stay so unless
    `scale_dtype` says otherwise. A symmetric layer becomes a signed type without zero points, unless
    `keep_zeros`.
    """
    request = {
        "checkpoint_format": checkpoint_format,
        "bits": bits,
        "group_size": _group_size(group_size),
        "scale_dtype": _type_name(scale_dtype),
        "symmetric": "unsigned" if keep_zeros else "signed",
    }
    # Loaders leave an empty tensor where there is no act-order.
    if getattr(g_idx, "shape", None) == (0,):
        g_idx = None
    return _pack("pack_gptq", request, qweight=qweight, scales=scales, qzeros=qzeros, g_idx=g_idx)


def pack_awq(
    qweight: object,
    scales: object,
    qzeros: object,
    *,
    group_size: int | None = None,
    scale_dtype: object = None,
) -> PackedWeights:
    """Packs a layer's tensors as a 4-bit checkpoint of AWQ's GEMM version has them. See `pack_gptq`."""
    request = {"group_size": _group_size(group_size), "scale_dtype": _type_name(scale_dtype)}
    return _pack("pack_awq", request, qweight=qweight, scales=scales, qzeros=qzeros)


def unpack_weights(blob: object) -> UnpackedWeights:
    """The values, scales and zeros of a blob or of `PackedWeights`."""
    import numpy as np

    packed = PackedWeights(blob)
    groups = -(-packed.k // (packed.group_size or packed.k))
    values, scales = np.empty((packed.n, packed.k), np.float32), np.empty((packed.n, groups), np.float32)
    parts = UnpackedWeights(values, scales, np.empty_like(scales) if packed.zero_points else None)
    _read_into("unpack_weights", packed, *parts)
    return parts


def _type_name(dtype: object) -> str | None:
    return None if dtype is None else str(getattr(dtype, "__name__", dtype))


def _group_size(size: int | None) -> int | None:
    return 0 if size == -1 else size


def _bytes_of(blob: Any) -> bytes | bytearray | memoryview:
    if isinstance(blob, PackedWeights):
        return blob.data
    if isinstance(blob, bytes | bytearray):
        return blob
    if is_tensor(blob):
        tensor = host_tensor("blob", blob).contiguous()
        return bytearray((ctypes.c_char * tensor.nbytes).from_address(tensor.data_ptr()))
    try:
        view = memoryview(blob)
    except TypeError:
        raise InputError(f"blob: expected bytes, not a {type(blob).__name__}") from None
    return view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()


def _pack(function: str, request: Mapping[str, object], **inputs: object) -> PackedWeights:
    matrices = [
        None if value is None else ctypes.pointer(matrix_of(name, value)) for name, value in inputs.items()
    ]
    blob = bytearray(_native.call(function, request, *matrices, None, ctypes.c_size_t(0))["bytes"])
    with _native.borrowed(blob) as (address, size):
        _native.call(function, request, *matrices, address, size, stacklevel=4)
    return PackedWeights(blob)


def _read_into(function: str, packed: PackedWeights, *arrays: Floats | None) -> None:
    outputs = [None if array is None else ctypes.c_void_p(array.ctypes.data) for array in arrays]
    with _native.borrowed(packed.data) as (address, size):
        _native.check(getattr(_native.library(), f"wsmodel_{function}")(address, size, *outputs))
