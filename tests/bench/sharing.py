#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""What it costs to share a process with PyTorch. It needs a GPU, and gstgpu on the path.

    sharing.py [CLIP]

It prints the longest gap in a live stream of 30 frames a second while PyTorch has seconds of work
queued, and other pipelines come and go. Given a short H.264 MP4 file, it first times reading that
with NVDEC.
"""

import importlib
import itertools
import sys
import threading
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import gstgpu

N_CLIPS = 5
BUSY_SECONDS = 4


def source(width: int, height: int, options: str = "num-buffers=10") -> str:
    caps = f"video/x-raw,format=NV12,width={width},height={height},framerate=30/1"
    return f"videotestsrc pattern=black {options} ! {caps}"


def read(line: str) -> None:
    for _ in gstgpu.frames(line):
        pass


def time_clips(path: str, when: str) -> None:
    opening, closing = [], []
    for _ in range(1 + N_CLIPS):
        start = time.monotonic()
        reader = gstgpu.Reader(
            f'filesrc location="{path}" ! qtdemux ! h264parse ! nvh264dec ! gpuupload ! gputensor'
        )
        for _ in reader:
            pass
        middle = time.monotonic()
        reader.close()
        opening.append(middle - start)
        closing.append(time.monotonic() - middle)
    reading, ending = (1000 * median(times[1:]) for times in (opening, closing))
    print(f"a clip {when}\topen and read {reading:.0f} ms\tclose {ending:.0f} ms")


def start_and_stop() -> None:
    for stages in ("", "blur=2", "denoise=1", "video-direction=90r"):
        read(f"{source(1920, 1080)} ! gpuupload ! gpuprocess {stages} ! gputensor width=640")


def change_sizes() -> None:
    clips = " ".join(
        f"{source(side, side, 'num-buffers=2')} ! c." for side in range(256, 2049, 128)
    )
    read(f"{clips} concat name=c ! gpuupload ! gputensor")


def pin_in_place() -> None:
    read(f"{source(1920, 1080, 'num-buffers=1')} ! tee ! imagefreeze num-buffers=10 ! gpuupload")


def start_many() -> None:
    live = source(320, 240, "is-live=true")
    readers = [gstgpu.Reader(f"{live} ! gpuupload ! gputensor") for _ in range(100)]
    for reader in readers:
        next(reader)
        reader.close()


def measure_gaps(torch: Any) -> None:
    times: list[float] = []
    live = gstgpu.Reader(
        f"{source(640, 480, 'is-live=true')} ! gpuupload ! gpuprocess ! gpudownload ! "
        "video/x-raw,format=BGRx ! gpuupload"
    )
    side = torch.cuda.Stream()

    def follow() -> None:
        # A dropped frame waits for PyTorch's work, and too many of those would hold the loop up.
        held = []
        for frame in live:
            held.append(frame)
            times.append(time.monotonic())

    def measure(action: Callable[[], None], seconds: int) -> None:
        first = len(times) - 1
        with torch.cuda.stream(side):
            for _ in range(50 * seconds):
                torch.cuda._sleep(40_000_000)
        start = time.monotonic()
        action()
        length = time.monotonic() - start
        side.synchronize()
        time.sleep(0.1)
        gap = max(b - a for a, b in itertools.pairwise(times[first:]))
        print(f"{action.__name__}\ttook {length:.2f} s\tlongest gap {1000 * gap:.0f} ms")

    thread = threading.Thread(target=follow)
    thread.start()
    time.sleep(0.5)
    measure(start_and_stop, BUSY_SECONDS)
    for action in (change_sizes, pin_in_place, start_many):
        measure(action, 1)
    live.close()
    thread.join()


def main() -> None:
    clips = sys.argv[1:]
    for clip in clips:
        time_clips(clip, "before PyTorch")
    torch = importlib.import_module("torch")
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    print(f"# {torch.cuda.get_device_name()}")
    for clip in clips:
        time_clips(clip, "beside PyTorch")
    measure_gaps(torch)


if __name__ == "__main__":
    main()
