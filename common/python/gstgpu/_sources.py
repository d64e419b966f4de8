# SPDX-License-Identifier: LGPL-2.1-or-later
"""Batches from many cameras and files."""

import functools
import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from ._batch import MOST_ROWS, Batch, Batcher, Item, read_properties
from ._decoder import is_nvdec
from ._library import SECOND, Error, finalize, load
from ._pipeline import PATIENCE
from ._stream import Launch, Recipe, Source, Stream, hide_passwords, read_source

# In seconds.
_FIRST_RETRY, _LONGEST_RETRY = 0.25, 8
_LONGEST_SILENCE = 10
_NAP = 0.002


class _Input:
    """One source. The loop pulls from a file. A live source has a thread, which keeps its newest
    frame and opens it again when it fails."""

    def __init__(
        self,
        source: Source,
        play: Callable[[Recipe], Stream],
        changed: threading.Condition,
        warn: Callable[[str], None],
    ) -> None:
        self.source = source
        self.decoder: str | None = None
        self.n_dropped = 0
        self.last_turn = 0  # when it last gave a frame
        self.has_ended = False
        self.is_down = False  # It is live, and waits to be tried again.
        self._play, self._changed, self._warn = play, changed, warn
        self._recipes = deque(read_source(source))
        self._newest: Item | None = None  # under the condition's lock
        self._closed = threading.Event()
        self._thread: threading.Thread | None = None

        recipe = self._recipes.popleft()
        self._stream = None if recipe.is_camera else self._open(recipe)
        self.is_live = not self._stream or self._stream.is_live
        if self.is_live:
            self._thread = threading.Thread(target=self._run, args=[recipe], daemon=True)
            self._thread.start()

    def _open(self, recipe: Recipe) -> Stream:
        try:
            return self._play(recipe)
        except (Error, OSError) as cause:
            raise Error(hide_passwords(f"Cannot read {recipe.name}: {cause}")) from None

    def _receive(self, stream: Stream, offset: float) -> None:
        """Goes on until the source is closed, ends or fails."""
        last = time.monotonic()
        while not self._closed.is_set():
            if item := stream.pull(PATIENCE):
                last, self.decoder = time.monotonic(), stream.decoder
                item = item._replace(time=offset + (item.time or 0))
                with self._changed:
                    self.n_dropped += self._newest is not None
                    self._newest, self.is_down = item, False
                    self._changed.notify_all()
                stream.check()
            elif stream.recipe.is_camera and time.monotonic() > last + _LONGEST_SILENCE:
                raise Error(f"No frame has come for {_LONGEST_SILENCE} seconds.")

    def _run(self, recipe: Recipe) -> None:
        start, delay = time.monotonic(), _FIRST_RETRY
        stream, self._stream = self._stream, None
        while not self._closed.is_set():
            try:
                offset = time.monotonic() - start if self.is_down else 0
                stream = stream or self._play(recipe)
                self._receive(stream, offset)
                break
            except EOFError:
                reason = "The stream has ended."
                if not recipe.is_camera:
                    break
            except Error as cause:
                reason = str(cause)
            finally:
                if stream:
                    stream.close()
                stream = None

            delay = min(2 * delay, _LONGEST_RETRY) if self.is_down else _FIRST_RETRY
            self.is_down = True
            self._warn(hide_passwords(f"{recipe.name} is tried again in {delay:g} s. {reason}"))
            self._closed.wait(delay)
        with self._changed:
            self._thread = None
            self._changed.notify_all()

    def is_closed(self) -> bool:
        return self._closed.is_set()

    def is_busy(self) -> bool:
        return (thread := self._thread) is not None and thread.is_alive()

    def has_news(self) -> bool:
        return self.is_live and (self._newest is not None or not self._thread)

    def _retire(self, stream: Stream) -> None:
        """NVDEC takes a quarter of a second to close, and the other sources should not wait."""
        self.join()
        if is_nvdec(stream.decoder or ""):
            self._thread = threading.Thread(target=stream.close)
            self._thread.start()
        else:
            stream.close()

    def take(self, timeout: int) -> Item | None:
        """Waits only for a file, and for at most `timeout` nanoseconds."""
        if self.is_live:
            with self._changed:
                item, self._newest = self._newest, None
                self.has_ended = not item and not self._thread
            return item

        stream = self._stream
        try:
            if not stream:
                stream = self._stream = self._open(self._recipes.popleft())
        except Error:
            self.has_ended = not self._recipes
            raise
        try:
            item = stream.pull(timeout)
            self.decoder = stream.decoder
            return item
        except (EOFError, Error) as cause:
            self._retire(stream)
            self._stream, self.has_ended = None, not self._recipes or self._closed.is_set()
            if isinstance(cause, EOFError) or self._closed.is_set():
                return None
            raise Error(hide_passwords(f"Cannot read {stream.recipe.name}: {cause}")) from None

    def close(self) -> None:
        """Does not wait for the thread, which may be held up by the network."""
        self._closed.set()
        if not self.is_live and (stream := self._stream):
            stream.close()

    def join(self) -> None:
        if (thread := self._thread) and thread is not threading.current_thread():
            thread.join()


def _close_all(*groups: list[_Input]) -> None:
    inputs = [one for group in groups for one in group]
    for one in inputs:
        one.close()
    for one in inputs:
        one.join()


