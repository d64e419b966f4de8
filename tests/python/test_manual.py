# SPDX-License-Identifier: LGPL-2.1-or-later
"""The manual must tell the truth: its examples give the right picture, and its properties are the
elements'."""

import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import chart
import gstgpu
import pytest
from chart import BARS, BT709, FULL_HD, H264
from support import ON_GPU, xp

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = {
    "gpuupload": ["elements"],
    "gpudownload": ["elements"],
    "gpuprocess": ["process", "kernels"],
    "gpudeinterlace": ["deinterlace"],
    "gputensor": ["tensors"],
    "gpubatch": ["tensors"],
    "gpucompositor": ["compose"],
    "gpuoverlay": ["compose"],
    "gpufilesrc": ["storage"],
    "gpufilesink": ["storage"],
    "gpuipcsrc": ["processes"],
    "gpuipcsink": ["processes"],
}
LAUNCH_LINE = re.compile(r"(?m)^ {4}((?:\S+ )?gst-launch-1\.0 (?:.*\\\n)*.*)")
LINES = sorted({line for page in MANUAL for line in LAUNCH_LINE.findall(page.read_text())})


def inspect(element):
    """Each property's text. It is None if there is no such element."""
    run = subprocess.run(["gst-inspect-1.0", element], capture_output=True, text=True, check=False)
    if run.returncode:
        return None
    text = run.stdout.split("Element Properties:")[1]
    return dict(re.findall(r"(?m)^  ([a-z][\w-]*) *: (.*(?:\n {3,}.*)*)", text))


def read_pages(element):
    return "".join((ROOT / "docs" / f"{page}.md").read_text() for page in PAGES[element])


def property_rows(text):
    for table in re.findall(r"(?m)^\| property .*(?:\n\|.*)+", text):
        head, _, *rows = ([cell.strip() for cell in row.split("|")] for row in table.splitlines())
        yield from (dict(zip(head, row, strict=True)) for row in rows)


@pytest.mark.parametrize("element", PAGES)
def test_every_property_and_choice_is_described(element):
    inherited = {"name", "parent", "stats", *inspect("fakesink"), *inspect("filesrc")}
    inherited |= {"emit-signals", "force-live", "latency", "min-upstream-latency"}
    inherited |= {"start-time", "start-time-selection"}
    text = read_pages(element) + (read_pages("gpuprocess") if PAGES[element] == ["tensors"] else "")
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", text))))

    for name, details in inspect(element).items():
        if name not in inherited - {"location"} and name != "automatic-eos":
            choices = [] if name == "video-direction" else re.findall(r"\(\d+\): (\S+)", details)
            assert {name, *choices} <= words


@pytest.mark.parametrize("element", PAGES)
def test_the_tables_have_real_properties_and_defaults(element):
    sharers = [other for other in PAGES if PAGES[other] == PAGES[element]]
    real = {name: text for other in sharers for name, text in inspect(other).items()}
    rows = list(property_rows(read_pages(element)))

    assert rows
    for row in rows:
        names = re.findall(r"`(.+?)`", row["property"])
        assert set(names) <= set(real)

        defaults = row.get("default", "").replace("`", "").split(", ")
        defaults *= len(names) // len(defaults)
        for name, default in zip(names, defaults, strict=False):
            actual = re.search(r'Default: +(?:\d+, ")?([\w.-]+)', real[name])
            if actual and re.fullmatch(r"[\w.-]+", default):
                assert actual[1] == (str(int(default, 16)) if "0x" in default else default), name


