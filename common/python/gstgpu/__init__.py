# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frames from GStreamer pipelines as GPU tensors, and back, with no copy.

with gstgpu.Sources(["rtsp://camera/", "clip.mp4"], width=640, height=640) as sources:
    for batch in sources:
        model(torch.from_dlpack(batch))
"""

from ._array import Array
from ._batch import Batch, Row, crops
from ._frame import Frame, Mapping
from ._library import Error
from ._memory import Memory, memory, trim
from ._reader import Reader, frames
from ._sources import Sources
from ._stream import Launch
from ._video import Video
from ._writer import Writer

__all__ = [
    "Array",
    "Batch",
    "Error",
    "Frame",
    "Launch",
    "Mapping",
    "Memory",
    "Reader",
    "Row",
    "Sources",
    "Video",
    "Writer",
    "crops",
    "frames",
    "memory",
    "trim",
]
