# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frames out of a pipeline."""

from collections.abc import Generator

from ._frame import Frame
from ._pipeline import END, PATIENCE, Pipeline

_SINK = f"appsink name={END} sync=false max-buffers=4 enable-last-sample=false"


class Reader(Pipeline):
    """Starts a launch line that ends in GPU memory, and iterates over its frames. For one thread at
    a time."""

    def __init__(self, line: str) -> None:
        super().__init__(f"{line} ! {_SINK}")
        self._start()

    def __iter__(self) -> "Reader":
        return self

    def __next__(self) -> Frame:
        gst = self._gst
        while True:
            self._check_running()
            self._watch()
            if sample := gst.gst_app_sink_try_pull_sample(self._end, PATIENCE):
                try:
                    return Frame._from_address(sample)
                finally:
                    gst.gst_mini_object_unref(sample)

            # Other branches may have files to finish, and an error can come just before the end.
            if gst.gst_app_sink_is_eos(self._end):
                if self._has_ended:
                    raise StopIteration
                self._watch(PATIENCE)

    def close(self) -> None:
        """Stops the pipeline. Its frames stay valid."""
        self._stop()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def frames(line: str) -> Generator[Frame, None, None]:
    """The frames of a launch line that ends in GPU memory. Leaving the loop stops the pipeline."""
    with Reader(line) as reader:
        yield from reader
