import ctypes
import os
from pathlib import Path

import pytest

if "WSMODEL_BINARY" in os.environ:
    os.environ["WSMODEL_LIBRARY"] = str(Path(os.environ["WSMODEL_BINARY"]).with_name("libwsmodel.so"))


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WSMODEL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield Path(os.environ["WSMODEL_CACHE_DIR"])


class HostKernel:
    """Does on the CPU what a GEMM's arguments say, and holds them to what its request promised."""

    def __init__(self, request):
        self.problem = request["problem"]

    def workspace_bytes(self, _arguments):
        return 32

    def launch(self, arguments, _stream):
        import torch

        from wsmodel.torch._arguments import GemmArguments

        x, p = GemmArguments.from_buffer_copy(arguments), self.problem
        dtype = {"bf16": torch.bfloat16, "fp16": torch.float16}[p["dtype"]]

        def view(address, rows, columns, pitch, stride, transposed=False, align=2):
            assert pitch >= (rows if transposed else columns)
            assert address % align == 2 * stride % align == 0
            sizes, strides = (
                (x.batch, rows, columns),
                (stride, 1, pitch) if transposed else (stride, pitch, 1),
            )
            span = 1 + sum((size - 1) * step for size, step in zip(sizes, strides, strict=True))
            memory = (ctypes.c_char * (2 * span)).from_address(address)
            return torch.frombuffer(memory, dtype=dtype).as_strided(sizes, strides)

        assert x.workspace
        assert bool(x.bias) == p["bias"]
        a = view(x.a, x.m, x.k, x.lda, x.stride_a, p["layout_a"] == "km", p["align_a_bytes"])
        b = view(x.b, x.n, x.k, x.ldb, x.stride_b, p["layout_b"] == "kn", p["align_b_bytes"])
        bias = view(x.bias, 1, x.n, x.n, 0).float() if x.bias else 0
        view(x.d, x.m, x.n, x.n, x.stride_d).copy_(a.float() @ b.float().mT + bias)
        return 0


@pytest.fixture
def device(monkeypatch):
    """A GPU if there is one, and otherwise the CPU with a stand-in for the kernels."""
    import torch

    from wsmodel.torch import _launch

    torch.manual_seed(0)
    if torch.cuda.is_available():
        return "cuda"
    monkeypatch.setattr(_launch._native, "Kernel", HostKernel)
    monkeypatch.setattr(_launch, "current_stream", lambda _device: 0)
    monkeypatch.setattr(_launch, "allocate", lambda size, _device, _stream: size)
    monkeypatch.setattr(_launch, "release", lambda _address: None)
    monkeypatch.setattr(_launch, "is_served", lambda tensor: tensor.dtype in _launch.DTYPES)
    monkeypatch.setattr(_launch, "_plans", {})
    return "cpu"
