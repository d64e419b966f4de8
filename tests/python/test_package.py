# SPDX-License-Identifier: LGPL-2.1-or-later
"""Reading and writing frames."""

import gc
import os
import signal
import subprocess
import sys
import time
import weakref
from pathlib import Path
from typing import Any

import gstgpu
import numpy as np
import pytest
from support import ON_GPU, noise, run_on, source, to_host, video, wait_until, xp

RGB = video("RGB", 33, 17)


@pytest.mark.parametrize(
    "format, shape, dtype",
    [
        ("RGB", (17, 33, 3), np.uint8),
        ("BGRA", (17, 33, 4), np.uint8),
        ("GRAY8", (17, 33), np.uint8),
        ("RGBP", (3, 17, 33), np.uint8),
        ("YUY2", (17, 34, 2), np.uint8),
        ("RGBA64_LE", (17, 33, 4), np.uint16),
        ("ARGB64", (17, 33, 4), np.uint16),
    ],
)
def test_video_goes_both_ways(tmp_path, format, shape, dtype):
    data, caps = noise(*shape, dtype=dtype), video(format, 33, 17)
    frame = run_on(tmp_path / "in", data, caps, "identity")
    assert (frame.shape, frame.dtype, frame.format, frame.mapping) == (shape, dtype, format, None)
    assert np.array_equal(to_host(frame), data)

    with gstgpu.Writer(f"gpufilesink packing=tight location={tmp_path}/out", caps) as writer:
        writer.write(xp.asarray(data))
        writer.write(frame)
    assert (tmp_path / "out").read_bytes() == 2 * data.tobytes()


def test_a_source_that_can_give_any_format_puts_red_first():
    [frame] = gstgpu.frames("videotestsrc num-buffers=1 pattern=red ! gpuupload ! gpuprocess")
    assert frame.format != "ARGB64"
    assert np.asarray(frame)[0, 0].tolist() == [65535, 0, 0, 65535]


def test_a_time_that_is_no_integer_keeps_no_tensor():
    tensor = xp.asarray(noise(8, 8))
    holders = sys.getrefcount(tensor)
    with gstgpu.Writer("fakesink", video("GRAY8", 8, 8)) as writer, pytest.raises(TypeError):
        writer.write(tensor, pts=0.5e9)
    assert sys.getrefcount(tensor) == holders


def test_unlike_planes_go_one_by_one(tmp_path):
    y, uv, caps = noise(17, 33), noise(9, 17, 2), video("NV12", 33, 17)
    with gstgpu.Writer(f"gpufilesink location={tmp_path}/a", caps) as writer:
        writer.write(xp.asarray(y), xp.asarray(uv))
        writer.write(xp.asarray(y), xp.asarray(uv), pts=10**9)

    first, second = gstgpu.frames(f"gpufilesrc location={tmp_path}/a")
    assert (first.pts, first.duration, second.pts) == (0, 33333333, 10**9)
    assert all(map(np.array_equal, map(to_host, second.planes), (y, uv)))
    with pytest.raises(BufferError, match="NV12.*planes"):
        to_host(first)


def test_a_view_of_a_larger_tensor_is_written(tmp_path):
    data = noise(1, 40, 50, 3)
    with gstgpu.Writer(f"gpudownload ! filesink location={tmp_path}/a", video("RGB", 8, 5)) as w:
        w.write(xp.asarray(data)[:, 3:8, 7:15])
    assert (tmp_path / "a").read_bytes() == data[0, 3:8, 7:15].tobytes()


def test_tensors_are_written(tmp_path):
    caps = "other/tensors,format=static,num_tensors=1,types=float32,dimensions=5:4:1,framerate=0/1"
    data = noise(1, 4, 5).astype(np.float32)
    with gstgpu.Writer(f"gpudownload ! filesink location={tmp_path}/a", caps) as writer:
        writer.write(xp.asarray(data))
    assert (tmp_path / "a").read_bytes() == data.tobytes()


def test_tensors_outlive_their_frames_and_their_pipeline():
    line = source("GRAY8", 64, 48, 40, "ball")
    wanted = [to_host(frame).copy() for frame in gstgpu.frames(line)]
    held = [xp.from_dlpack(frame) for frame in gstgpu.frames(line)]
    gc.collect()
    list(gstgpu.frames(source("GRAY8", 64, 48, 40)))
    assert not np.array_equal(wanted[0], wanted[-1])
    assert all(map(np.array_equal, map(to_host, held), wanted))


def test_frames_are_reused():
    with gstgpu.Reader(source("GRAY8", 64, 48, 1000)) as reader:
        for frame in reader:
            frame.__dlpack__()  # a capsule that nobody takes
            to_host(frame)
        assert reader.stats("up")["frames"] == 1000
        assert reader.stats("up")["allocations"] < 100
        with pytest.raises(KeyError, match="down"):
            reader.stats("down")
    with pytest.raises(gstgpu.Error, match="stopped"):
        next(reader)


