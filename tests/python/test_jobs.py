# SPDX-License-Identifier: LGPL-2.1-or-later
"""The scripts of whole jobs in pipelines/, with a chart for their input."""

import os
import subprocess
from pathlib import Path

import chart
import gstgpu
import numpy as np
import pytest
from chart import BARS, FULL_HD, H264
from PIL import Image

PIPELINES = Path(__file__).parents[2] / "pipelines"


def test_broadcast_makes_a_ladder_with_everything_in_its_place(tmp_path):
    chart.require("x264enc", "clockoverlay")
    chart.encode(BARS, f"{FULL_HD} -r 25 -flags +ildct -top 1 -c:v v210 'a ! b.mov'", tmp_path)
    hdr = chart.coloured("bt2020nc", "bt2020", "smpte2084", "640:360:")
    chart.encode(
        chart.hdr_bars("smpte2084"), f"{hdr} -pix_fmt yuv420p10le {H264} hdr.mp4", tmp_path
    )
    Image.new("RGBA", (100, 100), (255, 0, 0, 128)).save(tmp_path / "logo.png")

    arguments = ["a ! b.mov", "hdr.mp4", "logo.png", "the ladder"]
    subprocess.run([PIPELINES / "broadcast", *arguments], cwd=tmp_path, timeout=200, check=True)

    for height in (1080, 720, 540, 360):
        data, log = chart.ffmpeg(
            f"-i 'the ladder/{height}.mp4' -vf scale=960:540:flags=accurate_rnd+full_chroma_int "
            "-pix_fmt rgb24 -f rawvideo -",
            tmp_path,
        )
        pictures = np.frombuffer(data, np.uint8).reshape(-1, 540, 960, 3).astype(int)
        assert len(pictures) == 4 and f"x{height}" in log and "50 fps" in log

        picture = pictures[-1]
        assert chart.error_of(picture, BARS) <= 5
        assert chart.error_of(picture[340:520, 620:940], chart.tone_mapped_bars(False)) <= 8
        assert np.abs(picture[45, 45] - [255, 127, 127]).max() <= 5
        assert picture[20:70, 850:940].max() > 200  # The clock is white, on grey.


def test_vision_records_what_a_second_process_sees(tmp_path):
    examples = os.environ.get("EXAMPLE_PROGRAMS", "")
    if not os.path.exists(f"{examples}/libgstinvert.so"):
        pytest.skip("needs the example element invert in EXAMPLE_PROGRAMS")
    plugins = os.getenv("GST_PLUGIN_PATH_1_0") or os.getenv("GST_PLUGIN_PATH", "")
    environment = os.environ | {
        "GST_PLUGIN_PATH_1_0": f"{plugins}:{examples}",
        "GST_REGISTRY_1_0": str(tmp_path / "registry.bin"),
    }
    sensed = 256.5 + chart.paint(BARS) / [1.9, 1, 1.6] * (4095 - 256) / 255
    (tmp_path / "sensor").write_bytes(chart.mosaic("rggb", sensed, "<u2").tobytes() * 5)

    def start(*arguments):
        return subprocess.Popen([PIPELINES / "vision", *arguments], cwd=tmp_path, env=environment)

    camera = start("camera", "sensor", str(chart.WIDTH), str(chart.HEIGHT), "take.raw", "socket")
    reader = start("reader", "socket", "pngenc", "!", "multifilesink", "location=%d.png")
    try:
        assert (camera.wait(100), reader.wait(100)) == (0, 0)
    finally:
        camera.kill()
        reader.kill()

    line = f"gpufilesrc location={tmp_path}/take.raw ! gputensor dtype=uint8 layout=nhwc"
    recorded = [np.asarray(frame)[0] for frame in gstgpu.frames(line)]
    seen = [np.asarray(Image.open(tmp_path / f"{i}.png").convert("RGB")) for i in range(5)]
    assert np.array_equal(recorded, seen)
    assert chart.error_of(seen[-1], 255 - BARS) <= 1