class Sources:
    """Iterates over batches of frames from cameras and files, until all of them have ended. It
    takes any property of gputensor, with _ for -.

    A batch has `batch_size` rows, or by default as many as there are sources. With a live source it
    goes out partly filled, `timeout` seconds after its first frame. One thread at a time may
    iterate. Any thread may add, remove and close.
    """

    def __init__(
        self,
        sources: Source | Iterable[Source] = (),
        *,
        batch_size: int | None = None,
        timeout: float = 0.033,
        device: str | None = None,
        **properties: Any,
    ) -> None:
        if batch_size and not 0 < batch_size <= MOST_ROWS:
            raise ValueError(f"batch_size is {batch_size}. It must be from 1 to {MOST_ROWS}.")
        if not timeout >= 0:
            raise ValueError(f"timeout is {timeout}. It must be 0 or more seconds.")
        self._batch_size, self._timeout = batch_size, timeout
        self._device = load().open_device(device)[0]
        self._batcher = Batcher(read_properties(properties), self._device)
        self._caps = self._batcher.get_input_caps()
        self._warnings: deque[str] = deque(maxlen=100)

        self._changed = threading.Condition()  # Its lock guards the next two.
        self._inputs: list[_Input] = []
        self._removed: list[_Input] = []  # Their threads may still be running.
        self._close = finalize(self, _close_all, self._inputs, self._removed)

        self._taken: list[tuple[_Input, Item]] = []  # for the next batch
        self._turn = 0
        try:
            for source in (
                [sources] if isinstance(sources, str | os.PathLike | int | Launch) else sources
            ):
                self.add(source)
        except BaseException:
            self.close()
            raise

    def add(self, source: Source) -> None:
        """Starts a path, a URI, a camera or a `Launch`."""
        warn = self._warnings.append
        play = functools.partial(Stream, source, caps=self._caps, device=self._device, warn=warn)
        one = _Input(source, play, self._changed, warn)
        with self._changed:
            if self._close.alive:
                self._inputs.append(one)
                self._changed.notify_all()
                return
        _close_all([one])
        raise Error("The sources are closed.")

    def remove(self, source: Source) -> None:
        """Stops a source, or forgets one that has ended. No later batch has a row of it."""
        with self._changed:
            one = next((one for one in self._inputs if one.source == source), None)
            if not one:
                raise ValueError(hide_passwords(f"{source} is not among the sources."))
            self._inputs.remove(one)
            self._removed[:] = [other for other in (*self._removed, one) if other.is_busy()]
            self._changed.notify_all()
        one.close()

    @property
    def dropped(self) -> dict[Source, int]:
        """For each source, how many live frames the loop was too slow for."""
        return {one.source: one.n_dropped for one in self._inputs.copy()}

    @property
    def decoder(self) -> dict[Source, str | None]:
        """For each source, the name of GStreamer's decoder, once it has given a frame."""
        return {one.source: one.decoder for one in self._inputs.copy()}

    def _take_round(self, inputs: list[_Input], size: int) -> bool:
        """Takes up to one frame from each input, so that none can starve another. Files take strict
        turns unless that would hold up a live source. Returns whether there was a frame."""
        has_live, n_before = any(one.is_live for one in inputs), len(self._taken)
        for one in sorted(inputs, key=lambda one: one.last_turn):
            if len(self._taken) >= size:
                break
            if item := one.take(0 if has_live else PATIENCE):
                self._turn = one.last_turn = self._turn + 1
                self._taken.append((one, item))
            elif not has_live:
                break
        return len(self._taken) > n_before

    def _fill(self) -> None:
        """Returns when the next batch is due, or there will be none."""
        deadline = float("inf")
        while self._close.alive:
            while self._warnings:
                warnings.warn(self._warnings.popleft(), RuntimeWarning, stacklevel=3)
            with self._changed:
                inputs = [one for one in self._inputs if not one.has_ended]
                self._taken = [pair for pair in self._taken if not pair[0].is_closed()]

            n_up = sum(not one.is_down for one in inputs)
            size = self._batch_size or min(max(n_up, 1), MOST_ROWS)
            if not self._taken:
                deadline = float("inf")
            elif any(one.is_live for one in inputs):
                deadline = min(deadline, time.monotonic() + self._timeout)
            if not inputs or len(self._taken) >= size or time.monotonic() >= deadline:
                return

            if not self._take_round(inputs, size) and any(one.is_live for one in inputs):
                longest = PATIENCE / SECOND if all(one.is_live for one in inputs) else _NAP
                with self._changed:
                    if not any(one.has_news() for one in inputs):
                        self._changed.wait(max(min(longest, deadline - time.monotonic()), 0))

    def __iter__(self) -> "Sources":
        return self

    def __next__(self) -> Batch:
        load()  # which fails in a forked child
        self._fill()
        items, self._taken = [item for _, item in self._taken], []
        try:
            if items and self._close.alive:
                return self._batcher.make(items)
        except Error:
            if self._close.alive:
                raise
        raise StopIteration

    def close(self) -> None:
        """Stops all sources, and so ends the loop. Batches stay valid."""
        with self._changed:
            finalizer = self._close.detach()
        if finalizer:
            finalizer[1](*finalizer[2])
        self._batcher.close()

    def __enter__(self) -> "Sources":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
