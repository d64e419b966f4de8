# SPDX-License-Identifier: LGPL-2.1-or-later
"""Tensors into a pipeline."""

import ctypes
import operator
import os
import time
import warnings
import weakref
from ctypes import byref, c_int
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ._boxes import add_regions, read_regions
from ._dlpack import Import, Tensor, name_device
from ._layout import Layout, Shape, packed_strides, read_layout
from ._library import (
    GPU_FEATURE,
    READ_ONLY,
    SECOND,
    TIME_NONE,
    Buffer,
    Error,
    Library,
    Message,
    finalize,
    is_forked,
    load,
)
from ._pipeline import END, EOS, ERROR, PATIENCE, Objects, Pipeline, take_text

_MOST_QUEUED = 8
_NAP = 200_000  # nanoseconds
_STUCK_TIME = 10  # seconds


def _finish(gst: Library, reference: "weakref.ref[Objects]") -> None:
    """Ends the stream of a writer whose `close` has not been called, or was interrupted. Nobody is
    there to stop a pipeline that is stuck, so this gives up on one."""
    objects = reference()
    if not objects or objects.has_ended or objects.has_stopped:
        return

    gst.gst_app_src_end_of_stream(objects.end)
    level, deadline = -1, 0.0
    while True:
        if message := gst.gst_bus_timed_pop_filtered(objects.bus, PATIENCE, EOS | ERROR):
            problem = Message.from_address(message).type == ERROR and take_text(gst, message, True)
            gst.gst_mini_object_unref(message)
        elif level != (queued := gst.gst_app_src_get_current_level_buffers(objects.end)):
            level, deadline = queued, time.monotonic() + _STUCK_TIME
            continue
        elif time.monotonic() < deadline:
            continue
        else:
            problem = f"It took no frame for {_STUCK_TIME} seconds."
        if problem:
            warnings.warn(f"A writer did not finish. {problem}", RuntimeWarning, stacklevel=1)
        return


@dataclass
class _Piece:
    """The memory of one tensor, and the offset and stride of each plane in it."""

    tensor: Import
    size: int
    planes: list[tuple[int, int]]


def _check(tensor: Import, layout: Layout, shape: Shape, n_loose: int) -> _Piece:
    """The first `n_loose` dimensions, which are planes and rows, may have gaps."""
    if tensor.dtype != layout.dtype.name:
        raise TypeError(f"The tensor is {tensor.dtype}, but the caps call for {layout.dtype}.")

    # Dimensions of length 1, such as a batch, may come and go.
    given = [pair for pair in zip(tensor.shape, tensor.strides, strict=True) if pair[0] != 1]
    if [length for length, _ in given] != [length for length in shape if length != 1]:
        raise ValueError(f"The tensor has the shape {tensor.shape}, but the caps call for {shape}.")

    packed = packed_strides(shape, layout.dtype.itemsize)
    remaining = (stride for _, stride in given)
    strides = [p if n == 1 else next(remaining) for n, p in zip(shape, packed, strict=True)]
    gaps = [stride - least for stride, least in zip(strides, packed, strict=True)]
    if any(gaps[n_loose:]) or min(gaps, default=0) < 0:
        raise ValueError(f"The tensor has the strides {tensor.strides}. Make it contiguous.")

    size = sum((n - 1) * s for n, s in zip(shape, strides, strict=True)) + layout.dtype.itemsize
    if n_loose == 2:
        return _Piece(tensor, size, [(p * strides[0], strides[1]) for p in range(shape[0])])
    return _Piece(tensor, size, [(0, strides[0])] if n_loose else [])


