# SPDX-License-Identifier: LGPL-2.1-or-later
"""Frames between real processes, which are stopped and killed."""

import contextlib
import itertools
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import chart
import gstgpu
import numpy as np
import pytest
from support import to_host, video, wait_until

pytestmark = pytest.mark.filterwarnings("ignore:.*writer has gone")

# Each frame is flat, in a grey that follows from its time. It writes as fast as it can.
WRITER = f"""
import itertools, sys, gstgpu
from support import xp
line = "gpuprocess ! video/x-raw(memory:GPUMemory),width=256,height=256 ! gpuipcsink sync=false"
line += " max-held=4 socket-path=" + sys.argv[1]
with gstgpu.Writer(line, "{video("GRAY8", 8, 8)}") as w:
    for n in itertools.count():
        w.write(xp.full((8, 8), n * 37 % 256, "uint8"), pts=n)
"""


@contextlib.contextmanager
def process(*command):
    with subprocess.Popen(list(map(str, command)), cwd=Path(__file__).parent) as child:
        try:
            yield child
        finally:
            child.kill()


def writer(path):
    return process(sys.executable, "-B", "-c", WRITER, path)


def reader(path):
    line = f"gpuipcsrc socket-path={path} ! gpudownload ! fakesink"
    return process("gst-launch-1.0", "-q", *line.split())


def assert_whole(frames):
    for frame in frames:
        assert np.unique(to_host(frame)).tolist() == [frame.pts * 37 % 256]


def list_descriptors(pid, kind):
    def read(link):
        with contextlib.suppress(FileNotFoundError):
            return os.readlink(link)

    return [link for link in Path(f"/proc/{pid}/fd").iterdir() if kind in (read(link) or "")]


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("ipc") / "socket"


def test_a_picture_goes_from_one_launch_line_to_another(path, tmp_path):
    sink = f"gpuipcsink socket-path={path} wait-for-connection=true"
    line = f"videotestsrc num-buffers=3 pattern=red ! gpuupload ! gpuprocess ! {sink}"
    with process("gst-launch-1.0", "-q", *line.split()) as child:
        chart.launch(
            f"gpuipcsrc socket-path={path} ! gpuprocess ! gpudownload ! pngenc ! "
            "multifilesink location=%d.png",
            tmp_path,
        )
        assert child.wait(20) == 0

    [(picture, _)] = chart.decode({"2.png": ""}, tmp_path).values()
    assert np.abs(picture - np.array([255, 0, 0])).max() <= 2
    assert not path.exists()


def test_a_reader_outlives_writers_that_are_killed(path):
    generator = random.Random(1)
    held = []

    with gstgpu.Reader(f"gpuipcsrc socket-path={path}") as frames:
        for _ in range(5):
            with writer(path):
                # At most four frames of the last writer are left.
                assert_whole(itertools.islice(frames, generator.randint(5, 40)))
                held.append(next(frames))
                time.sleep(generator.random() / 100)
            assert path.is_socket()
        assert_whole(held)

    n_sockets = len(list_descriptors("self", "socket"))
    held.clear()
    wait_until(lambda: len(list_descriptors("self", "socket")) <= n_sockets - 5)
    wait_until(lambda: "memfd:gst-gpu" not in Path("/proc/self/maps").read_text())


def test_a_writer_outlives_readers_that_are_stopped_and_killed(path):
    generator = random.Random(2)

    with writer(path) as child, gstgpu.Reader(f"gpuipcsrc socket-path={path}") as frames:
        assert_whole(itertools.islice(frames, 20))
        n_sockets = len(list_descriptors(child.pid, "socket"))

        for _ in range(8):
            with reader(path) as other:
                wait_until(lambda: len(list_descriptors(child.pid, "socket")) > n_sockets)
                assert_whole(itertools.islice(frames, generator.randint(0, 10)))
                other.send_signal(signal.SIGSTOP)
                assert_whole(itertools.islice(frames, 20))
            wait_until(lambda: len(list_descriptors(child.pid, "socket")) <= n_sockets)

        # Eight dead readers had 32 frames between them.
        wait_until(lambda: len(list_descriptors(child.pid, "memfd:gst-gpu")) < 32)
        assert child.poll() is None
