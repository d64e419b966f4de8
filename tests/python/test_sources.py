# SPDX-License-Identifier: LGPL-2.1-or-later
"""Batches from files, stills, cameras and an RTSP server."""

import contextlib
import gc
import itertools
import os
import random
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import chart
import gstgpu
import numpy as np
import pytest
from support import needs, to_host, video, wait_until

BYTES = {"width": 8, "height": 8, "dtype": "uint8", "layout": "nhwc"}


def flat(level, count=-1, live=False, size=16, rate=100):
    colour = f"pattern=solid-color foreground-color=0xff{level:02x}{level:02x}{level:02x}"
    caps = f"video/x-raw,format=RGB,width={size},height={size},framerate={rate}/1"
    return gstgpu.Launch(f"videotestsrc {colour} num-buffers={count} is-live={live} ! {caps}")


def levels(batch):
    return to_host(batch)[:, 0, 0, 0].tolist()


def write_clip(path, first, count):
    with gstgpu.Writer.open(path, fps=10) as writer:
        for i in range(count):
            writer.write(np.full((48, 64, 3), first + 10 * i, np.uint8))
    return path


def test_files_take_turns_and_lose_nothing(tmp_path):
    short, long = (
        write_clip(tmp_path / 'a ! "b".avi', 20, 2),
        str(write_clip(tmp_path / "c.webm", 100, 4)),
    )

    with gstgpu.Sources([short, long], **BYTES) as sources:
        batches = list(sources)
        assert sources.dropped == {short: 0, long: 0}
        assert "jpeg" in sources.decoder[short] and "vp9" in sources.decoder[long]

    assert [[(row.source, row.time) for row in batch.rows] for batch in batches] == [
        [(short, 0), (long, 0)],
        [(short, 0.1), (long, 0.1)],
        [(long, 0.2)],
        [(long, 0.3)],
    ]
    assert (
        np.abs(np.concatenate(list(map(levels, batches))) - [20, 100, 30, 110, 120, 130]).max() <= 2
    )
    row = batches[1].rows[1]
    assert row.mapping == gstgpu.Mapping(64, 48, 8, 6, 0, 0) and row.frame.planes[0].shape == (
        48,
        64,
    )
    assert 0 <= time.time() - row.arrived < 600


def test_one_source_fills_several_rows():
    with gstgpu.Sources([flat(1, 5), flat(2, 2, size=40)], batch_size=3, **BYTES) as sources:
        assert list(map(levels, sources)) == [[1, 2, 1], [2, 1, 1], [1]]


def test_stills_come_upright_and_in_natural_order(tmp_path):
    image = pytest.importorskip("PIL.Image")
    for number in (1, 2, 10):
        image.new("RGB", (20, 10), (number,) * 3).save(tmp_path / f"{number}.png")
    (tmp_path / "notes.txt").write_text("not a picture")
    exif = image.Exif()
    exif[0x0112] = 6
    sideways = image.new("L", (32, 16))
    sideways.paste(255, (0, 0, 16, 16))
    sideways.save(tmp_path / "phone.JPG", exif=exif)

    *stills, phone = gstgpu.Sources([tmp_path], **BYTES)
    assert list(map(levels, stills)) == [[1], [2], [10]]
    assert [batch.rows[0].time for batch in stills] == [0, 1, 2]
    assert to_host(phone)[0, [0, -1], 4, 0].tolist() == pytest.approx([255, 0], abs=2)
    assert phone.rows[0].frame.planes[0].shape == (32, 16)
    assert list(map(levels, gstgpu.Sources((tmp_path / "2.png").as_uri(), **BYTES))) == [[2]]


def test_a_missing_or_broken_file_is_named_and_the_others_go_on(tmp_path):
    (tmp_path / "broken.mp4").write_text("This is not a video.\n" * 100)
    (tmp_path / "empty").mkdir()

    for source in (
        "videotestsrc ! fakesink",
        tmp_path / "missing.mp4",
        tmp_path / "empty",
        "nosuch://a/b",
    ):
        with pytest.raises(gstgpu.Error, match=f"Cannot read {source}: ."):
            gstgpu.Sources([flat(1), source])
    with gstgpu.Sources([flat(1, 2)], **BYTES) as sources:
        with pytest.raises(gstgpu.Error, match=r"Cannot read .*broken\.mp4: ."):
            sources.add(tmp_path / "broken.mp4")
            next(sources)
        assert list(map(levels, sources)) == [[1], [1]]


def test_a_slow_loop_gets_the_newest_frame_and_counts_the_rest():
    camera = flat(1, 30, live=True)
    with gstgpu.Sources([camera], **BYTES) as sources:
        wait_until(lambda: sources.dropped[camera] == 29)
        [batch] = sources

    assert batch.rows[0].time >= 0.29


