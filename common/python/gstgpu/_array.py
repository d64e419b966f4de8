# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrays in a borrowed frame, as other libraries take them."""

import ctypes
import itertools
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _dlpack
from ._layout import Shape, describe_caps, packed_strides
from ._library import ALL_STREAMS, READ_ONLY, Error, Library, Planes, finalize, load

_READ = 1
_HOST = (_dlpack.CPU, 0)


# The frames on a GPU that wait to be given back, as they do during a graph capture.
_dropped: deque[Planes] = deque()


def _is_capturing() -> bool:
    """Whether PyTorch or CuPy is known to be capturing a CUDA graph. The driver cannot be asked."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda and hasattr(cuda, "graph") and cuda.is_initialized():
        if cuda.is_current_stream_capturing():
            return True
        # This is where torch.cuda.graph captures, on whichever thread.
        if stream := getattr(cuda.graph, "default_capture_stream", None):
            with cuda.stream(stream):
                if cuda.is_current_stream_capturing():
                    return True

    cuda = getattr(sys.modules.get("cupy"), "cuda", None)
    stream = cuda and hasattr(cuda, "get_current_stream") and cuda.get_current_stream()
    return bool(stream and stream.ptr and stream.is_capturing())


def give_back_dropped(gst: Library) -> None:
    """A tensor may have been used on any stream, even on one that is gone by now. A fence on all
    streams would end a graph capture, so during one the frames wait for a later call."""
    while _dropped and not _is_capturing():
        try:
            planes = _dropped.popleft()
        except IndexError:  # Another thread took it.
            return
        gst.gst_gpu_planes_give_back(ctypes.byref(planes), ALL_STREAMS, None)


def _drop(gst: Library, planes: Planes, device: str) -> None:
    if device.startswith("cuda"):
        _dropped.append(planes)
        give_back_dropped(gst)
    else:
        gst.gst_gpu_planes_give_back(ctypes.byref(planes), ALL_STREAMS, None)


class BorrowedFrame:
    """Keeps a buffer for as long as anything refers to this, and then until the GPU is done."""

    def __init__(self, buffer: int, caps: int) -> None:
        gst = load()
        self.planes = Planes()
        gst.call(gst.gst_gpu_planes_borrow, ctypes.byref(self.planes), buffer, caps, _READ, None)
        self.device: str = gst.gst_gpu_context_get_device_name(self.planes.context).decode()
        finalize(self, _drop, gst, self.planes, self.device).atexit = False
        gst.open_device(self.device)
        self.layout, self.format, self.caps = describe_caps(caps)

    def get_strides(self, plane: int) -> Shape:
        strides = packed_strides(self.layout.planes[plane], self.layout.dtype.itemsize)
        return (self.planes.stride[plane], *strides[1:]) if self.layout.video_format else strides

    def download(self, plane: int) -> NDArray[Any]:
        """Copies a plane to the host, once the default stream has finished with it."""
        gst = load()
        shape, strides = self.layout.planes[plane], self.get_strides(plane)
        reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
        before = -min(reaches[0], 0)  # Rows may run from the bottom up.
        size = sum(map(abs, reaches)) + self.layout.dtype.itemsize
        memory = (READ_ONLY, self.planes.address[plane] - before, size, None, None, None)
        data = numpy.empty(size, numpy.uint8)

        buffer = gst.call(gst.gst_gpu_buffer_new_wrapped, self.planes.context, *memory)
        n_copied = gst.gst_buffer_extract(buffer, 0, data.ctypes.data, size)
        gst.gst_mini_object_unref(buffer)
        if n_copied != size:
            raise Error(f"The frame cannot be copied from {self.device}.")
        return numpy.ndarray(shape, self.layout.dtype, data, before, strides)

    def copy(self) -> "BorrowedFrame":
        """A new buffer with the same pixels, on the same device."""
        gst = load()
        if not (buffer := gst.gst_buffer_copy_deep(self.planes.buffer)):
            raise BufferError(f"The frame cannot be copied on {self.device}.")
        try:
            return BorrowedFrame(buffer, self.caps.address)
        finally:
            gst.gst_mini_object_unref(buffer)

    def prepare(self, stream: int) -> None:
        """Makes a stream wait for the frame. The default one does already."""
        gst = load()
        again = ctypes.byref(Planes())
        gst.call(gst.gst_gpu_planes_borrow, again, self.planes.buffer, self.caps, _READ, stream)
        gst.call(gst.gst_gpu_planes_give_back, again, stream)


class Array:
    """Memory of a frame, for `from_dlpack`, `numpy.asarray` and `__cuda_array_interface__`."""

    def __init__(
        self, borrowed: BorrowedFrame, planes: Sequence[int], length: int | None = None
    ) -> None:
        """Several `planes` are stacked along a new first dimension. One may be cut to `length`."""
        self._borrowed = borrowed
        self._planes = planes
        self._address: int = borrowed.planes.address[planes[0]]
        self._strides = borrowed.get_strides(planes[0])
        self.dtype = borrowed.layout.dtype
        self.shape = borrowed.layout.planes[planes[0]]
        self.device = borrowed.device
        if length is not None:
            self.shape = (length, *self.shape[1:])
        if len(planes) == 1:
            return

        steps = {b - a for a, b in itertools.pairwise(borrowed.planes.address[p] for p in planes)}
        kinds = {(borrowed.layout.planes[p], borrowed.get_strides(p)) for p in planes}
        if len(kinds) > 1 or len(steps) > 1:
            raise BufferError(
                f"The planes of this {borrowed.format} frame are not one array. "
                "Take its .planes, or convert it with gputensor."
            )
        self.shape = (len(planes), *self.shape)
        self._strides = (steps.pop(), *self._strides)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """Copies the pixels to the host."""
        if copy is False:
            raise ValueError("numpy needs a copy of a frame. from_dlpack takes one in place.")
        planes = numpy.stack([self._borrowed.download(p) for p in self._planes])
        pixels = planes if len(planes) > 1 else planes[0, : self.shape[0]]
        return pixels if dtype is None else pixels.astype(dtype, copy=False)

    def _describe(self) -> dict[str, Any]:
        is_packed = self._strides == packed_strides(self.shape, self.dtype.itemsize)
        return {
            "version": 3,
            "data": (self._address, False),
            "typestr": self.dtype.str,
            "shape": self.shape,
            "strides": None if is_packed else self._strides,
        }

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self.device.startswith("cuda"):
            raise AttributeError(f"The frame is on the {self.device} device, not on a GPU.")
        return self._describe() | {"stream": _dlpack.DEFAULT_STREAM}

    def __dlpack_device__(self) -> tuple[int, int]:
        kind, _, number = self.device.partition(":")
        return (_dlpack.CUDA, int(number)) if kind == "cuda" else (_dlpack.CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device = self.__dlpack_device__()
        target = device if dl_device is None else tuple(dl_device)
        if target not in (device, _HOST):
            raise BufferError(f"The frame is on {self.device}. It can go only there or to the CPU.")
        if target != device and copy is False:
            raise BufferError(f"The frame is on {self.device}, so the CPU needs a copy of it.")
        if target == _HOST and (copy or target != device):
            pixels = self.__array__()
            return _dlpack.export(pixels.__array_interface__, _HOST, pixels, max_version, True)

        length = self.shape[0] if len(self._planes) == 1 else None
        array = Array(self._borrowed.copy(), self._planes, length) if copy else self
        if stream and stream not in (_dlpack.DEFAULT_STREAM, _dlpack.NO_STREAM):
            array._borrowed.prepare(stream)
        return _dlpack.export(array._describe(), device, array._borrowed, max_version, bool(copy))
