# SPDX-License-Identifier: LGPL-2.1-or-later
"""The arrays that a frame with given caps consists of."""

import ctypes
import functools
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy

from ._library import Error, FormatInfo, Reference, load

Shape = tuple[int, ...]

_LITTLE_ENDIAN = 1 << 4
_PALETTE_COMPLEX_OR_TILED = 1 << 5 | 1 << 6 | 1 << 8


@dataclass(frozen=True)
class Layout:
    dtype: numpy.dtype[Any]
    planes: tuple[Shape, ...]
    video_format: int = 0  # a GstVideoFormat; 0 for a tensor
    width: int = 0
    height: int = 0

    @property
    def shape(self) -> Shape | None:
        """Of the whole frame as one array, if its planes are alike."""
        if len(self.planes) == 1:
            return self.planes[0]
        return (len(self.planes), *self.planes[0]) if len(set(self.planes)) == 1 else None


@functools.lru_cache
def packed_strides(shape: Shape, item_size: int) -> Shape:
    """In bytes, for C order with no gaps."""
    strides = [item_size]
    for length in shape[:0:-1]:
        strides.insert(0, strides[0] * length)
    return tuple(strides[: len(shape)])


def _subsample(length: int, shift: int) -> int:
    return -(-length >> shift)


@functools.lru_cache
def _of_picture(name: str, width: int, height: int) -> Layout:
    gst = load()
    number = gst.gst_video_format_from_string(name.encode())
    info = FormatInfo.from_address(gst.gst_video_format_get_info(number))
    item_size = 1 if info.bits <= 8 else 2
    refusal = Error(f"{name} frames are not arrays of whole samples. A gpuprocess converts them.")
    planes = []

    if not info.n_planes or info.flags & _PALETTE_COMPLEX_OR_TILED:
        raise refusal
    if item_size == 2 and not info.flags & _LITTLE_ENDIAN:
        raise refusal
    for plane in range(info.n_planes):
        components = [c for c in range(info.n_components) if info.plane[c] == plane]
        steps = [info.pixel_stride[c] for c in components]
        if 0 in steps or sum(Fraction(item_size, step) for step in steps) > 1:
            raise refusal

        size = max(_subsample(width, info.w_sub[c]) * info.pixel_stride[c] for c in components)
        rows = _subsample(height, info.h_sub[components[0]])
        shape = (rows, -(-size // steps[0]), steps[0] // item_size)
        planes.append(shape if shape[2] > 1 else shape[:2])
    return Layout(numpy.dtype(f"u{item_size}"), tuple(planes), number, width, height)


@functools.lru_cache
def _of_tensor(types: str, dimensions: str) -> Layout:
    try:
        # Innermost first, and 0 marks one that is not used.
        shape = tuple(filter(None, map(int, dimensions.split(":"))))[::-1]
        return Layout(numpy.dtype(types), (shape,))
    except (TypeError, ValueError):
        raise Error(f"types={types},dimensions={dimensions} is not one tensor.") from None


def _read_format(caps: int) -> str | None:
    gst = load()
    structure = gst.gst_caps_get_structure(caps, 0)
    name: bytes | None = gst.gst_structure_get_string(structure, b"format")
    is_picture = gst.gst_structure_get_name(structure).startswith(b"video/")
    return name.decode() if name and is_picture else None


def read_layout(caps: int) -> Layout:
    gst = load()
    structure = gst.gst_caps_get_structure(caps, 0)
    kind = gst.gst_structure_get_name(structure).decode()
    name = _read_format(caps)
    width, height = ctypes.c_int(), ctypes.c_int()

    if kind == "other/tensors":
        fields = (gst.gst_structure_get_string(structure, f) for f in (b"types", b"dimensions"))
        return _of_tensor(*((text or b"").decode() for text in fields))

    gst.gst_structure_get_int(structure, b"width", ctypes.byref(width))
    gst.gst_structure_get_int(structure, b"height", ctypes.byref(height))
    if (
        kind not in ("video/x-raw", "video/x-bayer")
        or not name
        or min(width.value, height.value) < 1
    ):
        raise Error("The caps must be a tensor, or raw video with a format, a width and a height.")
    if kind == "video/x-bayer":
        name = "GRAY8" if len(name) == 4 else f"GRAY16_{name[-2:].upper()}"
    return _of_picture(name, width.value, height.value)


@functools.lru_cache(maxsize=32)
def describe_caps(caps: int) -> tuple[Layout, str | None, Reference]:
    """The layout, and the format if it is video. The frames of a stream share their caps, so the
    result is cached. Its reference keeps the caps from changing, and their address from reuse."""
    return read_layout(caps), _read_format(caps), Reference(load().gst_mini_object_ref(caps))