class Writer(Pipeline):
    """Starts a launch line that begins in GPU memory, and feeds it tensors. For one thread at a
    time.

    `caps` describe them, as in "video/x-raw,format=RGB,width=640,height=480,framerate=30/1".
    `device` is where they are, named as for gpuupload.
    """

    def __init__(self, line: str, caps: str, device: str | None = None) -> None:
        self._build(line, device)
        self._set_caps(caps)
        self._start()

    @staticmethod
    def open(
        path: str | os.PathLike[str], fps: float | Fraction = 30, device: str | None = None
    ) -> "Writer":
        """Returns a writer that encodes a video file, in the format that the path's ending names.

        Its `write` takes a `Frame`, or a uint8 picture on the GPU or the host. The first one gives
        the video its size, and the writer its device unless `device` names one.
        """
        from ._file_writer import FileWriter  # which derives from this class

        return FileWriter(path, fps, device)

    def _build(self, line: str, device: str | None) -> None:
        gst = load()
        name, self._context = gst.open_device(device)
        self.device: str = name
        self._count = 0

        super().__init__(f"appsrc name={END} format=time max-bytes=0 ! {line}", name)

    def _start(self) -> None:
        super()._start()
        # The latest finalizer runs first, so this comes before the pipeline is stopped.
        self._finish = finalize(self, _finish, self._gst, self._objects)

    def _set_caps(self, text: str, on_host: bool = False) -> None:
        """Describes the tensors that follow. The line must upload those that are `on_host`."""
        gst, objects = self._gst, self._use()
        caps = gst.gst_caps_from_string(text.encode())
        frames, seconds = c_int(), c_int()

        try:
            if not caps or not gst.gst_caps_is_fixed(caps):
                raise Error(f'"{text}" is not caps with one value for each field.')
            self._layout = read_layout(caps)
            structure = gst.gst_caps_get_structure(caps, 0)
            if not gst.gst_structure_get_fraction(
                structure, b"framerate", byref(frames), byref(seconds)
            ):
                raise Error("The caps need a framerate, such as 30/1, or 0/1 if it varies.")
            self._rate = frames.value, seconds.value
            self._on_host = on_host
            features = None if on_host else gst.gst_caps_features_from_string(GPU_FEATURE)
            gst.gst_caps_set_features(caps, 0, features)
            gst.gst_app_src_set_caps(objects.end, caps)
        finally:
            if caps:
                gst.gst_mini_object_unref(caps)

    def _import(self, tensor: Tensor) -> Import:
        if not hasattr(tensor, "__dlpack__"):
            raise TypeError(f"A tensor that speaks DLPack is needed, not {type(tensor).__name__}.")

        device = name_device(tensor.__dlpack_device__())
        if device != ("cpu" if self._on_host or self.device.startswith("cpu") else self.device):
            raise ValueError(f"The tensor is on {device}, but the writer is on {self.device}.")
        return Import(tensor)

    def _split(self, tensors: tuple[Tensor, ...]) -> list[_Piece]:
        layout = self._layout
        if len(tensors) == len(layout.planes):
            pairs = zip(tensors, layout.planes, strict=True)
            n_loose = 1 if layout.video_format else 0
            return [_check(self._import(t), layout, shape, n_loose) for t, shape in pairs]
        if len(tensors) == 1 and layout.shape:
            return [_check(self._import(tensors[0]), layout, layout.shape, 2)]
        shapes = " and ".join(map(str, layout.planes))
        raise ValueError(f"The caps call for tensors of {shapes}, but {len(tensors)} came.")

    def _wrap_piece(self, piece: _Piece) -> int:
        gst, release = self._gst, piece.tensor.release
        memory = (READ_ONLY, piece.tensor.address, piece.size)
        if self._on_host:
            return int(gst.gst_buffer_new_wrapped_full(*memory, 0, piece.size, *release))
        return gst.call(gst.gst_gpu_buffer_new_wrapped, self._context, *memory, None, *release)

    def _wrap(self, pieces: list[_Piece]) -> int:
        gst, layout = self._gst, self._layout
        buffer: int = gst.gst_buffer_new()
        planes: list[tuple[int, int]] = []
        start = 0

        try:
            for piece in pieces:
                part = self._wrap_piece(piece)
                piece.tensor.take_over()
                buffer = gst.gst_buffer_append(buffer, part)
                planes += [(start + offset, stride) for offset, stride in piece.planes]
                start += piece.size
        except Error:
            gst.gst_mini_object_unref(buffer)
            raise

        if planes:
            offsets, strides = zip(*planes, strict=True)
            picture = (layout.video_format, layout.width, layout.height, len(planes))
            gst.gst_buffer_add_video_meta_full(
                buffer, 0, *picture, (ctypes.c_size_t * 4)(*offsets), (c_int * 4)(*strides)
            )
        return buffer

    def _stamp(self, buffer: int, pts: int | None) -> None:
        times = Buffer.from_address(buffer)
        frames, seconds = self._rate
        times.pts = TIME_NONE
        if frames:
            start, end = ((self._count + i) * seconds * SECOND // frames for i in (0, 1))
            times.pts, times.duration = start, end - start
        if pts is not None:
            times.pts = pts

    def write(
        self,
        *tensors: Tensor,
        pts: int | None = None,
        boxes: Any = None,
        labels: Any = None,
        scores: Any = None,
    ) -> None:
        """Sends one frame: a tensor, or one for each plane.

        Nothing is copied, so do not change a tensor afterwards. `pts` is in nanoseconds, and
        follows from the frame rate if it is not given. Waits while the pipeline is behind.
        `boxes` are left, top, right and bottom. They go along as regions of interest, with their
        `labels` and `scores`, for a gpuoverlay to draw.
        """
        gst = self._gst
        pts = None if pts is None else operator.index(pts)
        if pts is not None and not 0 <= pts < TIME_NONE:
            raise ValueError(f"pts is {pts}, which is no time.")

        objects = self._use()
        regions = read_regions(boxes, labels, scores)
        pieces = self._split(tensors)
        self._watch(objects)
        while (
            gst.gst_app_src_get_current_level_buffers(objects.end) >= _MOST_QUEUED
            and not objects.has_ended
        ):
            self._watch(objects, _NAP)
            self._use()
        if objects.has_ended:
            raise Error("The pipeline has ended, and takes no more frames.")

        buffer = self._wrap(pieces)
        self._stamp(buffer, pts)
        add_regions(buffer, regions)
        self._count += 1
        if gst.gst_app_src_push_buffer(objects.end, buffer) != 0:
            raise Error("The pipeline takes no more frames.")

    def close(self) -> None:
        """Waits until every frame has gone through, and stops the pipeline. A writer that is
        dropped, or still open at exit, does so too. Only a second Ctrl-C cuts that short."""
        objects = self._objects()
        try:
            if objects and not is_forked():
                self._gst.gst_app_src_end_of_stream(objects.end)
                while not objects.has_stopped and not objects.has_ended:
                    self._watch(objects, PATIENCE)
        except KeyboardInterrupt:
            self._finish()
            raise
        finally:
            self._stop()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        # After Ctrl-C the wait for the last frames has a limit.
        if kind and not issubclass(kind, Exception):
            try:
                self._finish()
            finally:
                self._stop()
        self.close()
