#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""The example kernels against numpy, from gst-launch:  examples.py FOLDER COMPILED-MOSAIC..."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

try:
    import numpy as np
except ImportError:
    np = None

if np is None or not os.environ.get("GST_GPU_DEVICE", "").startswith("cuda"):
    print("This needs a GPU and numpy.")
    sys.exit(77)

examples = Path(sys.argv[1]).resolve()
work = tempfile.TemporaryDirectory()
folder = Path(work.name)
random = np.random.default_rng(1)
LUMA = np.array([0.2126, 0.7152, 0.0722])


def run(kernel, frames, properties, size=None):
    """Frames are RGBA of 8 or 16 bits."""
    name = "RGBA" if frames.dtype == np.uint8 else "RGBA64_LE"
    height, width = frames.shape[1:3]
    size = size or (width, height)
    frames.tofile(folder / "in")
    line = (
        f"filesrc location=in blocksize={frames[0].nbytes} ! "
        f"video/x-raw,format={name},width={width},height={height},framerate=1/1 ! gpuupload ! "
        f"gpuprocess kernel-location={examples / kernel} {properties} ! gpudownload ! "
        f"video/x-raw,format={name},width={size[0]},height={size[1]} ! filesink location=out"
    )
    environment = {**os.environ, "XDG_CACHE_HOME": work.name}
    command = ["gst-launch-1.0", "-q", *shlex.split(line)]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return np.fromfile(folder / "out", frames.dtype).reshape(len(frames), size[1], size[0], 4)


def expect(name, actual, expected, limit=0.51):
    largest = np.abs(actual - expected).max()
    print(f"{name}: the largest difference is {largest:.3f}")
    assert largest <= limit


def noise(count):
    return random.integers(0, 256, (count, 45, 70, 4), np.uint8)


def edges():
    frames = noise(1)
    luma = np.pad(frames[0, ..., :3] @ LUMA / 255, 1, "edge")
    columns, rows = luma[:-2] + 2 * luma[1:-1] + luma[2:], luma[:, :-2] + 2 * luma[:, 1:-1]
    rows += luma[:, 2:]
    strength = np.hypot(columns[:, 2:] - columns[:, :-2], rows[2:] - rows[:-2]) / 4
    clear = np.abs(strength - 0.2) > 1e-5
    actual = run("edges.cu", frames, "kernel-params=threshold=0.2")[0, ..., 1]
    expect("edges", actual[clear], 255.0 * (strength > 0.2)[clear])


def chroma_key():
    frames = noise(1)
    d = frames[..., :3] / 255 - [0.1, 0.7, 0.2]
    distance = np.hypot((d[..., 2] - d @ LUMA) / 1.8556, (d[..., 0] - d @ LUMA) / 1.5748)
    expected = frames.astype(float)
    expected[..., 3] *= ((distance - 0.2) / 0.1).clip(0, 1)
    actual = run("chroma-key.cu", frames, 'kernel-params="red=0.1,green=0.7,blue=0.2"')
    expect("chroma key", actual, expected)


def trail():
    frames = noise(12)
    expected = frames.astype(float)
    for n in range(1, len(frames)):
        expected[n, ..., :3] = np.maximum(frames[n], expected[n - 1] - 51)[..., :3]
    expect("trail", run("trail.cu", frames, "kernel-params=fade=0.2"), expected)


def bilinear(grid, row, column):
    row, column = row.clip(0, grid.shape[0] - 1), column.clip(0, grid.shape[1] - 1)
    grid = np.pad(grid, ((0, 1), (0, 1), (0, 0)))
    i, j = row.astype(int), column.astype(int)
    down, across = (row - i)[..., None], (column - j)[..., None]
    upper = grid[i, j] * (1 - across) + grid[i, j + 1] * across
    return upper * (1 - down) + (grid[i + 1, j] * (1 - across) + grid[i + 1, j + 1] * across) * down


def ortho():
    camera = np.array([500250.37, 5400180.81, 1500.5])
    angles, focal = np.array([2.5, -3.1, 37.0]), 900
    y, x = np.mgrid[:60, :70]
    terrain = 400 + 80 * np.sin(x / 9) * np.cos(y / 7) + x
    np.save(folder / "dem.npy", terrain)
    image = random.integers(0, 65536, (1, 300, 400, 4), np.uint16)

    y, x = np.mgrid[:333, :401]
    east, north = 499930.2 + (x + 0.5) * 1.7, 5400520.9 - (y + 0.5) * 1.7
    row, column = (5400600 - north) / 10, (east - 499900) / 10
    height = bilinear(terrain[..., None], row - 0.5, column - 0.5)[..., 0]
    # The omega-phi-kappa matrix, as the textbooks of photogrammetry multiply it out.
    (so, sp, sk), (co, cp, ck) = np.sin(np.radians(angles)), np.cos(np.radians(angles))
    matrix = [
        [cp * ck, so * sp * ck + co * sk, so * sk - co * sp * ck],
        [-cp * sk, co * ck - so * sp * sk, so * ck + co * sp * sk],
        [sp, -so * cp, co * cp],
    ]
    u, v, w = np.tensordot(matrix, np.dstack([east, north, height]) - camera, (1, 2))
    across, down = 203.5 - focal * u / w, 148 + focal * v / w
    seen = (across >= 0) & (across <= 400) & (down >= 0) & (down <= 300) & (row <= 60)
    seen &= column <= 70
    assert 0.3 < seen.mean() < 0.9

    values = dict(zip(["east", "north", "altitude"], camera, strict=True))
    values |= dict(zip(["omega", "phi", "kappa"], angles, strict=True))
    values |= dict(focal=focal, centre_x=3.5, centre_y=-2, grid_east=499900, grid_north=5400600)
    values |= dict(grid_step=10, map_east=499930.2, map_north=5400520.9, map_step=1.7)
    params = ",".join(f"{name}={value}" for name, value in values.items())
    properties = f"kernel-resizes=true kernel-data=elevation=dem.npy kernel-params={params}"
    expected = bilinear(image[0].astype(float), down - 0.5, across - 0.5) * seen[..., None]
    expect("ortho, 16 bits", run("ortho.cu", image, properties, (401, 333))[0], expected, 4)


def mosaic(kernel):
    frames = noise(1)
    expected = frames[0].astype(float)
    for y in range(0, 45, 16):
        for x in range(0, 70, 16):
            square = expected[y : y + 16, x : x + 16]
            square += 0.75 * (square.mean((0, 1)) - square)
    expect(Path(kernel).name, run(kernel, frames, "kernel-params=amount=0.75")[0], expected)


edges()
chroma_key()
trail()
ortho()
for path in [examples / "mosaic.cu", *sys.argv[2:]]:
    mosaic(Path(path).resolve())
