# SPDX-License-Identifier: LGPL-2.1-or-later
"""The memory that the package's pipelines hold."""

import ctypes
from typing import NamedTuple

from ._array import give_back_dropped
from ._driver import close_idle
from ._library import load


class Memory(NamedTuple):
    """Both figures include memory that is idle."""

    device_bytes: int  # on the one device
    pinned_bytes: int  # in the whole process


def memory(device: str | None = None) -> Memory:
    """What is held for frames and tables. `device` is named as for gpuupload."""
    gst = load()
    _, context = gst.open_device(device)
    sizes = ctypes.c_uint64(), ctypes.c_uint64()
    for name, size in zip((b"device-bytes", b"pinned-bytes"), sizes, strict=True):
        gst.g_object_get(context, name, ctypes.byref(size), None)
    return Memory(*(size.value for size in sizes))


def trim(device: str | None = None) -> None:
    """Gives back the memory that no frame is using, as `torch.cuda.empty_cache` does for PyTorch.
    It also closes the files and decoders that were kept for later requests. A dropped frame is in
    use until the work that was queued at that time has ended."""
    gst = load()
    close_idle()
    give_back_dropped(gst)
    gst.gst_gpu_context_trim(gst.open_device(device)[1])
