#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Batches, regions and random clips, each beside its peers.

    tests/bench/batches.py CLIP SHORT-CLIP [JOB...]

Both clips are H.264 in MP4. See docs/performance.md. Fails if a peer disagrees about the picture.
"""

import contextlib
import importlib.util
import itertools
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import gstgpu
import torch
import torchvision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WARM_SECONDS, SECONDS = 1, 2
MOST_PROFILED = 60  # steps
CLIP_LENGTH, N_FILES = 16, 64

# Does one unit of the job, and returns its tensor.
Step = Callable[[], torch.Tensor]
Contenders = Iterator[tuple[str, Step]]


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def still(width: int, height: int, pattern: str) -> str:
    caps = f"video/x-raw,format=NV12,width={width},height={height}"
    return f"videotestsrc num-buffers=1 pattern={pattern} ! {caps} ! gpuupload device={DEVICE}"


def batch_32(clip: Path, short: Path) -> Contenders:
    source, size = (
        f"{still(1920, 1080, 'snow')} ! imagefreeze",
        "width=640 height=640 dtype=float16",
    )
    with gstgpu.Reader(f"{source} ! batch. " * 32 + f"gpubatch name=batch {size}") as reader:
        yield "gpubatch", lambda: torch.from_dlpack(next(reader))
    with contextlib.ExitStack() as stack:
        readers = [
            stack.enter_context(gstgpu.Reader(f"{source} ! gputensor {size}")) for _ in range(32)
        ]
        yield "gputensor+cat", lambda: torch.cat([torch.from_dlpack(next(one)) for one in readers])


def regions_256(clip: Path, short: Path) -> Contenders:
    """The boxes have new places and sizes each time, as a detector's do."""
    [frame] = gstgpu.frames(still(3840, 2160, "colors"))

    def choose_boxes() -> list[list[int]]:
        corners = [(random.randrange(3200), random.randrange(1600)) for _ in range(256)]
        return [
            [x, y, x + random.randint(48, 512), y + random.randint(48, 512)] for x, y in corners
        ]

    def align() -> torch.Tensor:
        rgb = torch.from_dlpack(gstgpu.crops(frame, [[0, 0, 3840, 2160]], width=3840, height=2160))
        boxes = torch.tensor(choose_boxes(), dtype=torch.float32, device=DEVICE)
        return torchvision.ops.roi_align(rgb, [boxes], 224, aligned=True)

    yield (
        "crops",
        lambda: torch.from_dlpack(gstgpu.crops(frame, choose_boxes(), width=224, height=224)),
    )
    yield "roi_align", align


def list_readers() -> Iterator[tuple[str, Callable[[Path], Callable[[range], torch.Tensor]]]]:
    """Each opens a file, and then gives full-size uint8 RGB frames."""

    def open_ours(path: Path) -> Callable[[range], torch.Tensor]:
        video = gstgpu.Video(path, device=DEVICE, dtype="uint8")
        return lambda numbers: torch.from_dlpack(video.take(numbers))

    def open_torchcodec(path: Path) -> Callable[[range], torch.Tensor]:
        decoder = importlib.import_module("torchcodec.decoders").VideoDecoder(path, device=DEVICE)
        return lambda numbers: decoder.get_frames_in_range(numbers.start, numbers.stop).data

    def open_nvidia(path: Path) -> Callable[[range], torch.Tensor]:
        codec = importlib.import_module("PyNvVideoCodec")
        decoder = codec.SimpleDecoder(str(path), output_color_type=codec.OutputColorType.RGBP)
        fetch = decoder.get_batch_frames_by_index
        return lambda numbers: torch.stack([torch.from_dlpack(one) for one in fetch(list(numbers))])

    yield "Video", open_ours
    for name, opener in ("torchcodec", open_torchcodec), ("PyNvVideoCodec", open_nvidia):
        if importlib.util.find_spec(name):
            yield name, opener
        else:
            print(f"# not run: {name} is not installed")


def choose_clip(length: int) -> range:
    first = random.randint(0, length - CLIP_LENGTH)
    return range(first, first + CLIP_LENGTH)


def random_clips(clip: Path, short: Path) -> Contenders:
    length = len(gstgpu.Video(clip))
    for name, opener in list_readers():
        read = opener(clip)
        yield name, lambda: read(choose_clip(length))  # noqa: B023


def short_files(clip: Path, short: Path) -> Contenders:
    length = len(gstgpu.Video(short))
    with tempfile.TemporaryDirectory() as folder:
        paths = itertools.cycle(
            [Path(shutil.copy(short, f"{folder}/{i}.mp4")) for i in range(N_FILES)]
        )
        for name, opener in list_readers():
            yield name, lambda: opener(next(paths))(choose_clip(length))  # noqa: B023


def measure(step: Step) -> str:
    """The profiler slows the host, so the kernels are timed in a run of their own."""
    warm = time.perf_counter() + WARM_SECONDS
    while time.perf_counter() < warm:
        step()
    wait()

    count, start, cpu_start = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() - start < SECONDS:
        step()
        count += 1
    wait()
    cells = [1e3 * (time.perf_counter() - start), 1e3 * (time.process_time() - cpu_start)]
    cells = [cell / count for cell in cells]

    if DEVICE == "cuda":
        count = min(count // 8 + 1, MOST_PROFILED)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(count):
                step()
            wait()
        work = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        cells += [sum(event.device_time for event in work) / count, len(work) / count]
    return "\t".join(f"{cell:.2f}" for cell in cells)


def main() -> bool:
    jobs = {
        job.__name__.replace("_", "-"): job
        for job in (batch_32, regions_256, random_clips, short_files)
    }
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(jobs):
        sys.exit(f"{__doc__}\nThe jobs are {', '.join(jobs)}.")
    card = torch.cuda.get_device_name() if DEVICE == "cuda" else "no GPU"
    print(f"# {card}, PyTorch {torch.__version__}")
    print("job\tcontender\tdifference\tms\tcpu-ms\tgpu-us\tlaunches-and-copies")

    has_failed = False
    for name in sys.argv[3:] or jobs:
        ours = None
        for contender, step in jobs[name](Path(sys.argv[1]), Path(sys.argv[2])):
            random.seed(1)
            first = step()
            first = first.float() / (255 if first.dtype == torch.uint8 else 1)
            ours = first if ours is None else ours
            difference = (first - ours).abs().mean().item()
            has_failed |= not difference < 0.02
            print(f"{name}\t{contender}\t{difference:.4f}\t{measure(step)}", flush=True)
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