def test_a_silent_camera_holds_up_nobody():
    silent = gstgpu.Launch(f"appsrc is-live=true format=time caps={video('RGB', 8, 8)}")
    with gstgpu.Sources([silent, flat(1, 3), flat(2, live=True, rate=10)], **BYTES) as sources:
        seen = []
        while seen.count(2) < 3 or seen.count(1) < 3:
            seen += levels(next(sources))

        # Another thread ends a loop that is waiting.
        sources.remove(flat(2, live=True, rate=10))
        threading.Timer(0.05, sources.close).start()
        assert list(sources) == []


def test_sources_come_and_go_from_another_thread():
    generator = random.Random(1)
    n_threads, n_files = threading.active_count(), len(os.listdir("/proc/self/fd"))
    level_of = {flat(n, generator.choice([3, -1]), n % 2 == 1, 4 * n, 500): n for n in range(1, 9)}

    def churn(sources):
        playing = set()
        for _ in range(150):
            source = generator.choice(list(level_of))
            (sources.remove if source in playing else sources.add)(source)
            playing ^= {source}
            time.sleep(0.002)
        sources.close()

    def watch():
        with gstgpu.Sources([flat(0, live=True)], timeout=0.001, **BYTES) as sources:
            thread = threading.Thread(target=churn, args=[sources])
            thread.start()
            for batch in sources:
                assert levels(batch) == [level_of.get(row.source, 0) for row in batch.rows]
                yield from levels(batch)
            thread.join()

    seen = set(watch())
    gc.collect()
    assert len(seen) > 5 and threading.active_count() <= n_threads
    wait_until(lambda: len(os.listdir("/proc/self/fd")) <= n_files + 4)


def test_a_removed_source_has_no_more_rows():
    with gstgpu.Sources([flat(1), flat(2, live=True)], **BYTES) as sources:
        while 2 not in levels(next(sources)):
            pass
        time.sleep(0.03)
        sources.remove(flat(2, live=True))
        assert [levels(batch) for batch in itertools.islice(sources, 3)] == [[1]] * 3
        with pytest.raises(ValueError, match="is not among the sources"):
            sources.remove(flat(2, live=True))


def test_a_camera_is_a_source(tmp_path):
    (tmp_path / "frame").write_bytes(bytes([145, 128]) * chart.WIDTH * chart.HEIGHT)
    script = (
        "import gstgpu, numpy\n"
        "for camera in '/dev/video0', 0:\n"
        "    with gstgpu.Sources([camera], width=4, dtype='uint8') as sources:\n"
        "        print(numpy.unique(next(sources)), next(sources).shape)"
    )
    environment = os.environ | chart.camera(
        tmp_path / "frame", "YUYV", stride=2 * chart.WIDTH, is_full_range=False
    )

    output = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True, timeout=60
    )
    assert output == "[150] (1, 3, 3, 4)\n" * 2


@contextlib.contextmanager
def serve(port, colour):
    """The server runs on Debian's own Python and GStreamer."""
    command = ["/usr/bin/python3", Path(__file__).with_name("rtsp_server.py"), str(port), colour]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, env={"HOME": os.getenv("HOME", "/")}
    ) as server:
        try:
            if not (line := server.stdout.readline()):
                pytest.skip("needs python3-gi and gir1.2-gst-rtsp-server-1.0")
            yield int(line)
        finally:
            server.kill()


@needs("x264enc")
def test_an_rtsp_camera_comes_back_after_its_server_is_killed():
    def wait_for(level):
        for batch in itertools.islice(sources, 3000):
            for row, seen in zip(batch.rows, levels(batch), strict=True):
                if row.source == uri and abs(seen - level) <= 2:
                    return row.time
        pytest.fail("The camera gave no such frame.")

    with (
        warnings.catch_warnings(record=True) as caught,
        gstgpu.Sources(flat(1, live=True, rate=30), **BYTES) as sources,
    ):
        warnings.simplefilter("always")
        with serve(0, "404040") as port:
            uri = f"rtsp://admin:hunter2@127.0.0.1:{port}/camera"
            sources.add(uri)
            before = wait_for(0x40)
        while not any("tried again in 0.5 s" in str(warning.message) for warning in caught):
            assert next(sources)
        with serve(port, "c0c0c0"):
            assert wait_for(0xC0) > before

    messages = "\n".join(str(warning.message) for warning in caught)
    assert f"rtsp://admin:***@127.0.0.1:{port}/camera is tried again" in messages
    assert "hunter2" not in messages


def test_passwords_stay_out_of_messages():
    for source in (
        "nosuch://me:hunter2@host/",
        "nosuch://me:hu@n/ter2@host/",
        "nosuch://host/?password=hunter2",
        gstgpu.Launch('nosuch user-pw="hunter2"'),
    ):
        with pytest.raises(gstgpu.Error, match=r"\*\*\*") as error:
            gstgpu.Sources([source])
        assert "ter2" not in str(error.value)
