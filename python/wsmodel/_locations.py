"""Where the compiled parts of wsmodel, and NVIDIA's libraries, are."""

import os
import sys
from pathlib import Path

INSTALLED = Path(__file__).parent / "native"


def library_path() -> str:
    return os.environ.get("WSMODEL_LIBRARY") or str(INSTALLED / "lib" / "libwsmodel.so")


def program_path() -> str:
    return os.environ.get("WSMODEL_BINARY") or str(INSTALLED / "bin" / "wsmodel")


def announce_nvidia_packages() -> None:
    """Adds the folders of NVIDIA's pip packages to those in which wsmodel seeks CUDA's libraries."""
    folders = [folder for folder in os.environ.get("WSMODEL_LIBRARY_PATH", "").split(":") if folder]
    for entry in sys.path:
        # CUDA 13's packages share one folder, and CUDA 12's each have their own.
        for package in ("cu13", "cuda_nvrtc", "cuda_cupti", "cublas", "cudnn"):
            folder = Path(entry, "nvidia", package, "lib")
            if entry and folder.is_dir() and str(folder) not in folders:
                folders.append(str(folder))
    if folders:
        os.environ["WSMODEL_LIBRARY_PATH"] = ":".join(folders)
