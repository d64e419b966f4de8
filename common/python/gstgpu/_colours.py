# SPDX-License-Identifier: LGPL-2.1-or-later
"""What a coded stream's colours mean, where its demuxer or its decoder gets that wrong."""

import contextlib
import ctypes
import functools

from ._driver import START, Driver
from ._library import Error, Reference, load
from ._pipeline import END

_PARSERS = {
    f"video/x-{codec}".encode(): f"{codec}parse" for codec in ("h264", "h265", "vp9", "av1")
}
_FIELDS = (b"colorimetry", b"chroma-site", b"mastering-display-info", b"content-light-level")
_FULL_RANGE = 1
# Some parsers set their caps only when data comes. To H.265 this is the start of an access unit,
# and to H.264 an empty SEI.
_DELIMITER = b"\0\0\0\3\x46\x01\x50"


def find_parser(media_type: bytes) -> str | None:
    name = _PARSERS.get(media_type)
    is_installed = name and Reference(load().gst_element_factory_find(name.encode()), True).address
    return name if is_installed else None


def _read_colorimetry(caps: Reference) -> list[int]:
    """The range, matrix, transfer function and primaries, each 0 if it is unknown."""
    gst, numbers = load(), (ctypes.c_int * 4)()
    structure = caps.address and gst.gst_caps_get_structure(caps, 0)
    if text := structure and gst.gst_structure_get_string(structure, b"colorimetry"):
        gst.gst_video_colorimetry_from_string(numbers, text)
    return list(numbers)


class _Parser(Driver):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} name={START} ! fakesink name={END} async=false")
        self._start()

    def complete(self, caps: Reference) -> Reference:
        """Returns the caps with what their codec_data says, or NULL."""
        gst = self._gst
        pad = Reference(gst.gst_element_get_static_pad(self._find(START), b"src"), True)
        with contextlib.suppress(Error):
            self._push(gst.gst_buffer_new_memdup(_DELIMITER, len(_DELIMITER)), caps)
        return Reference(gst.gst_pad_get_current_caps(pad))


@functools.lru_cache
def with_true_range(coded_caps: bytes) -> bytes:
    """The tags of a QuickTime file have no range, and GStreamer 1.22 misreads that of an MP4 file.
    Parsers and decoders then believe the demuxer, so this asks a parser that has not heard it."""
    gst = load()
    caps = Reference(gst.gst_caps_from_string(coded_caps))
    structure = gst.gst_caps_get_structure(caps, 0)
    extent, matrix, transfer, primaries = _read_colorimetry(caps)
    name = find_parser(gst.gst_structure_get_name(structure))
    has_headers = name in ("h264parse", "h265parse") and b"codec_data=" in coded_caps
    if extent in (0, _FULL_RANGE) or not name or not has_headers:
        return coded_caps

    gst.gst_structure_remove_field(structure, b"colorimetry")
    with contextlib.closing(_Parser(name)) as parser:
        if _read_colorimetry(parser.complete(caps))[0] != _FULL_RANGE:
            return coded_caps
    text = gst.take_string(gst.gst_caps_to_string(caps))
    return b"%s, colorimetry=(string)%d:%d:%d:%d" % (text, _FULL_RANGE, matrix, transfer, primaries)


def with_colours_of(sample: Reference, coded_caps: Reference) -> Reference:
    """NVDEC's caps do not say what the stream's colours mean. This takes that from the parser's."""
    gst = load()
    caps = Reference(gst.gst_mini_object_copy(gst.gst_sample_get_caps(sample)))
    coded, raw = (gst.gst_caps_get_structure(c, 0) for c in (coded_caps, caps))
    for field in _FIELDS:
        if value := gst.gst_structure_get_value(coded, field):
            gst.gst_structure_set_value(raw, field, value)
    buffer, segment = gst.gst_sample_get_buffer(sample), gst.gst_sample_get_segment(sample)
    return Reference(gst.gst_sample_new(buffer, caps, segment, None))
