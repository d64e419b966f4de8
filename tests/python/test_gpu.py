# SPDX-License-Identifier: LGPL-2.1-or-later
"""PyTorch, CuPy and nvcodec. GST_GPU_TEST_CLIP names an H.264 MP4 file for the last."""

import contextlib
import os
import subprocess
import sys
import threading

import gstgpu
import numpy as np
import pytest
from support import needs_gpu, noise, source, to_host, video, wait_until, xp

pytestmark = needs_gpu

SLOW = """__device__ float4 process (const GpuFrame &frame, int x, int y) {
  for (long long start = clock64 (); clock64 () - start < 20000000;) continue;
  return frame.read (x, y);
}"""
BALLS = source("GRAY8", 64, 48, 20, "ball")
SLOW_BALLS = f'{BALLS} ! gpuprocess kernel-source="{SLOW}"'


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def balls():
    return [to_host(frame) for frame in gstgpu.frames(BALLS)]


@pytest.mark.parametrize("how", ["dlpack", "dlpack on a stream", "interface"])
def test_the_consumer_waits_for_a_slow_producer(torch, balls, how):
    take = torch.from_dlpack if how != "interface" else lambda f: torch.as_tensor(f, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream() if "stream" in how else None):
        copies = [take(frame).clone() for frame in gstgpu.frames(SLOW_BALLS)]
    torch.cuda.synchronize()
    assert np.array_equal(torch.stack(copies).cpu(), balls)


def test_a_slow_consumer_on_another_stream_keeps_a_dropped_frame(torch, balls):
    stream, copies = torch.cuda.Stream(), []
    out = torch.zeros(20, 48, 64, dtype=torch.uint8, device="cuda")
    for i, frame in enumerate(gstgpu.frames(BALLS)):
        tensor = torch.from_dlpack(frame)
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            torch.cuda._sleep(40_000_000)
            copies.append(out[i].copy_(tensor))
    torch.cuda.synchronize()
    assert np.array_equal(out.cpu(), balls)


def test_a_tensor_outlives_its_stream(balls):
    with xp.cuda.Stream(non_blocking=True):
        held = [xp.from_dlpack(frame) for frame in gstgpu.frames(BALLS)]
    xp.cuda.Device().synchronize()
    assert np.array_equal(xp.stack(held).get(), balls)


def test_cupy_reads_a_frame_and_writes_one_back(tmp_path, balls):
    sink = f"gpudownload ! filesink location={tmp_path}/a"
    with gstgpu.Writer(sink, video("GRAY8", 64, 48)) as writer:
        for frame in gstgpu.frames(SLOW_BALLS):
            writer.write(255 - xp.asarray(frame))
    assert (tmp_path / "a").read_bytes() == (255 - np.array(balls)).tobytes()


def test_the_writer_waits_for_a_slow_producer(torch, tmp_path):
    data = torch.from_numpy(noise(48, 64)).cuda()
    torch.cuda.synchronize()
    sink = f"gpudownload ! filesink location={tmp_path}/a"
    with gstgpu.Writer(sink, video("GRAY8", 64, 48)) as w, torch.cuda.stream(torch.cuda.Stream()):
        for i in range(10):
            torch.cuda._sleep(40_000_000)
            w.write(data + i)
    wanted = [noise(48, 64) + np.uint8(i) for i in range(10)]
    assert (tmp_path / "a").read_bytes() == np.array(wanted).tobytes()


def test_numpy_is_told_that_the_frame_is_on_a_gpu():
    frame = next(gstgpu.frames(BALLS))
    with pytest.raises((RuntimeError, BufferError), match="(?i)device"):
        np.from_dlpack(frame)


@pytest.mark.parametrize("decoder", ["qtdemux ! h264parse ! nvh264dec", "decodebin"])
def test_a_clip_reaches_a_model_without_crossing_the_link(torch, decoder):
    models = pytest.importorskip("torchvision.models")
    clip = os.environ.get("GST_GPU_TEST_CLIP") or pytest.skip("GST_GPU_TEST_CLIP is not set")
    model = models.resnet18().eval().cuda()

    def classify(between):
        line = f"filesrc location={clip} ! {decoder} ! {between} gpuupload name=up ! gputensor"
        with gstgpu.Reader(f"{line} width=224 height=224") as reader, torch.no_grad():
            return torch.cat([model(torch.from_dlpack(f)) for f in reader]), reader.stats("up")

    scores, stats = classify("")
    through_the_host, host_stats = classify("video/x-raw !")
    assert stats["bytes-transferred"] == 0 < host_stats["bytes-transferred"]
    assert stats["frames-on-device"] == len(scores) > 1
    assert torch.equal(scores, through_the_host) and not torch.equal(scores[0], scores[-1])


