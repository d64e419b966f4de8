# SPDX-License-Identifier: LGPL-2.1-or-later
"""Pictures into a video file that ordinary players open."""

import contextlib
import ctypes
import fcntl
import math
import os
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy

from ._dlpack import CUDA, Import, Tensor, name_device
from ._frame import Frame
from ._library import Error, load
from ._writer import Writer

_VIDEO = "colorimetry=bt709,chroma-site=mpeg2"
_JPEG = "colorimetry=1:4:0:0,chroma-site=jpeg"
_H264 = (
    "x264enc pass=qual quantizer=20 vbv-buf-capacity=0 speed-preset=veryfast",
    "nvh264enc ! h264parse",
    "openh264enc rate-control=off qp-min=20 qp-max=20 ! h264parse",
)
_VP9 = ("vp9enc min-quantizer=20 max-quantizer=20 deadline=1 cpu-used=4",)

# For each ending: the colours, the encoders in order of preference, and the muxer.
_CONTAINERS = {
    ".mp4": (_VIDEO, _H264, "mp4mux"),
    ".m4v": (_VIDEO, _H264, "mp4mux"),
    ".mov": (_VIDEO, _H264, "qtmux"),
    ".mkv": (_VIDEO, _H264 + _VP9, "matroskamux"),
    ".webm": (_VIDEO, _VP9, "webmmux"),
    ".ts": (_VIDEO, _H264, "mpegtsmux"),
    ".avi": (_JPEG, ("jpegenc quality=95",), "avimux"),
}

# GstVideoColorPrimaries from BT.2020 to Display P3. The others are close enough to BT.709's.
_WIDE_PRIMARIES = range(7, 12)


def _is_installed(line: str) -> bool:
    gst = load()
    for element in line.split(" ! "):
        if not (factory := gst.gst_element_factory_find(element.split()[0].encode())):
            return False
        gst.gst_object_unref(factory)
    return True


def _choose_encoding(path: Path) -> str:
    """Returns the end of a launch line, from the caps' colour fields to the muxer."""
    ending = path.suffix.lower()
    if ending not in _CONTAINERS:
        raise ValueError(f"{path} must end in one of {', '.join(_CONTAINERS)}.")

    colours, encoders, muxer = _CONTAINERS[ending]
    encoder = next(filter(_is_installed, encoders), None)
    if not encoder or not _is_installed(muxer):
        missing = muxer if encoder else " or ".join(line.split()[0] for line in encoders)
        raise Error(f"Writing {path} needs GStreamer's {missing}, which is not installed.")
    return f"{colours} ! {encoder} ! {muxer}"