def test_leaving_the_loop_frees_everything():
    def count():
        return [len(os.listdir(f"/proc/self/{what}")) for what in ("task", "fd")]

    def leave():
        for frame in gstgpu.frames(f"{source('NV12', 64, 48, -1)} ! gputensor"):
            return frame

    keeps_the_device = leave()
    threads, descriptors = count()
    for _ in range(30):
        leave()
    # The last frame keeps its pool until the work that was queued when it was dropped has ended.
    wait_until(lambda: count()[1] <= descriptors)
    # GLib keeps two idle threads.
    wait_until(lambda: count()[0] <= threads + 2)
    assert keeps_the_device.shape == (1, 3, 48, 64)


def test_a_written_tensor_is_held_until_it_is_read():
    tensor = noise(17, 33, 3)
    owner = xp.asarray(tensor)
    ref = weakref.ref(owner)
    with gstgpu.Writer("fakesink", RGB) as writer:
        writer.write(owner)
        del tensor, owner
        assert ref() is not None
    wait_until(lambda: ref() is None)


@pytest.mark.parametrize(
    "line, message",
    [
        ("nothing", 'no element "nothing"'),
        ("filesrc location=/nowhere ! gpuupload", "filesrc.*/nowhere"),
        ("videotestsrc ! gpuupload device=cpu:9", "cpu:9"),
        ("videotestsrc ! identity error-after=3 ! gpuupload", "identity"),
        ("videotestsrc", "not in GPU memory"),
        ("videotestsrc ! gpuupload ! gpudownload", "not in GPU memory"),
        (source("v210", 48, 4), "v210.*gpuprocess"),
        (source("RGB16", 48, 4), "RGB16.*gpuprocess"),
        (source("GRAY16_BE", 48, 4), "GRAY16_BE.*gpuprocess"),
    ],
)
def test_errors_are_raised(line, message):
    with pytest.raises(gstgpu.Error, match=message):
        list(gstgpu.frames(line))


def test_wrong_tensors_are_refused_and_the_writer_goes_on(tmp_path):
    class Elsewhere:
        __dlpack__ = None

        def __dlpack_device__(self):
            return (1, 0) if ON_GPU else (2, 0)

    right = xp.asarray(noise(17, 33, 3))
    with gstgpu.Writer(f"gpufilesink packing=tight location={tmp_path}/a", RGB) as writer:
        for tensors, error, message in [
            ([right[:16]], ValueError, r"\(16, 33, 3\).*\(17, 33, 3\)"),
            ([right.astype(np.float32)], TypeError, "float32.*uint8"),
            ([right[:, :, ::-1]], ValueError, "contiguous"),
            ([right[::-1]], ValueError, "contiguous"),
            ([xp.asarray(noise(3, 17, 33)).transpose(1, 2, 0)], ValueError, "contiguous"),
            ([Elsewhere()], ValueError, "tensor is on (cpu|cuda:0), but the writer"),
            ([[1, 2]], TypeError, "DLPack.*list"),
            ([right, right], ValueError, "2 came"),
        ]:
            with pytest.raises(error, match=message):
                writer.write(*tensors)
        writer.write(right)
    assert (tmp_path / "a").stat().st_size == right.size


@pytest.mark.parametrize(
    "line, caps, message",
    [
        ("identity error-after=2 ! fakesink", RGB, "identity"),
        ("identity eos-after=2 ! fakesink", RGB, "no more frames"),
        ("fakesink", "video/x-raw,format=RGB,framerate=1/1", "width"),
        ("fakesink", "video/x-raw,format=RGB,width=33,height=17", "framerate"),
        ("fakesink", "video/x-raw,width=[1,2]", "one value"),
    ],
)
def test_a_writer_raises_errors(line, caps, message):
    with pytest.raises(gstgpu.Error, match=message), gstgpu.Writer(line, caps) as writer:
        for _ in range(1000):
            writer.write(xp.asarray(noise(17, 33, 3)))


