# SPDX-License-Identifier: LGPL-2.1-or-later
"""Any frames of a video file, as a batch."""

import contextlib
import ctypes
import functools
import operator
import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, SupportsIndex

import numpy

from ._batch import MOST_ROWS, Batch, Batcher, Item, batchers, read_properties
from ._boxes import to_list
from ._decoder import Decoder, choose_decoders
from ._demuxer import Demuxer
from ._driver import IdleCache
from ._library import SECOND, Error, Reference, load
from ._nal import Syntax

# Matroska rounds times to milliseconds, which can put a frame this much after its true time.
_ROUNDING = 0.0005
_FRAMES_PER_STEP = 64
# A stream keeps only one of a GPU's decoding engines busy, so stretches are shared out.
_MOST_DECODERS = 4
_INTERLACED_H264 = re.compile(rb"video/x-h264.*interlace-mode=\(string\)(?!progressive)")

_demuxers: IdleCache[Demuxer] = IdleCache(8)
_decoders: IdleCache[Decoder] = IdleCache(2 * _MOST_DECODERS)


class Video:
    """A video file, whose frames are numbered as playing it from the start shows them. It takes any
    property of gputensor, with _ for -. It pickles, and any thread may use it."""

    fps: float  # the mean, if the rate varies
    duration: float  # in seconds
    width: int  # of the upright picture, as is the next
    height: int
    decoder: str  # the name of GStreamer's element

    def __init__(
        self, path: str | os.PathLike[str], *, device: str | None = None, **properties: Any
    ) -> None:
        self._source, self._name = path, os.fspath(path)
        self._path = os.path.abspath(path)
        self._device = device
        self._properties = read_properties(properties)

        with self._naming_errors():
            self._identity = self._identify()
            with self._borrow_demuxer() as demuxer:
                self._packets = demuxer.scan()
            if len(self._packets.table) == 0:
                raise Error("It has no frames.")
            self._has_fields = any(map(_INTERLACED_H264.match, self._packets.caps))
            self.decoder = self._list_decoders()[0].split()[-1]
            self._number_frames()
            self._read_caps()
        with self._borrow_batcher():  # This checks the properties.
            pass

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (Error, OSError) as cause:
            reason = getattr(cause, "strerror", None) or cause
            raise Error(f"Cannot read {self._name}: {reason}") from None

    def _identify(self) -> tuple[str, int, int]:
        status = os.stat(self._path)
        if not os.path.isfile(self._path):
            raise Error("It is not a file.")
        return self._path, status.st_size, status.st_mtime_ns

    def _borrow_demuxer(self) -> contextlib.AbstractContextManager[Demuxer]:
        return _demuxers.borrow(self._identity, lambda: Demuxer(self._path))

    def _list_decoders(self) -> list[str]:
        caps = self._packets.caps[0]
        if not (lines := choose_decoders(caps, load().open_device(self._device)[0])):
            raise Error(f"No installed decoder takes {caps.partition(b',')[0].decode()}.")
        return lines

    def _get_field(self, name: bytes, getter: Any, *defaults: int) -> list[int]:
        gst, values = load(), [ctypes.c_int(default) for default in defaults]
        caps = Reference(gst.gst_caps_from_string(self._packets.caps[0]))
        getter(gst.gst_caps_get_structure(caps, 0), name, *map(ctypes.byref, values))
        return [value.value for value in values]

    def _read_caps(self) -> None:
        gst = load()
        size = [self._get_field(n, gst.gst_structure_get_int, 0)[0] for n in (b"width", b"height")]
        if not all(size):
            with self._borrow_batcher() as batcher:
                [row] = batcher.make(self._fetch([0])).rows
            size = [row.mapping.width, row.mapping.height]
        elif self._packets.orientation.endswith((b"90", b"270")):
            size.reverse()
        self.width, self.height = size

    def _number_frames(self) -> None:
        """Finds the packet and the time of each frame, and where decoding has to start for it."""
        table = self._packets.table
        numbers = numpy.arange(len(table))
        keyframes = numpy.flatnonzero(table["is_keyframe"])
        order = numpy.argsort(table["time"], kind="stable")

        # Timestamps tell which packets give frames, and in what order. Where they are missing, as
        # in AVI, or a packet may be half a frame, only decoding can tell.
        if self._has_fields or not table["has_pts"].all():
            order = self._watch_decoder(len(table) - 1)
        elif not table["is_keyframe"][0] or order[0] != 0:
            # The first pictures may refer to some that were cut off.
            end = int(keyframes[keyframes > 0][:1].sum()) or len(table)
            order = numpy.concatenate([self._watch_decoder(end - 1), order[order >= end]])

        # A keyframe serves the packets after it that are also shown after it.
        rank = numpy.full(len(table), -1)
        rank[order] = numpy.arange(len(order))
        starts = numpy.union1d([0], keyframes)
        latest = numpy.searchsorted(starts, numbers, "right") - 1
        self._starts = starts[(latest - (rank < rank[starts[latest]])).clip(0)]

        self._frames = order[table["is_shown"][order]]
        if len(self._frames) == 0:
            raise Error("None of its frames can be decoded.")
        self._time_frames(table["time"][self._frames], int(table["duration"][self._frames[-1]]))

    def _time_frames(self, times: Any, last_duration: int) -> None:
        frames, seconds = self._get_field(b"framerate", load().gst_structure_get_fraction, 0, 1)
        times = numpy.sort(times.clip(0)) / SECOND
        if times[0] == times[-1]:  # A bare stream has no timestamps.
            times = numpy.arange(len(times)) / (frames / seconds or 25)
        self._times = times - times[0]

        mean_step = (
            self._times[-1] / (len(times) - 1) if len(times) > 1 else seconds / (frames or 25)
        )
        self.duration = float(self._times[-1] + (last_duration / SECOND or mean_step))
        self.fps = len(times) / self.duration
        if abs(frames / seconds * self.duration - len(times)) < 0.5:
            self.fps = frames / seconds

    def _watch_decoder(self, last: int) -> Any:
        """The packets up to `last` that give a frame, in the order of those frames."""
        shown, _ = self._decode([(0, last)], ())
        return numpy.array([number for number in dict.fromkeys(shown) if number >= 0], int)

    def _decode_with(
        self, line: str, stretches: list[tuple[int, int]], wanted: Collection[int]
    ) -> tuple[list[int], dict[int, Reference]]:
        gst, table = load(), self._packets.table
        device = gst.open_device(self._device)[0]
        shown: list[int] = []
        frames: dict[int, Reference] = {}
        syntaxes = [Syntax(caps) for caps in self._packets.caps]

        # With a field that names the file, a decoder keeps nothing that it learned from another.
        @functools.cache
        def get_caps(index: int) -> Reference:
            text = b"%s,file=(gint64)%d" % (self._packets.caps[index], hash(self._identity))
            return Reference(gst.gst_caps_from_string(text))

        def list_packets(first: int, last: int) -> Iterator[tuple[int, Reference, Reference]]:
            """Leaves out those that no wanted frame needs. Half a frame may be needed for the other
            half, and some decoders go wrong if they start in an open GOP that has gaps."""
            may_skip = (
                wanted and not self._has_fields and self._starts[min(first + 1, last)] == first
            )
            for number, packet in enumerate(demuxer.read(table, first, last), first):
                index = int(table["caps"][number])
                if not may_skip or number in wanted or not syntaxes[index].is_disposable(packet):
                    yield number, packet, get_caps(index)

        with self._borrow_demuxer() as demuxer, contextlib.ExitStack() as stack:
            decoders = [
                stack.enter_context(_decoders.borrow((line, device), lambda: Decoder(line, device)))
                for _ in stretches[:_MOST_DECODERS]
            ]
            for start in range(0, len(stretches), len(decoders)):
                turns = list(zip(decoders, stretches[start:], strict=False))
                for decoder, (first, last) in turns:
                    decoder.begin(
                        list_packets(first, last), {n for n in wanted if first <= n <= last}
                    )
                for decoder, (first, _) in turns:
                    more_shown, more = decoder.finish()
                    shown += more_shown
                    # One that could not start at the keyframe makes the others up from nothing.
                    if first == 0 or first in more_shown:
                        frames |= more
        self.decoder = decoders[0].name
        return shown, frames

    def _decode(
        self, stretches: list[tuple[int, int]], wanted: Collection[int]
    ) -> tuple[list[int], dict[int, Reference]]:
        if self._identify() != self._identity:
            raise Error("It has changed since it was opened.")
        *hardware, last = self._list_decoders()
        for line in hardware:
            # NVDEC's caps promise more than some cards can do.
            with contextlib.suppress(Error):
                shown, frames = self._decode_with(line, stretches, wanted)
                if shown and len(frames) == len(wanted):
                    return shown, frames
        return self._decode_with(last, stretches, wanted)

    def _fetch(self, indices: Sequence[int]) -> list[Item]:
        packets: list[int] = self._frames[indices].tolist()
        stretches: list[tuple[int, int]] = []
        for first, last in sorted(zip(self._starts[packets].tolist(), packets, strict=True)):
            if stretches and first <= stretches[-1][1]:
                first, end = stretches.pop()
                last = max(last, end)
            stretches.append((first, last))

        frames: dict[int, Reference] = {}
        with contextlib.suppress(Error):
            frames = self._decode(stretches, set(packets))[1]
        # Some streams have their headers only at the start, and the avdec_h264 of GStreamer 1.28
        # cannot start in an open GOP.
        if lost := {packet for packet in packets if packet not in frames}:
            frames |= self._decode([(0, max(lost))], lost)[1]

        items, now = [], time.time()
        for index, packet in zip(indices, packets, strict=True):
            if packet not in frames:
                raise Error(f"Frame {index} is damaged.")
            items.append(
                Item(
                    frames[packet],
                    self._packets.orientation,
                    self._source,
                    float(self._times[index]),
                    now,
                )
            )
        return items

    def _borrow_batcher(self) -> contextlib.AbstractContextManager[Batcher]:
        settings = self._properties, load().open_device(self._device)[0]
        # A side that is left open follows the first frame, so such a batcher serves only one file.
        is_sized = sum(n in ("width", "height") and v != "0" for n, v in self._properties) == 2
        return batchers.borrow((settings, is_sized or self._identity), lambda: Batcher(*settings))

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: SupportsIndex | slice) -> Batch:
        return self.take(range(len(self))[index] if isinstance(index, slice) else [index])

    def __iter__(self) -> Iterator[Batch]:
        """Gives each frame as `video[i]` does, but decodes many at once."""
        for first in range(0, len(self), _FRAMES_PER_STEP):
            with self._naming_errors():
                items = self._fetch(range(len(self))[first : first + _FRAMES_PER_STEP])
            for item in items:
                with self._borrow_batcher() as batcher:
                    batch = batcher.make([item])
                yield batch

    def take(self, indices: Iterable[SupportsIndex]) -> Batch:
        """The frames with these numbers, in this order. A negative one counts from the end."""
        numbers = [operator.index(index) for index in to_list(indices)]
        if len(numbers) > MOST_ROWS:
            raise ValueError(
                f"{len(numbers)} frames were asked for, but a batch has at most {MOST_ROWS} rows."
            )
        for number in numbers:
            if not -len(self) <= number < len(self):
                raise IndexError(
                    f"{self._name} has {len(self)} frames, so there is no frame {number}."
                )

        with self._naming_errors():
            items = self._fetch([number % len(self) for number in numbers] or [0])
            with self._borrow_batcher() as batcher:
                return batcher.make(items, items if numbers else [])

    def at(self, times: float | Iterable[float]) -> Batch:
        """The frames that show at these times, in seconds from the first frame."""
        seconds = numpy.ravel(to_list(times) if numpy.iterable(times) else times)
        for outside in seconds[~((seconds >= 0) & (seconds < self.duration))]:
            raise IndexError(
                f"{self._name} lasts {self.duration:g} s, so it has no frame at {outside:g} s."
            )
        return self.take(numpy.searchsorted(self._times, seconds + _ROUNDING, "right") - 1)
