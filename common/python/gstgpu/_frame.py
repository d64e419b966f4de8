# SPDX-License-Identifier: LGPL-2.1-or-later
"""A frame or a tensor that a pipeline has made."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy

from ._array import Array, Loan
from ._layout import Shape, packed_strides, read_format, read_layout
from ._library import TIME_NONE, Buffer, Error, TensorMeta, load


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


class Frame:
    """Speaks DLPack and `__cuda_array_interface__`. It and every tensor that is made from it stay
    valid for as long as they are held, whatever becomes of the pipeline."""

    planes: tuple[Array, ...]
    device: str
    format: str | None  # of video; None for a tensor
    pts: int | None  # in nanoseconds, as is the next
    duration: int | None
    mapping: Mapping | None

    def __init__(self, sample: Any) -> None:
        """Takes a `Gst.Sample` of PyGObject."""
        if getattr(getattr(sample, "__gtype__", None), "name", None) != "GstSample":
            raise TypeError(f"A Gst.Sample is needed, not {type(sample).__name__}.")
        # PyGObject's hash of a boxed value is its address.
        self._read(hash(sample) % 2**64)

    @classmethod
    def _from_address(cls, sample: int) -> "Frame":
        frame = cls.__new__(cls)
        frame._read(sample)
        return frame

    def _read(self, sample: int) -> None:
        gst = load()
        buffer, caps = gst.gst_sample_get_buffer(sample), gst.gst_sample_get_caps(sample)
        if not buffer or not caps:
            raise Error("The sample has no buffer, or no caps.")

        loan = Loan(buffer, caps)
        layout = read_layout(caps)
        planes = []
        for p, shape in enumerate(layout.planes):
            strides = packed_strides(shape, layout.dtype.itemsize)
            if layout.video_format:
                strides = (loan.planes.stride[p], *strides[1:])
            planes.append(Array(loan, loan.planes.address[p], layout.dtype, shape, strides))

        times = Buffer.from_address(buffer)
        self.planes = tuple(planes)
        self.device = loan.device
        self.format = read_format(caps)
        self.pts = None if times.pts == TIME_NONE else times.pts
        self.duration = None if times.duration == TIME_NONE else times.duration
        self.mapping = None
        if address := gst.gst_gpu_buffer_get_tensor_meta(buffer):
            m = TensorMeta.from_address(address)
            self.mapping = Mapping(m.width, m.height, m.scale_x, m.scale_y, m.offset_x, m.offset_y)

    def _whole(self) -> Array:
        first = self.planes[0]
        if len(self.planes) == 1:
            return first

        steps = {b._address - a._address for a, b in itertools.pairwise(self.planes)}
        if len({(plane.shape, plane._strides) for plane in self.planes}) > 1 or len(steps) > 1:
            raise BufferError(
                f"The planes of this {self.format} frame are not one array. Take its .planes, or "
                "convert it with gputensor."
            )
        shape, strides = (len(self.planes), *first.shape), (steps.pop(), *first._strides)
        return Array(first._loan, first._address, first.dtype, shape, strides)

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
