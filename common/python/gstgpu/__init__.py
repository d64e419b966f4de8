# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frames from GStreamer pipelines as GPU tensors, and back, with no copy.

for frame in gstgpu.frames("filesrc location=a.mp4 ! decodebin ! gpuupload ! gputensor"):
    model(torch.from_dlpack(frame))
"""

from ._array import Array
from ._frame import Frame, Mapping
from ._library import Error
from ._memory import Memory, memory, trim
from ._reader import Reader, frames
from ._writer import Writer

__all__ = [
    "Array",
    "Error",
    "Frame",
    "Mapping",
    "Memory",
    "Reader",
    "Writer",
    "frames",
    "memory",
    "trim",
]
