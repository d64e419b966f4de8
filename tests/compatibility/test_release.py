# SPDX-License-Identifier: LGPL-2.1-or-later
"""What worked with the last release works today. `tests/compatibility/release` runs this."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
RELEASE = Path(os.environ["RELEASE"])
OLD, NEW = RELEASE / "build", Path(os.environ["BUILD"])
DEVICE = os.environ.get("GST_GPU_DEVICE", "cpu")
ON_GPU = DEVICE.startswith("cuda")
needs_gpu = pytest.mark.skipif(not ON_GPU, reason="needs a GPU")

MANUAL = [RELEASE / "README.md", *sorted((RELEASE / "docs").glob("*.md"))]
LAUNCH_LINE = re.compile(r"(?m)^ {4}(gst-launch-1\.0 (?:.*\\\n)*.*)")
LINES = {line for page in MANUAL for line in LAUNCH_LINE.findall(page.read_text())}
SOURCE = "videotestsrc num-buffers=3 horizontal-speed=7"

# Prints a line for each frame of a recording, and fails at a warning.
PLAY = """
import gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst

Gst.init([])
pipeline = Gst.parse_launch("gpufilesrc location=take ! gpudownload ! appsink name=sink sync=false")
pipeline.set_state(Gst.State.PLAYING)
while sample := pipeline.get_by_name("sink").emit("try-pull-sample", 20 * Gst.SECOND):
    frame = sample.get_buffer()
    pixels = frame.extract_dup(0, frame.get_size()).hex()
    print(sample.get_caps().to_string(), frame.pts, frame.duration, frame.mini_object.flags, pixels)
assert not pipeline.get_bus().pop_filtered(Gst.MessageType.WARNING | Gst.MessageType.ERROR)
pipeline.set_state(Gst.State.NULL)
"""


def run(build, command, folder, **more):
    """Runs a shell's command with the library and the plugin of a build, and returns its output."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    libraries = filter(None, [str(build / "common"), os.getenv("LD_LIBRARY_PATH")])
    environment |= {
        "GST_GPU_DEVICE": DEVICE,
        "GST_PLUGIN_PATH_1_0": str(build / "plugins"),
        "GST_REGISTRY_1_0": str(build / "release-registry.bin"),
        "LD_LIBRARY_PATH": os.pathsep.join(libraries),
    }
    done = subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment | more, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    path = tmp_path_factory.mktemp("inputs")
    line = f"{SOURCE} ! video/x-raw,format=I420,width=320,height=180 ! tee name=t ! queue ! x264enc"
    line += " ! mp4mux ! filesink location=clip.mp4"
    line += " t. ! queue ! gpuupload ! gpufilesink location=take.raw"
    run(OLD, f"gst-launch-1.0 {line}", path)
    (path / "look.cube").write_text("LUT_1D_SIZE 3\n1 1 1\n0.3 0.5 0.6\n0 0 0\n")
    kernels = (RELEASE / "docs" / "kernels.md").read_text()
    (path / "invert.cu").write_text(re.search(r"(?s)```cuda(.*?)```", kernels)[1])
    return path


def assert_same_pictures(line, inputs, tmp_path):
    """Each result may be rounded to the neighbouring code."""
    made = []
    for build in OLD, NEW:
        folder = shutil.copytree(inputs, tmp_path / str(len(made)))
        before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
        run(build, line, folder)
        new = [path for path in folder.iterdir() if path.stat().st_mtime_ns != before.get(path)]
        made.append({path.name: path for path in new if path.suffix != ".index"})

    old, new = made
    assert old and sorted(old) == sorted(new)
    for name in old:
        kind, step = (np.float32, 1e-4) if name.endswith(".f32") else (np.uint8, 1)
        pictures = [np.fromfile(files[name], kind).astype(float) for files in made]
        assert pictures[0].shape == pictures[1].shape and np.ptp(pictures[0]) > 0
        assert np.abs(pictures[0] - pictures[1]).max() <= step, name


@pytest.mark.parametrize("line", sorted(LINES), ids=lambda line: " ".join(line.split())[15:90])
def test_a_line_of_its_manual_gives_the_same_pictures(line, inputs, tmp_path):
    """Encoders are left out, because they magnify a difference of one code."""
    if "nvjpegenc" in line or (not ON_GPU and re.search("kernel-location|device=cuda", line)):
        pytest.skip("needs a GPU, or its encoder")
    sink = "multifilesink location=shown%d"
    line = re.sub(r"(v4l2src|videotestsrc)( num-buffers=\d+)?", SOURCE, line)
    line = re.sub("autovideosink|fakesink", sink, line)
    line = re.sub("(x264enc ! mp4mux|jpegenc) !", "", line)
    line = line.replace("playbin", f"playbin video-sink='{sink}'")
    assert_same_pictures(line, inputs, tmp_path)


