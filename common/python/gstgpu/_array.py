# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arrays in a borrowed frame, as other libraries take them."""

import ctypes
import weakref
from typing import Any

import numpy

from . import _dlpack
from ._layout import Shape, packed_strides
from ._library import ALL_STREAMS, Library, Planes, load

_READ = 1


def _end_loan(gst: Library, planes: Planes, caps: int) -> None:
    # A tensor may have been used on any stream, even on one that is gone by now.
    gst.gst_gpu_planes_give_back(ctypes.byref(planes), ALL_STREAMS, None)
    gst.gst_mini_object_unref(caps)


class Loan:
    """Keeps a buffer for as long as anything refers to this, and then until the GPU is done."""

    def __init__(self, buffer: int, caps: int) -> None:
        gst = load()
        self.planes = Planes()
        gst.call(gst.gst_gpu_planes_borrow, ctypes.byref(self.planes), buffer, caps, _READ, None)
        self._caps = gst.gst_mini_object_ref(caps)
        self.device: str = gst.gst_gpu_context_get_device_name(self.planes.context).decode()
        weakref.finalize(self, _end_loan, gst, self.planes, caps).atexit = False

    def prepare(self, stream: int) -> None:
        """Makes a stream wait for the frame. The default one does already."""
        gst = load()
        again = ctypes.byref(Planes())
        gst.call(gst.gst_gpu_planes_borrow, again, self.planes.buffer, self._caps, _READ, stream)
        gst.call(gst.gst_gpu_planes_give_back, again, stream)


class Array:
    """Memory of a frame, for `from_dlpack` and for readers of `__cuda_array_interface__`."""

    def __init__(
        self, loan: Loan, address: int, dtype: numpy.dtype[Any], shape: Shape, strides: Shape
    ) -> None:
        self._loan = loan
        self._address = address
        self._strides = strides
        self.dtype = dtype
        self.shape = shape
        self.device = loan.device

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
        if copy or (dl_device is not None and tuple(dl_device) != device):
            raise BufferError(f"The frame is on {self.device}. Take it there, and copy the result.")
        if stream and stream not in (_dlpack.DEFAULT_STREAM, _dlpack.NO_STREAM):
            self._loan.prepare(stream)
        return _dlpack.export(self._describe(), device, self._loan, max_version)