def test_the_c_examples(tmp_path):
    folder = os.environ.get("EXAMPLE_PROGRAMS") or pytest.skip("EXAMPLE_PROGRAMS is not set")
    line = "videotestsrc num-buffers=100 ! gpuupload ! gpuprocess"
    frames = gstgpu.frames(f"{line} ! video/x-raw(memory:GPUMemory),format=GRAY8")
    wanted = np.mean([to_host(frame) for frame in frames])
    assert subprocess.check_output(f"{folder}/appsink", text=True).split()[-1] == f"{wanted:.2f}"

    subprocess.run(f"{folder}/appsrc", cwd=tmp_path, check=True)
    line = f"filesrc location={tmp_path}/rings.mov ! qtdemux ! jpegdec ! gpuupload"
    pictures = [to_host(frame.planes[0]) for frame in gstgpu.frames(line)]
    radius = np.hypot(*np.mgrid[-240:240, -320:320])
    assert len(pictures) == 90
    for number, picture in enumerate(pictures):
        assert np.corrcoef(picture.flat, np.sin((radius - number) / 8).flat)[0, 1] > 0.999


@pytest.mark.parametrize("on_thread", [False, True])
def test_a_capture_survives_running_pipelines_and_dropped_frames(torch, on_thread):
    graph, total = torch.cuda.CUDAGraph(), torch.zeros(1, device="cuda")
    with gstgpu.Reader(source("GRAY8", 64, 48, -1, "ball")) as reader:
        total += 1
        with torch.cuda.graph(graph):
            total += 1
            thread = threading.Thread(target=lambda: [next(reader).pts for _ in range(50)])
            (thread.start if on_thread else thread.run)()
            if on_thread:
                thread.join()
    graph.replay()
    assert total.item() == 2


def test_a_graph_keeps_the_frame_that_it_reads(torch, balls):
    graph, copy = torch.cuda.CUDAGraph(), torch.zeros(48, 64, dtype=torch.uint8, device="cuda")
    with gstgpu.Reader(source("GRAY8", 64, 48, -1, "ball")) as reader:
        frame = next(reader)
        with torch.cuda.graph(graph):
            copy.copy_(torch.from_dlpack(frame))
            del frame
        for _ in range(100):
            next(reader)
        graph.replay()
        assert np.array_equal(copy.cpu().numpy(), balls[0])

    def is_given_back():
        gstgpu.trim()
        return gstgpu.memory().device_bytes == 0

    del graph
    wait_until(is_given_back)


def test_a_frame_is_safe_in_a_capture_that_the_package_cannot_see(balls):
    slow = xp.RawKernel(
        """extern "C" __global__ void slow (const char *from, char *to) {
             for (long long start = clock64 (); clock64 () - start < 1000000000;) continue;
             for (int i = 0; i < 64 * 48; i++) to[i] = from[i];
           }""",
        "slow",
    )
    working, capturing = xp.cuda.Stream(non_blocking=True), xp.cuda.Stream(non_blocking=True)
    copy = xp.zeros((48, 64), np.uint8)
    with gstgpu.Reader(source("GRAY8", 64, 48, -1, "ball")) as reader:
        with working:
            array = xp.from_dlpack(next(reader))
            slow((1,), (1,), (array, copy))
        capturing.begin_capture()
        del array
        with contextlib.suppress(xp.cuda.runtime.CUDARuntimeError):
            capturing.end_capture()
        for _ in range(30):
            next(reader)
    working.synchronize()
    assert np.array_equal(copy.get(), balls[0])


LOADER = f"""
import gstgpu, torch

class Clips(torch.utils.data.IterableDataset):
    def __iter__(self):
        for frame in gstgpu.frames({BALLS!r}):
            yield torch.from_dlpack(frame).clone()

if __name__ == "__main__":
    loader = torch.utils.data.DataLoader(
        Clips(), batch_size=None, num_workers=1, multiprocessing_context="spawn",
        persistent_workers=True,
    )
    print(*(int(tensor.sum()) for tensor in loader))
"""


def test_the_manuals_data_loader(torch, balls, tmp_path):
    script = tmp_path / "loader.py"
    script.write_text(LOADER)
    sums = subprocess.check_output([sys.executable, script], timeout=120).split()
    assert list(map(int, sums)) == [ball.sum() for ball in balls]
