#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Sends a generated picture through each stage of gpuprocess:  gallery.py OUTPUT.png

Needs numpy and Pillow, and the plugin on GST_PLUGIN_PATH.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 288, 162
COLUMNS, GAP, CAPTION = 4, 8, 22
RGB = "video/x-raw,format=RGB"


class Tile(NamedTuple):
    caption: str
    properties: str = ""
    source: str = "plain"
    caps: str = RGB  # asked of gpuprocess; a second one enlarges the result for the page


def scaled(width: int, height: int) -> str:
    return f"{RGB},width={width},height={height},pixel-aspect-ratio=1/1"


THIRD = scaled(WIDTH // 3, HEIGHT // 3)
DETAIL = "crop-left=12 crop-right=228 crop-top=66 crop-bottom=69"
TILES = [
    Tile("the picture"),
    Tile("crop", "crop-left=48 crop-right=96 crop-top=40 crop-bottom=41"),
    Tile("demosaic", source="bayer"),
    Tile("white-balance=<1.3,1,0.6>", "white-balance=<1.3,1,0.6>", "bayer"),
    Tile("undistort", "undistort=<200,200,144,81,0.4,0,0,0,0>"),
    Tile("perspective", "perspective=<0.9,0.3,10,-0.1,1,25,-0.0006,0.002,1>"),
    Tile("remap-location", "remap-location=ripple.npy"),
    Tile(
        "video-direction=90r, borders",
        "video-direction=90r border-color=0xff305070",
        caps=scaled(WIDTH, HEIGHT),
    ),
    Tile("a third, antialias=false", "antialias=false", caps=THIRD),
    Tile("a third, area", "scale-method=area", caps=THIRD),
    Tile("a third, bilinear", caps=THIRD),
    Tile("a third, lanczos", "scale-method=lanczos", caps=THIRD),
    *(
        Tile(f"six times, {name}", f"{DETAIL} scale-method={name}", caps=scaled(WIDTH, HEIGHT))
        for name in ["nearest", "bilinear", "bicubic", "lanczos"]
    ),
    Tile("PQ, tone-mapping=none", "tone-mapping=none", "hdr"),
    Tile("PQ, tone-mapping=bt2390", source="hdr"),
    Tile("gamma-mode, to linear", "gamma-mode=remap", caps=f"{RGB},colorimetry=1:1:1:1"),
    Tile("primaries-mode, to BT.2020", "primaries-mode=fast", caps=f"{RGB},colorimetry=1:1:7:7"),
    Tile("brightness=-0.1 contrast=1.5", "brightness=-0.1 contrast=1.5"),
    Tile("saturation=0.5 hue=0.4", "saturation=0.5 hue=0.4"),
    Tile("lut-location", "lut-location=sepia.cube"),
    Tile("blur=2", "blur=2"),
    Tile("sharpen=2", "sharpen=2"),
    Tile("noise; denoise=1 on the right", "denoise=1", "noisy"),
    Tile("RGB16", caps="video/x-raw,format=RGB16"),
    Tile("RGB16, dither=bayer", "dither=bayer", caps="video/x-raw,format=RGB16"),
]


def make_picture() -> Image.Image:
    """Colour bars, a zone plate, lettering, a grid and ramps."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    pixels = np.dstack([60 + x / 3, 90 + y / 2, 190 - x / 4 - y / 3])
    bars = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1), (0, 0, 0)]
    pixels[(x % 24 == 12) | (y % 24 == 12)] *= 0.6
    pixels[:28] = 20 + 200 * np.array(bars)[x[:28] * len(bars) // WIDTH]
    pixels[-24:] = (x[-24:] * 255 / (WIDTH - 1))[..., None]
    radius = np.hypot(x - 222, y - 83)
    pixels[radius < 50] = (128 + 110 * np.cos(radius[radius < 50] ** 2 / 48))[:, None]

    image = Image.fromarray(pixels.round().astype(np.uint8))
    ImageDraw.Draw(image).text((16, 56), "gst-gpu", (255, 225, 150), ImageFont.load_default(42))
    return image


def write_sources(folder: Path) -> dict[str, str]:
    """Writes the inputs, and returns their caps."""
    rgb = np.asarray(make_picture())
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    noise = np.random.default_rng(1).normal(0, 12, rgb.shape)
    # White at 1000 cd/m2, by SMPTE ST 2084.
    power = ((rgb / 255) ** 2.2 / 10) ** 0.1593017578125
    pq = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375

    rgb.tofile(folder / "plain")
    rgb[y, x, y % 2 + x % 2].tofile(folder / "bayer")
    (rgb + noise).clip(0, 255).astype(np.uint8).tofile(folder / "noisy")
    (np.dstack([pq, np.ones_like(x)]) * 65535).round().astype("<u2").tofile(folder / "hdr")

    np.save(folder / "ripple.npy", np.dstack([x + 5 * np.sin(y / 9), y + 4 * np.sin(x / 13)]))
    grey = np.tensordot([0.1, 0.6, 0.3], np.mgrid[:9, :9, :9].reshape(3, -1, 1) / 8, 1)
    np.savetxt(folder / "sepia.cube", grey ** [0.7, 1, 1.5], header="LUT_3D_SIZE 9", comments="")
    return {
        "plain": RGB,
        "noisy": RGB,
        "bayer": "video/x-bayer,format=rggb",
        "hdr": "video/x-raw,format=RGBA64_LE,colorimetry=1:1:14:1",
    }


def render(tile: Tile, folder: Path, caps: str) -> Image.Image:
    source = folder / tile.source
    line = (
        f"filesrc location={source.name} blocksize={source.stat().st_size} ! "
        f"{caps},width={WIDTH},height={HEIGHT},framerate=1/1 ! gpuupload ! "
        f"gpuprocess {tile.properties} ! {tile.caps.replace('raw', 'raw(memory:GPUMemory)')} ! "
        f"gpuprocess scale-method=nearest ! gpudownload ! {scaled(WIDTH, HEIGHT)} ! "
        "filesink location=out"
    )
    subprocess.run(["gst-launch-1.0", "-q", *shlex.split(line)], cwd=folder, check=True)
    image = Image.frombytes("RGB", (WIDTH, HEIGHT), (folder / "out").read_bytes())
    if tile.source == "noisy":
        before = Image.frombytes("RGB", image.size, source.read_bytes())
        image.paste(before.crop((0, 0, WIDTH // 2, HEIGHT)))
    return image


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    across, down = WIDTH + GAP, HEIGHT + CAPTION + GAP
    page = Image.new("RGB", (COLUMNS * across + GAP, len(TILES) // COLUMNS * down + GAP), "white")
    with tempfile.TemporaryDirectory() as name:
        caps = write_sources(Path(name))
        for number, tile in enumerate(TILES):
            x, y = GAP + number % COLUMNS * across, GAP + number // COLUMNS * down
            page.paste(render(tile, Path(name), caps[tile.source]), (x, y + CAPTION))
            ImageDraw.Draw(page).text((x, y + 2), tile.caption, "black", ImageFont.load_default(15))
    page.save(sys.argv[1], optimize=True)


if __name__ == "__main__":
    main()
