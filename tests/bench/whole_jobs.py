#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Batches from many streams, and the three jobs of pipelines/, each beside the nearest that stock
GStreamer does with nvcodec.

    tests/bench/whole_jobs.py CLIP HDR-CLIP [JOB...]

The clips are H.264 and H.265 in MP4, at 25 frames a second, and the first is no shorter than the
second. See docs/performance.md.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import gstgpu
import numpy
import psutil

HERE = Path(__file__).resolve().parent
PIPELINES = HERE.parents[1] / "pipelines"
CUDA = "video/x-raw(memory:CUDAMemory)"
SENSOR_WIDTH, SENSOR_HEIGHT, N_EXPOSURES = 2448, 2048, 150
N_STREAMS = 16

# It marks its first and last batch in the words of gst-launch-1.0.
BATCHING = """
import gstgpu, itertools, sys
count = len(gstgpu.Video(sys.argv[1]))
with gstgpu.Sources(sys.argv[1:], width=640, height=640, dtype="float16") as sources:
    for number, batch in enumerate(itertools.islice(sources, count), 1):
        if number in (1, count):
            print("New clock" if number == 1 else "Execution ended", flush=True)
"""

Command = list[str | Path]
# How many frames come out, and the processes of each contender. They all start at once.
Job = tuple[int, dict[str, list[Command]]]


def launch(line: str) -> Command:
    return ["gst-launch-1.0", *shlex.split(line)]


def analytics(clip: Path, hdr: Path) -> Job:
    return len(gstgpu.Video(clip)), {
        name: [[sys.executable, HERE / "analytics.py", name, clip]] for name in ("gst-gpu", "stock")
    }


def decoding(clip: Path, hdr: Path) -> Job:
    """The peer makes no batches, so it is a bound."""
    branch = "filesrc location=clip.mp4 ! qtdemux ! h264parse ! nvh264dec ! queue ! "
    return N_STREAMS * len(gstgpu.Video(clip)), {
        "gst-gpu": [[sys.executable, "-c", BATCHING, *["clip.mp4"] * N_STREAMS]],
        "stock": [launch(f"{branch} {CUDA} ! fakesink " * N_STREAMS)],
    }


def broadcast(clip: Path, hdr: Path) -> Job:
    """Stock GStreamer cannot tone-map, and deinterlaces on the CPU."""
    count = len(gstgpu.Video(hdr))
    caps = "video/x-raw,format=v210,width=1920,height=1080,pixel-aspect-ratio=1/1"
    for line in (
        f"filesrc location=clip.mp4 ! decodebin ! identity eos-after={count + 1} ! gpuupload ! "
        f"gpuprocess ! gpudownload ! {caps} ! qtmux ! filesink location=programme.mov",
        "videotestsrc num-buffers=1 pattern=ball background-color=0 ! video/x-raw,format=RGBA ! "
        "pngenc ! filesink location=logo.png",
    ):
        subprocess.run(launch(line), stdout=subprocess.DEVNULL, check=True)

    stock = (
        "cudacompositor name=mix sink_1::xpos=1240 sink_1::ypos=680 sink_1::width=640 "
        "sink_1::height=360 sink_2::xpos=40 sink_2::ypos=40 sink_2::repeat-after-eos=true ! "
        f"{CUDA},format=NV12,width=1920,height=1080 ! tee name=ladder "
        "filesrc location=programme.mov ! qtdemux ! queue ! videoconvert n-threads=0 ! "
        "video/x-raw,format=Y42B ! queue ! deinterlace mode=interlaced tff=tff method=yadif ! "
        "queue ! clockoverlay ! cudaupload ! mix.sink_0 "
        "filesrc location=hdr.mp4 ! qtdemux ! h265parse ! nvh265dec ! queue ! mix.sink_1 "
        "filesrc location=logo.png ! pngdec ! cudaupload ! mix.sink_2 "
    ) + " ".join(
        f"ladder. ! queue ! cudascale ! {CUDA},width={height * 16 // 9},height={height} ! queue ! "
        "cudadownload ! video/x-raw ! fakesink"
        for height in (1080, 720, 540, 360)
    )
    return 2 * count, {
        "gst-gpu": [[PIPELINES / "broadcast", "programme.mov", hdr, "logo.png"]],
        "stock": [launch(stock)],
    }


