# SPDX-License-Identifier: LGPL-2.1-or-later
"""A chart of coloured bars: FFmpeg writes and reads it, and the simulated camera films it."""

import functools
import os
import shlex
import shutil
import struct
import subprocess

import numpy as np
import pytest

WIDTH, HEIGHT = 320, 240
OURS = "gpuupload ! gpuprocess ! gpudownload"


def coloured(matrix, primaries, transfer, scaling=""):
    """Options for FFmpeg's output. Up to version 6 it takes the labels from the options, and later
    from the frames."""
    labels = {"colorspace": matrix, "color_primaries": primaries, "color_trc": transfer}
    return (
        f"-vf scale={scaling}out_color_matrix={matrix},setsar=1,setparams="
        + ":".join(f"{name}={value}" for name, value in labels.items())
        + "".join(f" -{name} {value}" for name, value in labels.items())
    )


BT709 = coloured("bt709", "bt709", "bt709")
FULL_HD = coloured("bt709", "bt709", "bt709", "1920:1080:")
H264 = "-c:v libx264 -preset ultrafast -qp 4"

# The near white and the near black show a wrong range, and the colours a wrong matrix.
BARS = np.array(
    [
        [255] * 3,
        [240] * 3,
        [16] * 3,
        [0] * 3,
        [200, 50, 50],
        [50, 200, 50],
        [50, 50, 200],
        [128] * 3,
    ]
)

# For HDR, in cd/m2 with BT.709's primaries. The first is the peak, which becomes white. The others
# lie below the knee of the tone curve, so the standards alone say what becomes of them.
LIGHT = np.array(
    [[1000] * 3, [80] * 3, [2] * 3, [0] * 3, [70, 9, 9], [9, 70, 9], [9, 9, 70], [20] * 3]
)
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def hdr_bars(transfer):
    """The bars as BT.2100 encodes them, from 0 to 255."""
    light = LIGHT @ TO_BT2020.T
    if transfer == "smpte2084":
        power = (light / 10000) ** (2610 / 16384)
        return 255 * ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    luminance = np.maximum(light @ [0.2627, 0.6780, 0.0593], 1e-9)[:, None] / 1000
    scene = light / 1000 / luminance ** (0.2 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return 255 * np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def tone_mapped_bars(is_srgb):
    light = np.minimum(LIGHT / 203, 1)
    curved = light ** (1 / 2.4)
    return 255 * (np.where(light > 0, 1.055 * curved - 0.055, 0) if is_srgb else curved)


def paint(bars, width=WIDTH, height=HEIGHT):
    return np.tile(bars[np.arange(width) * len(bars) // width], (height, 1, 1))


def read_bars(picture):
    """The colour in the middle of each bar."""
    height, width, _ = picture.shape
    return picture[height // 2, (2 * np.arange(len(BARS)) + 1) * width // (2 * len(BARS))]


def error_of(picture, bars):
    return np.abs(read_bars(picture).astype(float) - bars).max()


@functools.cache
def has_element(name):
    return subprocess.run(["gst-inspect-1.0", "--exists", name], check=False).returncode == 0


def gstreamer_version():
    text = subprocess.check_output(["gst-launch-1.0", "--gst-version"], text=True)
    return tuple(int(number) for number in text.split()[-1].split("."))


def require(*names):
    for name in names:
        if not has_element(name):
            pytest.skip(f"needs {name}")


def ffmpeg(arguments, folder, data=b""):
    """Returns what it wrote to its two streams."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    # The tests' libraries may be another GStreamer's, and FFmpeg has its own.
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    run = subprocess.run(
        ["ffmpeg", "-hide_banner", "-y", *shlex.split(arguments)],
        cwd=folder,
        env=environment,
        input=data,
        capture_output=True,
        check=False,
    )
    assert run.returncode == 0, run.stderr.decode()
    return run.stdout, run.stderr.decode()


def encode(bars, outputs, folder):
    """Has FFmpeg write two frames of the bars to `outputs`, which may be several."""
    frame = np.round(paint(bars) * 257).astype("<u2").tobytes()
    ffmpeg(f"-f rawvideo -pix_fmt rgb48le -s {WIDTH}x{HEIGHT} -i - {outputs}", folder, 2 * frame)


def turn(source, target, degrees):
    """Sets the matrix in an MP4's track header, as a phone does. The turn is clockwise."""
    cos, sin = {90: (0, 1), 180: (-1, 0), 270: (0, -1)}[degrees]
    clip = bytearray(source.read_bytes())
    matrix = (n << 16 for n in (cos, sin, 0, -sin, cos))
    struct.pack_into(">5i", clip, clip.rindex(b"tkhd") + 44, *matrix)
    target.write_bytes(clip)


def decode(files, folder):
    """The first picture of each file in RGB, and FFmpeg's description of it. `files` maps each name
    to filters that come before the conversion, each with a comma after it."""
    inputs = " ".join(f"-i {name}" for name in files)
    outputs = " ".join(
        f"-map {i}:v -frames:v 1 -vf {filters}scale=w={WIDTH}:h={HEIGHT}:"
        f"flags=accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo {name}.rgb"
        for i, (name, filters) in enumerate(files.items())
    )
    _, log = ffmpeg(f"{inputs} {outputs}", folder)
    descriptions = log.split("Stream mapping")[0].split("Input #")[1:]
    return {
        name: (np.fromfile(folder / f"{name}.rgb", np.uint8).reshape(HEIGHT, WIDTH, 3), description)
        for name, description in zip(files, descriptions, strict=True)
    }


def launch(line, folder, environment=None):
    """Runs a line that must end with no complaint, and returns its log."""
    run = subprocess.run(
        ["gst-launch-1.0", *line.split()],
        cwd=folder,
        env=os.environ | {"GST_DEBUG_NO_COLOR": "1"} | (environment or {}),
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    complaints = [text for text in run.stdout.splitlines() if text.startswith("WARNING")]
    assert run.returncode == 0 and not complaints and "WARNING" not in run.stderr, (
        run.stderr,
        complaints,
    )
    return run.stderr


def mosaic(order, picture, dtype=np.uint8):
    """What a Bayer sensor sees of an RGB picture."""
    rows, columns = np.indices(picture.shape[:2])
    channels = np.array(["rgb".index(letter) for letter in order]).reshape(2, 2)
    return picture[rows, columns, channels[rows % 2, columns % 2]].astype(dtype)


def camera(path, fourcc, size=(WIDTH, HEIGHT), stride=0, is_full_range=True):
    """The environment in which /dev/video0 is simulated. It gives the frame in `path`."""
    require("v4l2src")
    if "FAKE_CAMERA_LIBRARY" not in os.environ:
        pytest.skip("needs FAKE_CAMERA_LIBRARY, the path of libfake-camera.so")
    setting = f"{fourcc:4} {size[0]} {size[1]} {stride} {1 if is_full_range else 2} {path}"
    return {"LD_PRELOAD": os.environ["FAKE_CAMERA_LIBRARY"], "FAKE_CAMERA": setting}
