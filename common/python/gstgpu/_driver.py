# SPDX-License-Identifier: LGPL-2.1-or-later
"""Pipelines that the package feeds one request at a time, and keeps for the next."""

import contextlib
import queue
import threading
import weakref
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

from ._library import FORMAT_TIME, SECOND, Error, Reference, get_pad, is_forked
from ._pipeline import END, PATIENCE, PROBE_BUFFERS, TAKEN, Pipeline, Probe

START = "gstgpu-start"


class Driver(Pipeline):
    """Pushes into the unlinked sink pad of the element called START. For one thread at a time."""

    def __init__(self, line: str, device: str | None = None) -> None:
        super().__init__(line, device)
        gst, element = self._gst, self._find(START)
        pad = gst.gst_element_get_static_pad(element, b"sink")
        self._pad = Reference(pad or gst.gst_element_request_pad_simple(element, b"sink_%u"), True)
        self._caps: Reference | None = None

    def _start(self) -> None:
        super()._start()
        self._send(self._gst.gst_event_new_stream_start(b"gstgpu"))

    def _add_probe(self, name: str, function: Callable[[int], int]) -> None:
        """Shows `function` each buffer that comes to an element. It must not refer to this object,
        nor be called on the main thread, where it would swallow Ctrl-C."""
        probe = Probe(lambda pad, info, data: function(info.contents.data))
        pad = get_pad(self._find(name))
        self._use().probes.append(probe)
        self._gst.gst_pad_add_probe(pad, PROBE_BUFFERS, probe, None, None)

    def _send(self, event: int) -> None:
        self._gst.gst_pad_send_event(self._pad, event)

    def _push(self, buffer: int, caps: int | Reference) -> None:
        """Takes over the buffer."""
        gst = self._gst
        if not self._caps or not gst.gst_caps_is_strictly_equal(self._caps, caps):
            self._send(gst.gst_event_new_caps(caps))
            if not self._caps:
                segment = gst.gst_segment_new()
                gst.gst_segment_init(segment, FORMAT_TIME)
                self._send(gst.gst_event_new_segment(segment))
                gst.gst_segment_free(segment)
            self._caps = Reference(gst.gst_mini_object_ref(caps))
        if flow := gst.gst_pad_chain(self._pad, buffer):
            self._watch(self._use(), SECOND)
            raise Error(f"The frame was refused: {gst.gst_flow_get_name(flow).decode()}.")

    def _push_sample(self, sample: Reference) -> None:
        gst = self._gst
        buffer = gst.gst_mini_object_ref(gst.gst_sample_get_buffer(sample))
        self._push(buffer, gst.gst_sample_get_caps(sample))

    def close(self) -> None:
        self._stop()


class Converter(Driver):
    """Gives one output for each request. An appsink would keep the last of them alive."""

    def __init__(self, line: str, device: str) -> None:
        sink = f"fakesink name={END} sync=false async=false enable-last-sample=false"
        super().__init__(f"{line} ! {sink}", device)
        outputs: queue.SimpleQueue[Reference] = queue.SimpleQueue()
        self._outputs = outputs
        self._end_pad = get_pad(self._use().end)

        def keep(buffer: int) -> int:
            outputs.put(Reference(buffer))
            return TAKEN

        self._add_probe(END, keep)

    def _take_output(self) -> tuple[Reference, Reference]:
        """Returns a buffer and its caps."""
        while True:
            with contextlib.suppress(queue.Empty):
                buffer = self._outputs.get(timeout=PATIENCE / SECOND)
                return buffer, Reference(self._gst.gst_pad_get_current_caps(self._end_pad))
            self._watch(self._use())
            if self.stats(START)["frames-dropped"]:
                raise Error("A buffer does not hold the frame that its caps describe.")


_Kept = TypeVar("_Kept", bound=Pipeline)


class IdleCache(Generic[_Kept]):
    """Keeps the `size` pipelines that were used last. Each is lent to one thread at a time."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._idle: list[tuple[Hashable, _Kept]] = []
        self._lock = threading.Lock()
        _caches.add(self)

    def _take(self, key: Hashable) -> _Kept | None:
        if is_forked():  # Making a new one then says what is wrong.
            return None
        with self._lock:
            for i in reversed(range(len(self._idle))):
                if self._idle[i][0] == key:
                    return self._idle.pop(i)[1]
        return None

    @contextlib.contextmanager
    def borrow(self, key: Hashable, make: Callable[[], _Kept]) -> Iterator[_Kept]:
        """A pipeline that was in use when something went wrong is not used again."""
        pipeline = self._take(key) or make()
        try:
            yield pipeline
        except BaseException:
            pipeline._stop()
            raise
        with self._lock:
            self._idle.append((key, pipeline))
        self.shrink(self._size)

    def shrink(self, size: int) -> None:
        with self._lock:
            n_spare = max(len(self._idle) - size, 0)
            spare, self._idle = self._idle[:n_spare], self._idle[n_spare:]
        for _, pipeline in spare:
            pipeline._stop()


_caches: "weakref.WeakSet[IdleCache]" = weakref.WeakSet()  # type: ignore[type-arg]


def close_idle() -> None:
    for cache in _caches:
        cache.shrink(0)