@pytest.mark.parametrize(
    "script",
    [
        "for frame in gstgpu.frames('appsrc ! gpuupload'): pass",
        f"with gstgpu.Writer('identity sleep-time=100000 ! fakesink', '{RGB}', 'cpu') as w:\n"
        "  while True: w.write(numpy.zeros((17, 33, 3), 'u1'))",
    ],
)
def test_ctrl_c(script):
    start = (
        "import gstgpu, numpy, threading\nthreading.Timer(1, print, [], dict(flush=1)).start()\n"
    )
    with subprocess.Popen([sys.executable, "-c", start + script], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT


def test_exit_with_everything_open():
    script = (
        f"import gstgpu, numpy\nreader = gstgpu.Reader('{source('RGB', 33, 17, -1)}')\n"
        f"held = next(reader).__dlpack__()\nwriter = gstgpu.Writer('fakesink', '{RGB}')\n"
        "for _ in range(20): writer.write(next(reader))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def test_pygobject():
    gi = pytest.importorskip("gi")
    if not os.environ.get("GI_TYPELIB_PATH"):
        pytest.skip("the build has no introspection")
    gi.require_versions({"Gst": "1.0", "GstGpu": "1.0"})
    from gi.repository import Gst, GstGpu

    Gst.init([])
    context = GstGpu.GpuContext.new("cpu:2")
    line = source("RGB", 8, 4, pattern="white") + " device=auto ! gputensor ! appsink name=sink"
    pipeline = Gst.parse_launch(line)
    context.attach(pipeline)
    pipeline.set_state(Gst.State.PLAYING)
    sample = pipeline.get_by_name("sink").emit("pull-sample")
    pipeline.set_state(Gst.State.NULL)

    ok, planes = GstGpu.GpuPlanes.borrow(
        sample.get_buffer(), sample.get_caps(), Gst.MapFlags.READ, None
    )
    assert ok and planes.row_size[0] == 8 * 4 * 3 * 4 and planes.give_back(None)
    assert GstGpu.gpu_buffer_get_tensor_meta(sample.get_buffer()).width == 8

    assert (
        pipeline.get_by_name("sink")
        .sinkpads[0]
        .get_peer()
        .get_parent()
        .__gtype__.is_a(GstGpu.GpuFilter)
    )
    for base in GstGpu.GpuFilter, GstGpu.GpuAggregator, GstGpu.GpuVideoAggregator:
        assert "process" in [function.get_name() for function in base.__info__.get_vfuncs()]
        assert "stats" in [described.get_name() for described in base.__info__.get_properties()]

    frame = gstgpu.Frame(sample)
    del sample
    assert (frame.device, frame.time) == ("cpu:2", 0)
    assert np.allclose(np.from_dlpack(frame), np.ones((1, 3, 4, 8)))
    with pytest.raises(TypeError, match="Gst.Sample"):
        gstgpu.Frame(pipeline)


@pytest.mark.parametrize("format, shape", [("RGB", (17, 33, 3)), ("RGBP", (3, 17, 33))])
def test_numpy_gets_the_pixels(tmp_path: Path, format: str, shape: tuple[int, ...]) -> None:
    data = noise(*shape)
    frame = run_on(tmp_path / "in", data, video(format, 33, 17), "identity")
    assert np.asarray(frame).dtype == np.uint8 and np.array_equal(np.asarray(frame), data)
    assert np.array_equal(np.array(frame, np.float32), data)
    assert np.array_equal(np.asarray(frame.planes[-1]), data[-1] if format == "RGBP" else data)

    with pytest.raises(BufferError, match="NV12.*planes"):
        np.asarray(next(gstgpu.frames(source("NV12", 32, 16))))


class Asking:
    """Passes DLPack's later options on, for libraries that do not know them."""

    def __init__(self, frame: gstgpu.Frame, **options: Any) -> None:
        self.frame, self.options = frame, options

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.options.get("dl_device") or self.frame.__dlpack_device__()

    def __dlpack__(self, **options: Any) -> object:
        return self.frame.__dlpack__(**options | self.options)


def test_dlpack_copies_when_it_is_asked_to(tmp_path: Path) -> None:
    data = noise(3, 17, 33)
    frame = run_on(tmp_path / "in", data, video("RGBP", 33, 17), "identity")
    on_device = xp.from_dlpack(Asking(frame, copy=True))
    on_host = np.from_dlpack(Asking(frame, dl_device=(1, 0)))
    in_place = xp.from_dlpack(Asking(frame, copy=False))

    assert np.array_equal(to_host(on_device), data) and np.array_equal(on_host, data)
    assert not xp.may_share_memory(on_device, in_place)
    assert xp.may_share_memory(xp.from_dlpack(frame), in_place)
    with pytest.raises(BufferError, match="only there or to the CPU"):
        frame.__dlpack__(dl_device=(2, 9))
    if ON_GPU:
        with pytest.raises(BufferError, match="needs a copy"):
            frame.__dlpack__(dl_device=(1, 0), copy=False)


@pytest.mark.parametrize("is_live", [True, False])
def test_a_slow_loop_gets_the_latest_frames(is_live: bool) -> None:
    caps = "video/x-raw,format=GRAY8,width=8,height=8,framerate=100/1"
    line = f"videotestsrc is-live={is_live} num-buffers=40 ! {caps} ! gpuupload name=up"
    with gstgpu.Reader(line, latest=True) as reader:
        wait_until(lambda: reader.stats("up")["frames"] >= 30)
        times = [frame.time for frame in reader]
    assert times[0] > 0.25 and times == sorted(times)
    assert len(times) <= 12


def test_a_file_keeps_time_for_a_loop_that_wants_the_latest() -> None:
    start = time.monotonic()
    times = [frame.time for frame in gstgpu.frames(source("GRAY8", 8, 8, 7), latest=True)]
    assert time.monotonic() - start >= times[-1] == pytest.approx(0.2)