def vision(clip: Path, hdr: Path) -> Job:
    """Stock GStreamer demosaics on the CPU, and has no undistortion or kernel of one's own."""
    width, height = SENSOR_WIDTH, SENSOR_HEIGHT
    frame = numpy.random.default_rng(1).integers(0, 4096, (height, width), "<u2").tobytes()
    with open("sensor.raw", "wb") as file:
        file.writelines([frame] * N_EXPOSURES)
    Path("frame.raw").write_bytes(frame)

    camera = (
        f"multifilesrc location=frame.raw num-buffers={N_EXPOSURES} "
        "caps=video/x-bayer,format=rggb12le,"
        f"width={width},height={height},framerate=30/1 ! queue ! bayer2rgb ! "
        "video/x-raw,format=BGRx ! tee name=t t. ! queue ! filesink location=take.raw "
        "t. ! queue ! cudaupload ! cudaipcsink address=socket sync=false"
    )
    wait = ["sh", "-c", 'until [ -S socket ]; do sleep 0.01; done; exec "$@"', "sh"]
    program = PIPELINES / "vision"
    return N_EXPOSURES, {
        "gst-gpu": [
            [program, "camera", "sensor.raw", str(width), str(height), "take.raw", "socket"],
            [program, "reader", "socket", "fakesink"],
        ],
        "stock": [
            launch(camera),
            [*wait, *launch("cudaipcsrc address=socket ! cudadownload ! video/x-raw ! fakesink")],
        ],
    }


@contextlib.contextmanager
def watch_gpu_memory() -> Iterator[list[float]]:
    """Gives readings for the whole of the first GPU, in MiB. They are there once this ends."""
    if not shutil.which("nvidia-smi"):
        yield [float("nan")]
        return
    query = "nvidia-smi --id=0 --query-gpu=memory.used --format=csv,noheader,nounits --loop-ms=100"
    with subprocess.Popen(query.split(), stdout=subprocess.PIPE) as watcher:
        lines = map(float, watcher.stdout or [])
        readings = [next(lines)]
        try:
            yield readings
        finally:
            watcher.terminate()
        readings += lines


def read_clocks() -> numpy.typing.NDArray[numpy.float64]:
    """The wall's time, and the CPU time of all the processes that this one has started."""
    clocks = numpy.array([time.perf_counter(), 0])
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):  # Its parent has its time by now.
            clocks[1] += sum(process.cpu_times()[:4]) * (process.name() != "nvidia-smi")
    return clocks


def run(commands: list[Command]) -> list[float]:
    """Returns the time and the CPU time for which the first process plays, or nothing."""
    for name in ("take.raw", "socket"):
        Path(name).unlink(missing_ok=True)
    others = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for words in commands[1:]]
    with subprocess.Popen(
        commands[0], stdout=subprocess.PIPE, env=os.environ | {"LC_ALL": "C"}
    ) as first:
        marks = (b"New clock", b"Execution ended")
        clocks = [read_clocks() for line in first.stdout or [] if line.startswith(marks)]
    for process in others:
        process.kill()
        process.wait()
    return [] if first.returncode else list(clocks[-1] - clocks[0])


def main() -> None:
    jobs = {job.__name__: job for job in (decoding, analytics, broadcast, vision)}
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(jobs):
        sys.exit(__doc__)
    clip, hdr = (Path(name).resolve() for name in sys.argv[1:3])

    print("job\tcontender\tframes/s\tcpu-ms a frame\tgpu-MiB", flush=True)
    for name in sys.argv[3:] or jobs:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Path("clip.mp4").symlink_to(clip)
            Path("hdr.mp4").symlink_to(hdr)
            count, contenders = jobs[name](clip, hdr)
            for contender, commands in contenders.items():
                with watch_gpu_memory() as readings:
                    spent = run(commands)
                if spent:
                    memory = max(readings) - readings[0]
                    figures = f"{count / spent[0]:.1f}\t{1000 * spent[1] / count:.2f}\t{memory:.0f}"
                    print(f"{name}\t{contender}\t{figures}", flush=True)
                else:
                    print(f"# not run: {name}, {contender}", flush=True)


if __name__ == "__main__":
    main()