@pytest.mark.parametrize("source", ["NV12", "YUY2", "P010_10LE", "RGBA", "GRAY8"])
@pytest.mark.parametrize(
    "properties",
    [
        *(f"scale-method={name}" for name in ("nearest", "bicubic", "lanczos", "area")),
        "antialias=false",
        "crop-left=3 crop-bottom=9 border-color=0xff305070",
        "video-direction=90r",
        "video-direction=ur-ll add-borders=false",
        "brightness=-0.1 contrast=1.5 saturation=0.5 hue=0.4",
        "lut-location=look.cube",
        "blur=2",
        "sharpen=1",
        "denoise=1",
        "'undistort=<200,200,80,60,0.4,0,0,0,0>'",
        "'perspective=<0.9,0.3,10,-0.1,1,25,-0.0006,0.002,1>'",
    ],
)
def test_a_stage_gives_the_same_pictures(source, properties, inputs, tmp_path):
    line = f"gst-launch-1.0 {SOURCE} ! video/x-raw,format={source},width=160,height=120 ! gpuupload"
    line += f" ! gpuprocess {properties} ! gpudownload ! video/x-raw,width=100,height=68,"
    line += f"pixel-aspect-ratio=1/1,format={'I420' if source == 'NV12' else 'RGB'}"
    assert_same_pictures(f"{line} ! filesink location=out", inputs, tmp_path)


@pytest.mark.parametrize("options", ["", "packing=tight", "alignment=4096"])
@pytest.mark.parametrize(
    "stream",
    [
        *(
            f"{SOURCE} ! video/x-raw,format={name},width=35,height=17 ! gpuupload"
            for name in ("I420", "NV12", "YUY2", "v210", "P010_10LE", "RGB", "GRAY16_BE")
        ),
        f"{SOURCE} ! video/x-bayer,format=grbg,width=34,height=18 ! gpuupload",
        f"{SOURCE} timestamp-offset=70000000 ! video/x-raw,interlace-mode=interleaved ! gpuupload",
        f"{SOURCE} ! gpuupload ! gputensor width=9 height=5 dtype=float16",
        f"{SOURCE} ! video/x-raw,format=NV12,width=32,height=16 ! both. "
        f"{SOURCE} ! video/x-raw,format=RGB,width=21,height=9 ! both. concat name=both ! gpuupload",
    ],
)
def test_its_recording_opens_whole(stream, options, tmp_path):
    """With the bytes, caps, times and flags that the release itself plays."""
    run(OLD, f"gst-launch-1.0 {stream} ! gpufilesink location=take {options}", tmp_path)
    (tmp_path / "play.py").write_text(PLAY)
    old, new = (run(build, f"{sys.executable} play.py", tmp_path) for build in (OLD, NEW))
    assert old == new
    assert len(new.splitlines()) == 3 * stream.count("videotestsrc")


def test_its_c_programs_run_on_the_library(tmp_path):
    packages = "$(pkg-config --cflags --libs gstreamer-app-1.0 gstreamer-video-1.0)"
    library = f"-I{RELEASE}/common -L{OLD}/common -lgstgpu-1.0"
    run(OLD, f"cc -o app {RELEASE}/tests/install/app.c {library} {packages}", tmp_path)

    assert f"{NEW}/common/libgstgpu" in run(NEW, "ldd app", tmp_path)
    run(NEW, "./app", tmp_path)
    no_screen = "env -u DISPLAY -u WAYLAND_DISPLAY GST_PLUGIN_FEATURE_RANK=dfbvideosink:NONE"
    run(NEW, f"{no_screen} {OLD}/pipelines/demo-player", tmp_path)
    assert (tmp_path / "demo.png").stat().st_size > 1000


def test_its_python_tests_pass_with_the_package(tmp_path):
    """On a GPU they run its CUDA examples too."""
    shutil.copytree(RELEASE / "tests" / "python", tmp_path / "tests" / "python")
    (tmp_path / "pipelines").symlink_to(RELEASE / "pipelines")
    (tmp_path / "common").symlink_to(ROOT / "common")
    command = f"{sys.executable} -B -m pytest -q tests/python --ignore tests/python/test_manual.py"
    # That one counts descriptors at once, but both versions may keep a dropped frame for 10 ms.
    command += " -k 'not test_leaving_the_loop_frees_everything'"
    run(NEW, command, tmp_path, EXAMPLE_PROGRAMS=str(OLD / "pipelines"))


@needs_gpu
def test_its_kernels_run_in_source_and_compiled(tmp_path):
    kernels = f"{RELEASE}/pipelines/kernels {OLD}/tests/mosaic.ptx {OLD}/tests/mosaic.fatbin"
    run(NEW, f"{sys.executable} {RELEASE}/tests/kernels/examples.py {kernels}", tmp_path)