def test_links_lead_somewhere():
    for page in MANUAL:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), page
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Has the files that the lines read. Each of its videos shows the chart."""
    if not inspect("x264enc") or not (inspect("avdec_h264") or inspect("nvh264dec")):
        pytest.skip("needs x264enc and an H.264 decoder")
    path = tmp_path_factory.mktemp("manual")
    wrong_label = "-vf scale=out_color_matrix=bt709,setparams=colorspace=smpte170m"
    outputs = f"{BT709} -pix_fmt yuv420p {H264} clip.mp4"
    outputs += f" {wrong_label} -pix_fmt yuv420p {H264} mislabelled.mp4"
    outputs += f" {FULL_HD} -r 25 -flags +ildct -top 1 -pix_fmt yuv420p {H264} 1080i.mp4"
    chart.encode(BARS, f"{outputs} -frames:v 1 -pix_fmt yuyv422 -f rawvideo YUYV", path)
    chart.launch(
        "filesrc location=clip.mp4 ! decodebin ! gpuupload ! gpufilesink location=take.raw", path
    )

    # What the sensor in the recipe makes of the chart.
    sensed = 16.5 + chart.paint(BARS, 640, 480) / [1.9, 1, 1.6] * 239 / 255
    chart.mosaic("rggb", sensed).tofile(path / "RGGB")

    (path / "clip.srt").write_text("1\n00:00:00,000 --> 00:00:09,000\n.\n")
    chart.launch(
        "videotestsrc num-buffers=1 pattern=ball background-color=0 ! video/x-raw,format=RGBA ! "
        "pngenc ! filesink location=logo.png",
        path,
    )
    (path / "look.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    (path / "invert.cu").write_text(re.search(r"(?s)```cuda(.*?)```", read_pages("gpuprocess"))[1])
    return path


def camera_for(line, folder):
    if "v4l2src" not in line:
        return {}
    if "video/x-bayer" in line:
        return chart.camera(folder / "RGGB", "RGGB", (640, 480), 640)
    return chart.camera(folder / "YUYV", "YUYV", stride=2 * chart.WIDTH, is_full_range=False)


def check_pictures(folder, names, bars):
    """Each must look right in FFmpeg, and a video must have the 4:2:0 that every player takes."""
    for name, (picture, description) in chart.decode(dict.fromkeys(names, ""), folder).items():
        assert chart.error_of(picture, bars) <= 5, (name, chart.read_bars(picture))
        assert not name.endswith(".mp4") or "yuv420p(" in description, description


@pytest.mark.parametrize("line", LINES, ids=lambda line: " ".join(line.split())[15:90])
def test_the_line_runs_looks_right_and_leaks_nothing(line, inputs, tmp_path):
    if not ON_GPU and re.search("nvh264dec|kernel-location|device=cuda", line):
        pytest.skip("needs a GPU")
    folder = shutil.copytree(inputs, tmp_path / "line")
    shows_chart = "testsrc" not in line
    is_shown = shows_chart and re.search("autovideosink|playbin", line)
    screen = "videoconvert ! pngenc ! multifilesink location=shown%d.png"
    sink = screen if shows_chart else "fakesink"
    line = re.sub(r"(v4l2src|videotestsrc|gltestsrc)( num-buffers=\d+)?", r"\1 num-buffers=5", line)
    line = line.replace("autovideosink", sink).replace("playbin", f"playbin video-sink='{sink}'")
    tracer = {"GST_TRACERS": "leaks", "GST_DEBUG": "GST_TRACER:7"}
    on_screen = [ROOT / "tests" / "support" / "on-screen"] if " gl" in line else []

    run = subprocess.run(
        [*on_screen, "bash", "-c", line],
        cwd=folder,
        env=os.environ | tracer | camera_for(line, folder),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert run.returncode == 0 and "Got EOS" in run.stdout, run.stderr
    assert "WARNING" not in run.stdout + run.stderr
    assert re.findall(r"object-alive, type-name=\(string\)(\w+)", run.stderr) == []
    assert "object-alive.class" in run.stderr or line.startswith("GST_TRACERS")

    made = sorted({path.name for path in folder.iterdir()} - set(os.listdir(inputs)))
    pictures = [name for name in made if name.endswith((".png", ".jpg", ".mp4"))]
    if is_shown:
        assert f"shown{4 if 'v4l2src' in line else 1}.png" in pictures
    if shows_chart and pictures:
        check_pictures(
            folder, pictures, 255 - BARS if re.search("look.cube|invert.cu", line) else BARS
        )


def test_the_writer_example_makes_a_video_that_plays_anywhere(tmp_path, monkeypatch):
    chart.require("x264enc")
    code = re.search(
        r"(?m)^(?: {4}.*\n)* {4}with gstgpu.Writer\(.*\n(?: {4}.*\n)*",
        (ROOT / "docs" / "python.md").read_text(),
    )
    picture = xp.asarray(chart.paint(BARS, 640, 480).astype("uint8"))

    monkeypatch.chdir(tmp_path)
    exec(textwrap.dedent(code[0]), {"gstgpu": gstgpu, "pictures": [picture] * 2})
    check_pictures(tmp_path, ["out.mp4"], BARS)
