"""Chooses a booster's GPU without torch, which is slow to import."""

import ctypes
import functools
import sys

from framework.errors import MedalkitError
from framework.models.member import Context

FEWEST_ROWS_FOR_AUTO = 50_000  # a small table does not fill a GPU


def choose_gpu(context: Context, rows: int, library: str, obstacle: str | None = None) -> int | None:
    """The number of the CUDA device, or None for the CPU. An `obstacle` says why the library cannot use one."""
    device = context.hardware.device
    kind, _, number = device.partition(":")
    if kind != "cuda" and not (kind == "auto" and rows >= FEWEST_ROWS_FOR_AUTO and cuda_devices()):
        return None
    if int(number or 0) >= cuda_devices():
        raise MedalkitError(f"hardware.device={device} is not on this machine. Set it to auto or cpu.")
    if obstacle:
        context.announce(f"{library} trains on the CPU: {obstacle}")
        return None
    return int(number or 0)


@functools.cache
def cuda_devices() -> int:
    """How many the driver shows to this process."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