def _check_unused(path: Path) -> None:
    """Fails if this process is reading or writing the file, which the new video would destroy."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            # GStreamer opens a file one way. Python's tempfile holds one open both ways.
            if (
                os.path.samestat(os.fstat(descriptor), path.stat())
                and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDWR
            ):
                raise Error(f"Cannot write {path}: it is in use. Choose another name.")


@dataclass
class _Picture:
    planes: tuple[Any, ...]
    caps: str
    width: int
    height: int
    device: str | None  # None for a copy in host memory
    pixel_shape: str = "1/1"
    is_wide_gamut: bool = False


def _read_frame(frame: Frame) -> _Picture:
    gst, borrowed = load(), frame._borrowed
    structure = gst.gst_caps_get_structure(borrowed.caps, 0)
    caps = gst.take_string(gst.gst_caps_to_string(borrowed.caps)).decode()

    across, down, colours = ctypes.c_int(1), ctypes.c_int(1), (ctypes.c_int * 4)()
    gst.gst_structure_get_fraction(
        structure, b"pixel-aspect-ratio", ctypes.byref(across), ctypes.byref(down)
    )
    if name := gst.gst_structure_get_string(structure, b"colorimetry"):
        gst.gst_video_colorimetry_from_string(colours, name)
    return _Picture(
        planes=frame.planes,
        caps=caps,
        width=borrowed.layout.width,
        height=borrowed.layout.height,
        device=frame.device,
        pixel_shape=f"{across.value}/{down.value}",
        is_wide_gamut=colours[3] in _WIDE_PRIMARIES,
    )


def _read_tensor(tensor: Any) -> _Picture:
    place = tensor.__dlpack_device__() if hasattr(tensor, "__dlpack_device__") else None
    device = name_device(place) if place and place[0] == CUDA else None
    if device is None:
        if not place and not hasattr(tensor, "__array_interface__"):
            raise TypeError(f"A Frame or a tensor is needed, not {type(tensor).__name__}.")
        is_array = not place or hasattr(tensor, "__array__")
        tensor = numpy.asarray(tensor if is_array else numpy.from_dlpack(tensor)).copy()

    described = Import(tensor)
    if described.dtype != "uint8":
        raise TypeError(f"The tensor is {described.dtype}. Convert it to uint8, from 0 to 255.")

    match described.shape[1:] if described.shape[:1] == (1,) else described.shape:
        case (height, width, 3):
            name = "RGB"
        case (height, width, 4):
            name = "RGBA"
        case (height, width) | (height, width, 1) | (1, height, width):
            name = "GRAY8"
        case (3, height, width):
            name = "RGBP"
        case _:
            raise ValueError(
                f"The tensor has the shape {described.shape}. A picture is (H, W, 3), (H, W, 4), "
                "(3, H, W) or (H, W)."
            )
    colours = "1:0:0:0" if name == "GRAY8" else "sRGB"
    caps = f"video/x-raw,format={name},width={width},height={height},colorimetry={colours}"
    return _Picture((tensor,), caps, width, height, device)


class FileWriter(Writer):
    """What `Writer.open` returns. Its pipeline starts with the first picture."""

    def __init__(
        self, path: str | os.PathLike[str], fps: float | Fraction, device: str | None
    ) -> None:
        self._path = Path(path).absolute()
        self._fps = Fraction(fps).limit_denominator(1001) if math.isfinite(fps) else Fraction(0)
        if not 0 < self._fps <= 10000:
            raise ValueError(f"fps is {fps}. It must be above 0, and at most 10000.")
        self._encoding = _choose_encoding(self._path)
        if not self._path.parent.is_dir():
            raise Error(f"Cannot write {self._path}: its folder does not exist.")

        self._chosen_device = device
        self._size: tuple[int, int] | None = None  # of the first picture, once it has come
        self._input: tuple[str, bool] | None = None  # the arguments of _set_caps
        self._is_closed = False

    def _begin(self, first: _Picture) -> None:
        # 4:2:0 needs even sides. Cutting a line off leaves the other pixels as they are.
        width, height = first.width // 2 * 2, first.height // 2 * 2
        if not width or not height:
            raise ValueError(f"A video cannot be {first.width} by {first.height} pixels.")
        _check_unused(self._path)

        self._build(
            f"gpuupload ! gpuprocess crop-right={first.width % 2} crop-bottom={first.height % 2} "
            f"primaries-mode={'fast' if first.is_wide_gamut else 'none'} ! gpuoverlay ! "
            f"gpudownload ! video/x-raw,format=I420,width={width},height={height},"
            f"pixel-aspect-ratio={first.pixel_shape},{self._encoding} ! filesink name=file",
            self._chosen_device or first.device,
        )
        self._size = first.width, first.height
        self._gst.g_object_set(self._find("file"), b"location", os.fsencode(self._path), None)
        self._start()

    def write(
        self,
        *tensors: Tensor,
        pts: int | None = None,
        boxes: Any = None,
        labels: Any = None,
        scores: Any = None,
    ) -> None:
        """Adds one picture, with any `boxes` drawn on it. One on the host is copied; do not change
        one on the GPU afterwards."""
        if self._is_closed:
            raise Error("The writer is closed.")
        if len(tensors) != 1:
            raise ValueError(f"One picture is needed, but {len(tensors)} came.")

        [source] = tensors
        if isinstance(source, Frame) and source.format:
            picture = _read_frame(source)
        else:
            picture = _read_tensor(source)
            # A stream may change its size. With a tensor that is more likely a mistake.
            if self._size not in (None, (picture.width, picture.height)):
                raise ValueError(
                    f"The picture has the width and height {(picture.width, picture.height)}, but "
                    f"the first had {self._size}."
                )
        if self._size is None:
            self._begin(picture)

        self._use()
        rate = f"{self._fps.numerator}/{self._fps.denominator}"
        wanted = f"{picture.caps},framerate={rate}", picture.device is None
        if wanted != self._input:
            self._set_caps(*wanted)
            self._input = wanted
        super().write(*picture.planes, pts=pts, boxes=boxes, labels=labels, scores=scores)

    def stats(self, name: str) -> dict[str, int]:
        if self._size is None:
            raise Error("The pipeline starts with the first picture.")
        return super().stats(name)

    def close(self) -> None:
        """Finishes the file. With no picture there is none."""
        self._is_closed = True
        if self._size is not None:
            super().close()

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if self._size is not None:
            super().__exit__(kind, *rest)
        self.close()
