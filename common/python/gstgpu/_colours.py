# SPDX-License-Identifier: LGPL-2.1-or-later
"""What a coded stream's colours mean, where its demuxer or its decoder gets that wrong."""

import ctypes

from ._library import Reference, load
from ._nal import Syntax

_FIELDS = (b"colorimetry", b"chroma-site", b"mastering-display-info", b"content-light-level")
_FULL_RANGE = 1
_SITES = {0: b"mpeg2", 1: b"jpeg", 2: b"cosited"}


def with_true_colours(coded_caps: bytes, keyframe: Reference | None = None) -> bytes:
    """Adds what the headers of H.264 and H.265 say. The tags of a QuickTime file have no range, and
    GStreamer 1.22 misreads that of an MP4 file. The parsers give a range only beside other labels,
    and never the chroma's site."""
    if not (signal := Syntax(coded_caps).read_signal(keyframe)):
        return coded_caps

    gst, fields = load(), b""
    if signal.is_full_range:
        caps, numbers = Reference(gst.gst_caps_from_string(coded_caps)), (ctypes.c_int * 4)()
        if text := gst.gst_structure_get_string(
            gst.gst_caps_get_structure(caps, 0), b"colorimetry"
        ):
            gst.gst_video_colorimetry_from_string(numbers, text)
        fields += b", colorimetry=(string)%d:%d:%d:%d" % (_FULL_RANGE, *numbers[1:])
    if signal.chroma_location in _SITES and b"chroma-site=" not in coded_caps:
        fields += b", chroma-site=(string)" + _SITES[signal.chroma_location]
    return coded_caps + fields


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
