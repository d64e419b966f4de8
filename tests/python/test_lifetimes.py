# SPDX-License-Identifier: LGPL-2.1-or-later
"""Threads, forks, exits and memory."""

import signal
import subprocess
import sys
import threading

import gstgpu
import pytest
from support import source, wait_until

ENDLESS = source("RGB", 32, 16, -1)
PICTURE = "numpy.zeros((240, 320, 3), 'u1')"


def start(script):
    command = [sys.executable, "-c", f"import gstgpu, numpy, os, signal, sys\n{script}"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run(script, status=0):
    with start(script) as child:
        try:
            output, errors = child.communicate(timeout=60)
        finally:
            child.kill()
    assert child.returncode == status, errors
    return output, errors


@pytest.mark.parametrize("line", [ENDLESS, "appsrc ! gpuupload"])
def test_closing_from_another_thread_ends_the_loop(line):
    for delay in range(20):
        reader = gstgpu.Reader(line)
        closer = threading.Timer(delay / 1000, reader.close)
        closer.start()
        for _ in reader:
            pass
        closer.join()


FORK = """
reader = gstgpu.Reader({line!r})
frame = next(reader)
writer = gstgpu.Writer("fakesink", "video/x-raw,format=RGB,width=32,height=16,framerate=30/1")
{before}
if not (child := os.fork()):
    try:
        {action}
    except gstgpu.Error as error:
        print(error)
    sys.exit(7)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@pytest.mark.parametrize("before", ["", "reader.close(); writer.close()"])
@pytest.mark.parametrize(
    ("action", "is_refused"),
    [
        ("pass", False),
        ("reader.close(); writer.close(); del reader, writer, frame", False),
        ("next(reader)", True),
        ("writer.write(frame)", True),
        ("numpy.asarray(frame)", True),
        (f"next(gstgpu.frames({ENDLESS!r}))", True),
    ],
)
def test_a_forked_child_exits_and_is_told_to_spawn(before, action, is_refused):
    output, _ = run(FORK.format(line=ENDLESS, before=before, action=action), 7)
    assert ('"spawn"' in output) == is_refused


def count_frames(path):
    options = "-v error -count_frames -show_entries stream=nb_read_frames -of csv=p=0"
    return int(subprocess.check_output(["ffprobe", *options.split(), path]))


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("w = {open}\n{write}", 0),
        ("w = {open}\n{write}\ndel w\nos._exit(0)", 0),
        ("w = {open}\n{write}\nraise ValueError", 1),
        ("with {open} as w:\n  {write}\n  signal.raise_signal(signal.SIGINT)", -signal.SIGINT),
        ("with {open} as w:\n  {write}\n  sys.exit(3)", 3),
    ],
)
def test_an_unfinished_file_gets_every_frame(tmp_path, script, status):
    path = tmp_path / "out.mp4"
    parts = {
        "open": f"gstgpu.Writer.open({str(path)!r})",
        "write": f"for _ in range(100): w.write({PICTURE})",
    }
    assert "Warning" not in run(script.format(**parts), status)[1]
    assert count_frames(path) == 100


def test_a_stuck_writer_does_not_keep_the_process():
    _, errors = run(
        "gstgpu._writer._STUCK_TIME = 0.1\n"
        "caps = 'video/x-raw,format=RGB,width=320,height=240,framerate=30/1'\n"
        f"w = gstgpu.Writer('appsink', caps, 'cpu')\nw.write({PICTURE})"
    )
    assert "A writer did not finish" in errors


def test_memory_is_reported_and_given_back():
    size = 1024 * 1024
    gstgpu.trim()
    before = gstgpu.memory().device_bytes
    with gstgpu.Reader(source("GRAY8", 1024, 1024, -1, "black")) as reader:
        held = [next(reader) for _ in range(100)]
        assert gstgpu.memory().device_bytes >= 100 * size
        assert gstgpu.memory().pinned_bytes >= size
        del held
        wait_until(lambda: gstgpu.memory().device_bytes <= before + 50 * size)

    def is_given_back():
        gstgpu.trim()
        return gstgpu.memory().device_bytes <= before

    wait_until(is_given_back)


def test_the_device_stays_open():
    list(gstgpu.frames(source("GRAY8", 1024, 1024, 20, "black").replace("name=up", "device=cpu:3")))
    assert gstgpu.memory("cpu:3").device_bytes > 0


def test_trimming_is_at_once():
    """These frames never reach Python, where a dropped one would stay in use for a moment."""
    unread = source("GRAY8", 1024, 1024, 20, "black").replace("name=up", "device=cpu:2")
    gstgpu.memory("cpu:2")  # This keeps the device open.
    assert not list(gstgpu.frames(f"{unread} ! identity drop-probability=1"))
    assert gstgpu.memory("cpu:2").device_bytes > 0
    gstgpu.trim("cpu:2")
    assert gstgpu.memory("cpu:2").device_bytes == 0
