# SPDX-License-Identifier: LGPL-2.1-or-later
"""A frame or a tensor that a pipeline has made."""

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from ._array import Array, BorrowedFrame
from ._layout import Shape
from ._library import FORMAT_TIME, SECOND, TIME_NONE, Buffer, Error, Segment, TensorMeta, load


def to_seconds(sample: int, pts: int, convert: Any) -> float:
    """Applies one of GstSegment's conversions, which give a sign and a magnitude."""
    segment = load().gst_sample_get_segment(sample)
    time = ctypes.c_uint64()
    if Segment.from_address(segment).format != FORMAT_TIME:
        return pts / SECOND
    sign: int = convert(segment, FORMAT_TIME, pts, ctypes.byref(time))
    return (sign * time.value if sign else pts) / SECOND


@dataclass(frozen=True)
class Mapping:
    """How gputensor placed a frame of `width` by `height` pixels in its tensor."""

    width: int
    height: int
    scale_x: float
    scale_y: float
    offset_x: float
    offset_y: float

    def to_frame(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Takes positions in the tensor, as numbers or arrays, back to the frame."""
        return x * self.scale_x + self.offset_x, y * self.scale_y + self.offset_y

    def boxes_to_frame(self, boxes: Any) -> Any:
        """Does the same for boxes, whose first four columns are left, top, right and bottom. It
        returns a new array of floats, of the same kind and on the same device."""
        if not hasattr(boxes, "shape"):
            boxes = numpy.array(boxes or numpy.empty((0, 4)), float)
        if not boxes.shape or boxes.shape[-1] < 4:
            raise ValueError(
                f"The boxes have the shape {tuple(boxes.shape)}, but (N, 4) is needed."
            )

        moved = boxes * 1.0
        moved[..., 0:4:2], moved[..., 1:4:2] = self.to_frame(boxes[..., 0:4:2], boxes[..., 1:4:2])
        return moved


class Frame:
    """Speaks DLPack and `__cuda_array_interface__`. It and every tensor that is made from it stay
    valid for as long as they are held, whatever becomes of the pipeline."""

    planes: tuple[Array, ...]
    device: str
    format: str | None  # of video; None for a tensor
    pts: int | None  # in nanoseconds, as is the next
    duration: int | None
    time: float | None  # in seconds from the start of the stream
    mapping: Mapping | None

    def __init__(self, sample: Any) -> None:
        """Takes a `Gst.Sample` of PyGObject."""
        if getattr(getattr(sample, "__gtype__", None), "name", None) != "GstSample":
            raise TypeError(f"A Gst.Sample is needed, not {type(sample).__name__}.")
        # PyGObject's hash of a boxed value is its address. Its pipeline may seek, and stream time
        # follows that.
        self._read(hash(sample) % 2**64, load().gst_segment_to_stream_time_full)

    @classmethod
    def _from_address(cls, sample: int) -> "Frame":
        frame = cls.__new__(cls)
        # Where nothing seeks, running time starts at zero and goes on from one clip to the next.
        frame._read(sample, load().gst_segment_to_running_time_full)
        return frame

    def _read(self, sample: int, convert_time: Any) -> None:
        gst = load()
        buffer, caps = gst.gst_sample_get_buffer(sample), gst.gst_sample_get_caps(sample)
        if not buffer or not caps:
            raise Error("The sample has no buffer, or no caps.")

        borrowed = self._borrowed = BorrowedFrame(buffer, caps)
        times = Buffer.from_address(buffer)
        self.planes = tuple(Array(borrowed, [p]) for p in range(len(borrowed.layout.planes)))
        self.device = borrowed.device
        self.format = borrowed.format
        self.pts = None if times.pts == TIME_NONE else times.pts
        self.duration = None if times.duration == TIME_NONE else times.duration
        self.time = None if self.pts is None else to_seconds(sample, self.pts, convert_time)
        self.mapping = None
        if address := gst.gst_gpu_buffer_get_tensor_meta(buffer):
            m = TensorMeta.from_address(address)
            self.mapping = Mapping(m.width, m.height, m.scale_x, m.scale_y, m.offset_x, m.offset_y)

    def _whole(self) -> Array:
        if len(self.planes) == 1:
            return self.planes[0]
        return Array(self._borrowed, range(len(self.planes)))

    @property
    def shape(self) -> Shape:
        return self._whole().shape

    @property
    def dtype(self) -> numpy.dtype[Any]:
        return self.planes[0].dtype

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._whole().__cuda_array_interface__

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.planes[0].__dlpack_device__()

    def __dlpack__(self, **options: Any) -> object:
        return self._whole().__dlpack__(**options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self._whole().__array__(dtype, copy)
