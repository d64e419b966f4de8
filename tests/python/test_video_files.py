# SPDX-License-Identifier: LGPL-2.1-or-later
"""Video files that the package writes and reads, with FFmpeg as the other side."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import gstgpu
import numpy as np
import pytest
from support import needs, video, xp

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg")

COLOURS = np.array([[255, 255, 255], [200, 30, 40], [20, 180, 60], [0, 0, 0]], np.uint8)
BARS = np.repeat(COLOURS[None], 32, axis=1).repeat(48, axis=0)


needs_x264 = needs("x264enc")


def probe(path: Path) -> dict[str, Any]:
    command = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", path]
    return json.loads(subprocess.check_output(command))["streams"][0]


def decode(path: Path, height: int = 48, width: int = 128) -> np.ndarray:
    options = "-sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -".split()
    data = subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *options])
    return np.frombuffer(data, np.uint8).reshape(-1, height, width, 3)


def assert_bars(pictures: np.ndarray, colours: np.ndarray = COLOURS) -> None:
    assert np.abs(pictures[:, 24, 16::32].astype(int) - colours).max() <= 4


@pytest.mark.parametrize(
    "ending, codec",
    [
        pytest.param("mp4", "h264", marks=needs_x264),
        pytest.param("MOV", "h264", marks=needs_x264),
        pytest.param("mkv", "h264", marks=needs_x264),
        pytest.param("ts", "h264", marks=[needs_x264, needs("mpegtsmux")]),
        ("webm", "vp9"),
        ("avi", "mjpeg"),
    ],
)
def test_the_file_plays_with_its_colours(tmp_path: Path, ending: str, codec: str) -> None:
    path = tmp_path / f'a "clip" ! of \\ mine.{ending}'
    with gstgpu.Writer.open(path, fps=30000 / 1001) as writer:
        for _ in range(5):
            writer.write(xp.asarray(BARS))

    stream, pictures = probe(path), decode(path)
    assert (stream["codec_name"], stream["r_frame_rate"]) == (codec, "30000/1001")
    tags = ("yuvj420p", "pc", "bt470bg") if codec == "mjpeg" else ("yuv420p", "tv", "bt709")
    assert (stream["pix_fmt"], stream["color_range"], stream["color_space"]) == tags
    assert len(pictures) == 5
    assert_bars(pictures)


@needs_x264
def test_every_kind_of_picture_goes_into_one_file(tmp_path: Path) -> None:
    BARS.tofile(tmp_path / "bars.raw")
    caps = "video/x-raw,format=RGB,width=128,height=48,framerate=5/1"
    line = f"gpufilesrc location={tmp_path}/bars.raw caps={caps} ! "
    convert = line + "gpuprocess ! video/x-raw(memory:GPUMemory),"
    reused, read_only = BARS.copy(), np.frombuffer(BARS.tobytes(), np.uint8).reshape(BARS.shape)
    pictures = [
        reused,
        read_only,
        BARS[..., ::-1].copy()[..., ::-1],
        xp.asarray(np.dstack([BARS, np.full((48, 128), 255, np.uint8)])),
        xp.asarray(BARS.transpose(2, 0, 1)[None].copy()),
        *gstgpu.frames(line + "gputensor dtype=uint8"),
        *gstgpu.frames(convert + "format=NV12,colorimetry=1:4:0:0"),
        *gstgpu.frames(convert + "format=YUY2,width=256,height=96"),
        BARS,
        BARS[..., 1],
    ]
    with gstgpu.Writer.open(tmp_path / "out.mp4") as writer:
        for picture in pictures:
            writer.write(picture)
            reused[:] = 99

    decoded = decode(tmp_path / "out.mp4")
    assert len(decoded) == len(pictures)
    assert_bars(decoded[:-1])
    assert_bars(decoded[-1:], COLOURS[:, 1:2])


def test_odd_sides_lose_one_line(tmp_path: Path) -> None:
    with gstgpu.Writer.open(tmp_path / "out.avi") as writer:
        writer.write(np.pad(BARS, [(0, 1), (0, 1), (0, 0)], constant_values=128))
    pictures = decode(tmp_path / "out.avi")
    assert_bars(pictures)
    assert pictures[0, -1, -1].max() <= 4


def test_mistakes_are_named_and_the_writer_goes_on(tmp_path: Path) -> None:
    path = tmp_path / "out.avi"
    with pytest.raises(ValueError, match=r"out\.txt must end in one of \.mp4"):
        gstgpu.Writer.open(tmp_path / "out.txt")
    with pytest.raises(ValueError, match="fps is 0"):
        gstgpu.Writer.open(path, fps=0)
    with pytest.raises(gstgpu.Error, match="folder does not exist"):
        gstgpu.Writer.open(tmp_path / "no" / "out.avi")
    with gstgpu.Writer.open(path):
        pass
    assert not path.exists()

    with gstgpu.Writer.open(path) as writer:
        for picture, error, message in [
            (BARS / 255, TypeError, "float64.*uint8"),
            (np.stack([BARS, BARS]), ValueError, r"\(2, 48, 128, 3\)"),
            ("bars", TypeError, "not str"),
            (BARS.transpose(1, 0, 2), ValueError, r"\(48, 128\).*first had \(128, 48\)"),
        ]:
            writer.write(BARS)
            with pytest.raises(error, match=message):
                writer.write(picture)
    with pytest.raises(gstgpu.Error, match="closed"):
        writer.write(BARS)

    with (
        gstgpu.Reader(f"filesrc location={path} ! decodebin ! gpuupload") as reader,
        gstgpu.Writer.open(path) as writer,
        pytest.raises(gstgpu.Error, match="in use"),
    ):
        writer.write(next(reader))
    assert len(decode(path)) == 4


def test_time_starts_at_zero_where_pts_does_not(tmp_path: Path) -> None:
    clip = tmp_path / "clip.mp4"
    make = "ffmpeg -v error -f lavfi -i testsrc2=64x48:r=25:d=0.4 -c:v mpeg4 -bf 2".split()
    subprocess.run([*make, clip], check=True)
    with gstgpu.Writer(
        f"gpufilesink location={tmp_path}/take.raw", video("RGB", 128, 48)
    ) as writer:
        for number in range(10):
            writer.write(xp.asarray(BARS), pts=7 * 10**9 + number * 10**9 // 25)

    for line in [
        f"filesrc location={clip} ! decodebin ! gpuupload",
        f"gpufilesrc location={tmp_path}/take.raw",
    ]:
        frames = list(gstgpu.frames(line))
        assert frames[0].pts > 0
        assert [frame.time for frame in frames] == pytest.approx(np.arange(10) / 25)
