# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frames out of a pipeline."""

import threading
from collections.abc import Generator

from ._frame import Frame
from ._library import Error, is_forked
from ._pipeline import END, PATIENCE, Pipeline

_SINK = f"appsink name={END} sync=false enable-last-sample=false"


class Reader(Pipeline):
    """Starts a launch line that ends in GPU memory, and iterates over its frames. One thread at
    a time may read. Any other may close it, which ends the loop.

    With `latest`, each step gives the newest frame, and those that the loop was too slow for are
    dropped. A source that is not live then plays at its own frame rate, as a camera would.
    """

    def __init__(self, line: str, *, latest: bool = False) -> None:
        queue = "max-buffers=1 drop=true" if latest else "max-buffers=4"
        self._closer: threading.Thread | None = None
        super().__init__(f"{line} ! {_SINK} {queue}")
        if latest and not self._pause_and_check_live():
            self._gst.gst_util_set_object_arg(self._use().end, b"sync", b"true")
        self._start()

    def __iter__(self) -> "Reader":
        return self

    def __next__(self) -> Frame:
        gst = self._gst
        while True:
            try:
                objects = self._use()
            except Error:
                if self._closer in (None, threading.current_thread()) or is_forked():
                    raise
                raise StopIteration from None
            self._watch(objects)
            if sample := gst.gst_app_sink_try_pull_sample(objects.end, PATIENCE):
                try:
                    return Frame._from_address(sample)
                finally:
                    gst.gst_mini_object_unref(sample)

            # Other branches may have files to finish, and an error can come just before the end.
            if gst.gst_app_sink_is_eos(objects.end):
                if objects.has_ended:
                    raise StopIteration
                self._watch(objects, PATIENCE)

    def close(self) -> None:
        """Stops the pipeline. Its frames stay valid."""
        self._closer = self._closer or threading.current_thread()
        self._stop()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def frames(line: str, *, latest: bool = False) -> Generator[Frame, None, None]:
    """The frames of a launch line that ends in GPU memory. Leaving the loop stops the pipeline.
    `latest` is as for `Reader`."""
    with Reader(line, latest=latest) as reader:
        yield from reader
