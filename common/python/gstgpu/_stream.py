# SPDX-License-Identifier: LGPL-2.1-or-later
"""What a source can be, and the pipeline that plays one."""

import ctypes
import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from ._batch import Item
from ._colours import with_colours_of, with_true_colours
from ._decoder import find_orientation, is_nvdec
from ._frame import to_seconds
from ._library import TIME_NONE, Buffer, Error, Event, Reference, Value, get_pad, load
from ._pipeline import END, PASS, PASS_AND_REMOVE, PROBE_BUFFERS, PROBE_EVENTS, Pipeline, Probe

_PICTURES = 'caps="video/x-raw(ANY);video/x-bayer" expose-all-streams=false'
_FILE = f"filesrc name=source ! decodebin {_PICTURES}"
# Otherwise decodebin would take DMA_DRM, which newer cameras offer first.
_FILMED = "video/x-raw;video/x-bayer;image/jpeg;video/x-h264;video/x-h265"
_CAMERA = f"v4l2src name=source ! {_FILMED} ! decodebin {_PICTURES}"
_RTSP = f"rtspsrc name=source latency=200 ! application/x-rtp,media=video ! decodebin {_PICTURES}"
_URI = f"uridecodebin name=source {_PICTURES}"

_LIVE_SCHEMES = ("rtmp", "rtp", "rtsp", "srt", "udp", "v4l2")
_STILLS = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_URI_SOURCE = 2
_CAPS_EVENT = 50 << 8 | 14
_ITERATOR_OK = 1
_ElementAdded = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)


def hide_passwords(text: str) -> str:
    text = re.sub(r"(://[^:/@\s]*:)\S*@", r"\1***@", text)
    return re.sub(r"""(?i)((?:pass\w*|pwd?|token|secret)=)("[^"]*"|[^\s&]*)""", r"\1***", text)


@dataclass(frozen=True)
class Launch:
    """A source that is a launch line. It ends in raw video, on the host or the GPU."""

    line: str

    def __repr__(self) -> str:
        return f"Launch({hide_passwords(self.line)!r})"


# A number stands for that camera.
Source = str | os.PathLike[str] | int | Launch


@dataclass(frozen=True)
class Recipe:
    """The start of a launch line. The user's text is a property of its element called source."""

    name: str  # for messages
    line: str
    property: tuple[bytes, bytes] | None = None
    is_camera: bool = False  # It is live, and ought never to end or fall silent.
    time: float | None = None  # of a still in a folder


def _file(path: str, time: float | None = None) -> Recipe:
    return Recipe(path, _FILE, (b"location", os.fsencode(os.path.abspath(path))), time=time)


def _in_natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def read_source(source: Source) -> list[Recipe]:
    """Returns what to play, one after the other."""
    if isinstance(source, Launch):
        return [Recipe(repr(source), source.line)]
    text = f"/dev/video{source}" if isinstance(source, int) else os.fspath(source)

    if isinstance(source, str) and (match := re.match(r"([A-Za-z][\w+.-]+)://", text)):
        name, scheme = hide_passwords(text), match[1].lower()
        if scheme == "file":
            return [_file(unquote(urlsplit(text).path, errors="surrogateescape"))]
        if not load().gst_uri_protocol_is_supported(_URI_SOURCE, scheme.encode()):
            raise Error(f"Cannot read {name}: no installed element takes {scheme}.")
        line, key = (_RTSP, b"location") if scheme.startswith("rtsp") else (_URI, b"uri")
        return [Recipe(name, line, (key, text.encode()), scheme.startswith(_LIVE_SCHEMES))]
    if text.startswith(("/dev/video", "/dev/v4l/")) or Path(text).is_char_device():
        return [Recipe(text, _CAMERA, (b"device", os.fsencode(text)), is_camera=True)]
    if not os.path.isdir(text):
        return [_file(text)]

    names = [n for n in os.listdir(text) if n.lower().endswith(_STILLS) and not n.startswith(".")]
    if not names:
        raise Error(f"Cannot read {text}: the folder has no pictures.")
    names.sort(key=_in_natural_order)
    return [_file(os.path.join(text, name), float(i)) for i, name in enumerate(names)]


