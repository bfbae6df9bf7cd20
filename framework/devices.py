"""Chooses the device and the precision from the hardware, and keeps the device fed."""

import re
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from framework.errors import MedalkitError
from framework.threads import is_clashing_library_loaded

BATCHES_AHEAD = 2


def choose_device(name: str = "auto", count: int = 1) -> torch.device:
    """The device, or the first of `count` that train together. `auto` passes over a GPU that torch cannot use."""
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kinds = [kind for kind, present in available.items() if present]
    if name != "auto" and name.partition(":")[0] not in kinds:
        raise MedalkitError(f"hardware.device={name} is not on this machine. Choose from: auto, {', '.join(kinds)}.")
    device = torch.device(kinds[0] if name == "auto" else name)
    if device.type == "cuda" and device.index is None:
        gpus = usable_gpus()
        if not gpus and name == "auto":
            warnings.warn(f"The CPU is used instead of the GPU. {_lack_of_kernels(0)}", stacklevel=1)
            return torch.device("cpu")
        if gpus and gpus[0] > 0:
            device = torch.device("cuda", gpus[0])
    first, present = device.index or 0, {"cuda": torch.cuda.device_count(), "mps": 1}.get(device.type)
    if present is not None and first + count > present:
        raise MedalkitError(
            f"hardware.device={name} with hardware.devices={count} needs more than the {present} on this machine."
        )
    for gpu in range(first, first + count) if device.type == "cuda" else ():
        if not _has_kernels(gpu):
            raise MedalkitError(f"hardware.device={name} cannot be used. {_lack_of_kernels(gpu)}")
    return device


def adapter_device(own: str, of_run: str) -> torch.device:
    """Where an adapter runs its pretrained model: on its `own` device unless that is auto, else on the run's."""
    if sys.platform == "darwin" and is_clashing_library_loaded():
        torch.set_num_threads(1)  # an adapter cannot leave this process, and only a second thread crashes
    return choose_device(of_run if own == "auto" else own)


def usable_gpus() -> list[int]:
    """The CUDA devices that this build of torch can run on. It calls the others available too."""
    return list(filter(_has_kernels, range(torch.cuda.device_count() if torch.cuda.is_available() else 0)))


def _has_kernels(gpu: int) -> bool:
    """Code for sm_80 runs on any 8.x, and for compute_80 on anything from 8.0. That for sm_90a runs on 9.0 alone."""
    builds = re.findall(r"(sm|compute)_(\d+)(\d)([af]?)", " ".join(torch.cuda.get_arch_list()))
    if not builds:  # ROCm names its builds otherwise
        return True
    capability = torch.cuda.get_device_capability(gpu)
    for kind, major, minor, suffix in builds:
        built_for = (int(major), int(minor))
        reaches_later_majors = kind == "compute" and not suffix
        is_in_reach = suffix != "a" and (reaches_later_majors or capability[0] == built_for[0])
        if capability == built_for or (is_in_reach and capability > built_for):
            return True
    return False


def _lack_of_kernels(gpu: int) -> str:
    major, minor = torch.cuda.get_device_capability(gpu)
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(gpu)} (sm_{major}{minor}), "
        f"only for {', '.join(torch.cuda.get_arch_list())}. Install a build of torch that has them, choose another "
        "GPU, such as a T4 on Kaggle, or set hardware.device=cpu."
    )


def choose_precision(device: torch.device, name: str = "auto") -> str:
    """bf16 only where it is native, since emulating it is slower than fp32."""
    if name != "auto":
        return name
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


def read_ahead[Read](read: Callable[[np.ndarray], Read], batches: Sequence[np.ndarray]) -> Iterator[Read]:
    """What `read` makes of each batch of positions. While the device works on one, a thread reads the next."""
    with ThreadPoolExecutor(1) as reader:
        ahead = deque(reader.submit(read, positions) for positions in batches[:BATCHES_AHEAD])
        for number in range(BATCHES_AHEAD, len(batches) + BATCHES_AHEAD):
            ahead.extend(reader.submit(read, positions) for positions in batches[number : number + 1])
            yield ahead.popleft().result()


def staged(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """On the host. For CUDA it is pinned, which lets the copy overlap with computing."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory() if device.type == "cuda" else tensor


def sent_to(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """On CUDA, without waiting for the kernels ahead of the copy."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} threads)" if device.type == "cpu" else device.type
