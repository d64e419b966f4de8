# SPDX-License-Identifier: LGPL-2.1-or-later
"""The packets of a file's video: a list of them all, and any stretch of them again."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy
from numpy.typing import NDArray

from ._colours import with_true_colours
from ._decoder import find_orientation, get_decodable_caps
from ._library import FORMAT_TIME, SECOND, TIME_NONE, Buffer, Error, Reference, Segment
from ._nal import Syntax
from ._pipeline import END, Pipeline

_DECODE_ONLY, _DELTA_UNIT = 1 << 5, 1 << 13
_SEEK_TO_KEYFRAME = 1 | 1 << 2 | 1 << 5  # flush, key unit and snap before

# Reading this many packets is about as quick as a seek.
_NEAR = 48
# After a seek, a demuxer may round a time differently.
_SAME_TIME = SECOND // 2000

PACKET = numpy.dtype(
    [
        ("stamp", "i8"),  # the pts, or else the dts, or else -1
        ("time", "i8"),  # the stamp as stream time, which may be negative
        ("duration", "i8"),
        ("size", "u4"),
        ("caps", "u4"),  # an index into the list of caps
        ("has_pts", "?"),
        ("is_shown", "?"),  # no edit list leaves it out
        ("is_keyframe", "?"),
    ]
)


@dataclass
class Packets:
    """In the order in which they are decoded."""

    table: NDArray[Any]  # of PACKET
    caps: list[bytes]
    orientation: bytes


def _get_stamp(buffer: Buffer) -> int:
    return next((time for time in (buffer.pts, buffer.dts) if time != TIME_NONE), -1)


class Demuxer(Pipeline):
    """For one thread at a time."""

    def __init__(self, path: str) -> None:
        # A sink that prerolls can be left paused by two seeks in quick succession.
        sink = f"appsink name={END} sync=false async=false enable-last-sample=false"
        super().__init__(f"filesrc name=file ! parsebin ! {sink} max-buffers={_NEAR}")
        self._path = path
        self._next: int | None = 0  # the number of the packet that comes next, if it is known
        self._gst.g_object_set(self._find("file"), b"location", os.fsencode(path), None)
        self._gst.gst_app_sink_set_caps(self._use().end, get_decodable_caps())
        # Frames may refer to packets that an edit list leaves out.
        self._gst.gst_base_sink_set_drop_out_of_segment(self._use().end, False)
        self._keep_early_errors()
        self._start()

    def _warn(self, text: str) -> None:
        if "elayed linking" in text:
            raise Error("It has no video that an installed decoder can read.")

    def _restart(self) -> None:
        self._stop()
        Demuxer.__init__(self, self._path)

    def scan(self) -> Packets:
        """Reads the whole file."""
        if self._next != 0:
            self._restart()
        gst, rows = self._gst, []
        texts: dict[bytes, int] = {}
        last_caps, caps_index, orientation, syntax = Reference(0), 0, b"", Syntax(b"")
        # The stamp at which each stream time starts. Matroska's demuxer corrects its first guess.
        origins: dict[int, int] = {}

        for sample in self._pull_all():
            address, caps = gst.gst_sample_get_buffer(sample), gst.gst_sample_get_caps(sample)
            buffer, segment = Buffer.from_address(address), gst.gst_sample_get_segment(sample)
            if caps != last_caps.address:
                last_caps = Reference(gst.gst_mini_object_ref(caps))
                text = gst.take_string(gst.gst_caps_to_string(caps))
                caps_index = texts.setdefault(with_true_colours(text, sample), len(texts))
                syntax = Syntax(text)
                orientation = orientation or find_orientation(self._use().end)

            stamp, size = _get_stamp(buffer), gst.gst_buffer_get_size(address)
            duration = 0 if buffer.duration == TIME_NONE else buffer.duration
            is_shown = not buffer.parent.flags & _DECODE_ONLY and (
                stamp < 0
                or gst.gst_segment_clip(segment, FORMAT_TIME, stamp, stamp + duration, None, None)
            )
            is_keyframe = not buffer.parent.flags & _DELTA_UNIT and syntax.can_start_at(sample)
            has_pts, part = buffer.pts != TIME_NONE, Segment.from_address(segment)
            origins[part.time] = part.start
            rows.append(
                (stamp, part.time, duration, size, caps_index, has_pts, is_shown, is_keyframe)
            )
        self._next = None

        table = numpy.array(rows, PACKET)
        starts = numpy.array([origins[time] for time in table["time"].tolist()], numpy.int64)
        table["time"] += numpy.where(table["stamp"] < 0, 0, table["stamp"] - starts)
        return Packets(table, list(texts), orientation)

    def _seek(self, table: NDArray[Any], first: int) -> Reference | None:
        """Returns the keyframe `first`, unless the demuxer cannot be brought to it."""
        gst, stamp = self._gst, table["stamp"][first]
        if stamp < 0 or numpy.count_nonzero(abs(table["stamp"] - stamp) <= 2 * _SAME_TIME) > 1:
            return None

        for margin in (0, 1, 4, 16):
            time = max(int(table["time"][first]) - margin * SECOND, 0)
            if not gst.gst_element_seek_simple(
                self._use().end, FORMAT_TIME, _SEEK_TO_KEYFRAME, time
            ):
                return None
            for sample in self._pull_all():
                buffer = Buffer.from_address(gst.gst_sample_get_buffer(sample))
                late = _get_stamp(buffer) - stamp
                if not buffer.parent.flags & _DELTA_UNIT and abs(late) <= _SAME_TIME:
                    return sample
                if late > 0:
                    break
        return None

    def _count_to(self, number: int) -> Reference:
        """Reads on, or else from the start, which no demuxer gets wrong."""
        if self._next is None or self._next > number:
            self._restart()
        for sample in itertools.islice(self._pull_all(), number - (self._next or 0), None):
            return sample
        raise Error("It has changed since it was opened.")

    def read(self, table: NDArray[Any], first: int, last: int) -> Iterator[Reference]:
        """Yields the packets of a stretch that starts with a keyframe."""
        gst = self._gst
        sizes = table["size"][first : last + 1].tolist()
        sample = None
        if self._next is None or not 0 <= first - self._next <= _NEAR:
            self._next = None
            sample = self._seek(table, first)

        for number, size in enumerate(sizes, first):
            if number > first:
                sample = next(self._pull_all(), None)
                # A parser may put headers before a keyframe. Other packets must be as they were.
                if not sample or not (
                    table["is_keyframe"][number]
                    or gst.gst_buffer_get_size(gst.gst_sample_get_buffer(sample)) == size
                ):
                    sample = self._next = None
            sample = sample or self._count_to(number)
            self._next = number + 1
            yield sample