def _read_exif_orientation(path: bytes) -> bytes | None:
    """GStreamer's JPEG decoder does not look for it."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        head = file.read(1 << 16)
    exif = head.partition(b"Exif\0\0")[2]
    if not head.startswith(b"\xff\xd8") or len(exif) < 8:
        return None

    gst, value = load(), ctypes.c_void_p()
    buffer = Reference(gst.gst_buffer_new_memdup(exif, len(exif)))
    tags = Reference(gst.gst_tag_list_from_exif_buffer_with_tiff_header(buffer))
    if tags.address and gst.gst_tag_list_get_string(
        tags, b"image-orientation", ctypes.byref(value)
    ):
        return gst.take_string(value)
    return None


def _is_decoder(element: int) -> bool:
    kind = load().gst_element_get_metadata(element, b"klass") or b""
    return b"Decoder" in kind and (b"Video" in kind or b"Image" in kind)


class Stream(Pipeline):
    """Plays a recipe into frames that have the `caps`. For one thread at a time, but any other may
    close it."""

    def __init__(
        self,
        source: Source,
        recipe: Recipe,
        caps: Reference,
        device: str,
        warn: Callable[[str], None],
    ) -> None:
        sink = f"appsink name={END} sync=false max-buffers=4 enable-last-sample=false"
        super().__init__(f"{recipe.line} ! gpuupload ! {sink}", device)
        self.recipe = recipe
        self.decoder: str | None = None
        self._source, self._report = source, warn
        self._caps: Reference | None = None  # of the last frame
        self._coded_caps: Reference | None = None  # if they know the colours better

        self._gst.gst_app_sink_set_caps(self._use().end, caps)
        if recipe.property:
            self._gst.g_object_set(self._find("source"), *recipe.property, None)
        if recipe.line == _FILE:
            self._keep_early_errors()
        self._keyframes = self._catch_keyframes()
        self.is_live = self._pause_and_check_live() or recipe.is_camera
        self._exif = (
            recipe.property and recipe.line == _FILE and _read_exif_orientation(recipe.property[1])
        )
        self._start()

    def _warn(self, text: str) -> None:
        self._report(hide_passwords(f"{self.recipe.name}: {text}"))

    def _list_elements(self) -> Iterator[int]:
        gst, value = self._gst, ctypes.byref(Value())
        elements = gst.gst_bin_iterate_recurse(self._use().pipeline)
        while gst.gst_iterator_next(elements, value) == _ITERATOR_OK:
            yield gst.g_value_get_object(value)
            gst.g_value_unset(value)
        gst.gst_iterator_free(elements)

    def _catch_keyframes(self) -> dict[int, Reference]:
        """For each decoder's sink pad, keeps the first packet that follows its caps. A byte stream
        has its headers there."""
        gst, objects = self._gst, self._use()
        keyframes: dict[int, Reference] = {}

        def keep(pad: int, info: Any, data: None) -> int:
            packet = Reference(gst.gst_buffer_copy_deep(info.contents.data))
            keyframes[pad] = Reference(gst.gst_sample_new(packet, None, None, None))
            return PASS_AND_REMOVE

        def await_caps(pad: int, info: Any, data: None) -> int:
            if Event.from_address(info.contents.data).type == _CAPS_EVENT:
                gst.gst_pad_add_probe(pad, PROBE_BUFFERS, on_packet, None, None)
            return PASS

        def watch(element: int) -> None:
            if _is_decoder(element):
                pad = get_pad(element)
                gst.gst_pad_add_probe(pad, PROBE_EVENTS, on_event, None, None)

        on_packet, on_event = Probe(keep), Probe(await_caps)
        added = _ElementAdded(lambda pipeline, parent, element: watch(element))
        objects.probes += on_packet, on_event, added
        gst.g_signal_connect_data(objects.pipeline, b"deep-element-added", added, None, None, 0)
        for element in self._list_elements():
            watch(element)
        return keyframes

    def _find_decoder(self) -> None:
        gst = self._gst
        for element in self._list_elements():
            if _is_decoder(element):
                name = gst.gst_object_get_name(gst.gst_element_get_factory(element))
                pad = get_pad(element)
                self.decoder = gst.take_string(name).decode()
                given = gst.take_string(
                    gst.gst_caps_to_string(Reference(gst.gst_pad_get_current_caps(pad)))
                )
                true = with_true_colours(given, self._keyframes.get(pad.address))
                is_better = is_nvdec(self.decoder) or true != given
                self._coded_caps = Reference(gst.gst_caps_from_string(true)) if is_better else None

    def pull(self, timeout: int) -> Item | None:
        """Waits at most `timeout` nanoseconds for the next frame. Raises EOFError at the end."""
        gst = self._gst
        try:
            if not (sample := self._pull(timeout)):
                return None
        except EOFError:
            if not self._caps:
                raise Error("It has no frames.") from None
            raise

        caps = gst.gst_sample_get_caps(sample)
        if not self._caps or caps != self._caps.address:
            self._caps = Reference(gst.gst_mini_object_ref(caps))
            self._orientation = self._exif or find_orientation(self._find(END))
            self._find_decoder()
        if self._coded_caps:
            sample = with_colours_of(sample, self._coded_caps)

        pts, seconds = Buffer.from_address(gst.gst_sample_get_buffer(sample)).pts, self.recipe.time
        if seconds is None:
            seconds = (
                0.0
                if pts == TIME_NONE
                else to_seconds(sample.address, pts, gst.gst_segment_to_running_time_full)
            )
        return Item(sample, self._orientation, self._source, seconds, time.time())

    def check(self) -> None:
        """Reports the warnings so far, and raises any error."""
        self._watch(self._use())

    def close(self) -> None:
        self._stop()
