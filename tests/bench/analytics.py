# SPDX-License-Identifier: LGPL-2.1-or-later
"""Sixteen streams of a clip go through a model to a labelled wall:  analytics.py gst-gpu|stock CLIP

This is the job of pipelines/detect.py with a light model, so that the video's way decides the time.
"""

import importlib
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import gstgpu
import numpy
import torch
import torchvision

sys.path.insert(0, str(Path(__file__).parents[2] / "pipelines"))
from detect import INPUT, TILE_HEIGHT, TILE_WIDTH, Box, Wall

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIDE, N_BOXES = 4, 5  # tiles on a side of the wall, and boxes in a tile
WIDTH, HEIGHT = SIDE * TILE_WIDTH, SIDE * TILE_HEIGHT
MODEL = torchvision.models.mobilenet_v3_small(num_classes=2 * N_BOXES).to(DEVICE).eval()
Item = TypeVar("Item")


def find(pictures: torch.Tensor) -> list[list[Box]]:
    """The weights are random, and so are the places of the boxes."""
    with torch.inference_mode():
        outputs = MODEL(pictures).abs().view(-1, N_BOXES, 2)
        corners = (1000 * outputs / outputs.max()).frac() * 0.8
    return [[Box([x, y, x + 0.2, y + 0.2], "thing") for x, y in row] for row in corners.tolist()]


def timed(walls: Iterable[Item]) -> Iterator[Item]:
    """Says when the first wall is done, and when the last is, in the words of gst-launch-1.0."""
    for number, wall in enumerate(walls):
        yield wall
        if number == 0:
            print("New clock", flush=True)
    print("Execution ended", flush=True)


def run_ours(clip: Path, folder: Path) -> None:
    names = [str(folder / f"{i}.mp4") for i in range(SIDE * SIDE)]
    for name in names:
        Path(name).symlink_to(clip)
    wall = Wall(names, DEVICE)
    settings = INPUT | {"width": TILE_WIDTH, "height": TILE_HEIGHT}
    with (
        gstgpu.Sources(names, device=DEVICE, **settings) as sources,
        wall.show("fakesink", 25, DEVICE) as writer,
    ):
        for batch in timed(sources):
            wall.update(batch, find(torch.from_dlpack(batch)))
            wall.write(writer)


def run_stock(clip: Path, folder: Path) -> None:
    """Nothing there batches, so the wall is made first, and its tiles are the model's batch."""
    cv2 = importlib.import_module("cv2")
    places = [(i % SIDE * TILE_WIDTH, i // SIDE * TILE_HEIGHT) for i in range(SIDE * SIDE)]
    line = ["gst-launch-1.0", "-q", "cudacompositor", "name=wall"]
    for i, (x, y) in enumerate(places):
        sizes = {"xpos": x, "ypos": y, "width": TILE_WIDTH, "height": TILE_HEIGHT}
        line += [f"sink_{i}::{name}={value}" for name, value in sizes.items()]
    line += "! video/x-raw(memory:CUDAMemory),format=RGBA ! queue ! cudadownload".split()
    line += "! video/x-raw ! queue ! fdsink sync=false".split()
    for i in range(len(places)):
        line += ["filesrc", f"location={clip}"]
        line += f"! qtdemux ! h264parse ! nvh264dec ! queue ! wall.sink_{i}".split()

    pinned = torch.empty(HEIGHT, WIDTH, 4, dtype=torch.uint8, pin_memory=DEVICE == "cuda")
    wall: numpy.typing.NDArray[numpy.uint8] = pinned.numpy()
    with subprocess.Popen(line, stdout=subprocess.PIPE, pipesize=1 << 20) as gstreamer:
        for _ in timed(iter(lambda: gstreamer.stdout.readinto(wall), 0)):  # type: ignore[union-attr]
            tiles = pinned.to(DEVICE).view(SIDE, TILE_HEIGHT, SIDE, TILE_WIDTH, 4)[..., :3]
            found = find(tiles.permute(0, 2, 4, 1, 3).flatten(0, 1) / 255)
            for place, boxes in zip(places, found, strict=True):
                for box in boxes:
                    corners = numpy.reshape(box.corners, (2, 2)) * (TILE_WIDTH, TILE_HEIGHT) + place
                    start, end = corners.astype(int).tolist()
                    cv2.rectangle(wall, start, end, (0, 255, 0, 255), 2)
                    cv2.putText(wall, box.label, start, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255,) * 4)
    sys.exit(gstreamer.returncode)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as links:
        {"gst-gpu": run_ours, "stock": run_stock}[sys.argv[1]](Path(sys.argv[2]), Path(links))
