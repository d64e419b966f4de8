# SPDX-License-Identifier: LGPL-2.1-or-later
"""Real decoders, encoders, sinks and cameras straight before and after our elements, with no caps
filter to help. FFmpeg makes what goes in, and reads what comes out."""

import os
import re
import shutil
import struct
import subprocess
import time

import chart
import numpy as np
import pytest
from chart import BARS, BT709, H264, HEIGHT, OURS, WIDTH

PQ, HLG = (chart.coloured("bt2020nc", "bt2020", name) for name in ("smpte2084", "arib-std-b67"))
VP9 = "-c:v libvpx-vp9 -deadline realtime -lossless 1"

# Each file's decoder, its HDR transfer if it has one, and how FFmpeg makes it.
SOURCES = {
    "bt709.mp4": ("qtdemux ! avdec_h264", None, f"{BT709} -pix_fmt yuv420p {H264}"),
    "untagged.mp4": ("qtdemux ! avdec_h264", None, f"-pix_fmt yuv420p {H264}"),
    "full.mp4": ("qtdemux ! avdec_h264", None, f"-pix_fmt yuvj420p {H264}"),
    "pq.mp4": ("qtdemux ! avdec_h264", "smpte2084", f"{PQ} -pix_fmt yuv420p10le {H264}"),
    "bt709.webm": ("matroskademux ! vp9dec", None, f"{BT709} -pix_fmt yuv420p {VP9}"),
    "hlg.webm": ("matroskademux ! vp9dec", "arib-std-b67", f"{HLG} -pix_fmt yuv420p10le {VP9}"),
    "photo.jpg": ("jpegdec", None, "-frames:v 1 -q:v 1 -pix_fmt yuvj420p"),
    "drawing.png": ("pngdec", None, "-frames:v 1 -pix_fmt rgb24"),
    "deep.png": ("pngdec", None, "-frames:v 1 -pix_fmt rgba64be"),
    "411.mkv": ("matroskademux ! avdec_ffv1", None, f"{BT709} -pix_fmt yuv411p -c:v ffv1"),
}

# Each file's encoder, and whether its format says what the colours mean. If not, FFmpeg is told
# what the encoder was told.
ENCODERS = {
    "png.png": ("pngenc snapshot=true", True),
    "bmp.bmp": ("avenc_bmp", True),
    "h264.mkv": ("x264enc speed-preset=ultrafast pass=quant quantizer=4 ! matroskamux", True),
    "ffv1.mkv": ("avenc_ffv1 ! matroskamux", True),
    "jpeg.mkv": ("jpegenc quality=100 ! matroskamux", False),
    "vp8.mkv": ("vp8enc deadline=1 max-quantizer=4 ! matroskamux", False),
    "theora.mkv": ("theoraenc quality=63 ! matroskamux", False),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("neighbours")
    for transfer in {transfer for _, transfer, _ in SOURCES.values()}:
        outputs = [f"{how} {name}" for name, (_, t, how) in SOURCES.items() if t == transfer]
        chart.encode(chart.hdr_bars(transfer) if transfer else BARS, " ".join(outputs), path)
    return path


def play(source):
    decoder = SOURCES[source][0]
    chart.require(*decoder.split(" ! "))
    return f"filesrc location={source} ! {decoder}"


def told(log, name):
    """FFmpeg's filters for the colorimetry that the encoder of that name was given."""
    caps = re.findall(rf"<{name}> setcaps (.*)", log)[-1]
    label = re.search(r"colorimetry=\(string\)([^,]+)|$", caps)[1] or "bt601"
    if re.search(r"format=\(string\)x?(RGB|BGR)", caps):
        return ""
    numbers = {"bt601": "2:4", "bt709": "2:3"}.get(label, label).split(":")
    assert len(numbers) > 1 and numbers[1] in "34", f"{name} was given {label}"
    matrix = {"3": "bt709", "4": "smpte170m"}[numbers[1]]
    # FFmpeg takes JPEG's own formats for full range, whatever their label.
    plain = "scale=in_range=pc:out_range=pc,format=yuv444p"
    return f"{plain},setparams=colorspace={matrix}:range={'pc' if numbers[0] == '1' else 'tv'},"


@pytest.mark.parametrize("source", SOURCES)
def test_from_a_decoder_into_each_encoder(source, folder):
    transfer = SOURCES[source][1]
    encoders = {name: e for name, e in ENCODERS.items() if chart.has_element(e[0].split()[0])}
    if source.endswith((".jpg", ".png")):
        encoders.pop("theora.mkv", None)  # It needs a frame rate.
    named = {name: line.replace(" ", f" name={name} ", 1) for name, (line, _) in encoders.items()}
    lines = (f"{play(source)} ! {OURS} ! {e} ! filesink location={n}" for n, e in named.items())
    log = chart.launch(" ".join(lines), folder, {"GST_DEBUG": "videoencoder:5"})
    files = {name: "" if is_told else told(log, name) for name, (_, is_told) in encoders.items()}
    wrong = {}

    for name, (picture, description) in chart.decode(files, folder).items():
        if transfer and transfer in description:
            assert "10le" in description, f"{name} is HDR in 8 bits"
            bars = chart.hdr_bars(transfer)
        else:
            bars = chart.tone_mapped_bars(".mkv" not in name) if transfer else BARS
        if chart.error_of(picture, bars) > 4:
            wrong[name] = chart.read_bars(picture).tolist()
    assert not wrong


@pytest.mark.parametrize("source", ["full.mp4", "pq.mp4", "hlg.webm"])
@pytest.mark.parametrize(
    "line",
    [
        "videoconvert ! pngenc snapshot=true",
        "queue ! videoscale ! pngenc snapshot=true",
        "video/x-raw,colorimetry=1:4:0:0 ! jpegenc quality=100 snapshot=true",
    ],
)
def test_a_still_looks_right_in_any_viewer(source, line, folder):
    name = "still.png" if "png" in line else "still.jpg"
    chart.launch(f"{play(source)} ! {OURS} ! {line} ! filesink location={name}", folder)

    [(picture, _)] = chart.decode({name: ""}, folder).values()
    bars = chart.tone_mapped_bars("png" in line) if SOURCES[source][1] else BARS
    assert chart.error_of(picture, bars) <= 4, chart.read_bars(picture)


@pytest.mark.parametrize("size", ["height=130", "width=202", "width=[16,301]"])
def test_x264_takes_the_size_that_we_choose(size, folder):
    chart.require("x264enc")
    chart.launch(
        f"{play('bt709.mp4')} ! {OURS} ! video/x-raw,{size} ! {ENCODERS['h264.mkv'][0]} ! "
        "filesink location=sized.mkv",
        folder,
    )

    [(picture, description)] = chart.decode({"sized.mkv": ""}, folder).values()
    assert chart.error_of(picture, BARS) <= 4 and "SAR 1:1" in description
    assert picture[[0, -1, 100, 100], [20, 20, 0, -1]].min() > 120, "it has a border"


def write_turned_clip(folder, degrees):
    chart.turn(folder / "bt709.mp4", folder / "turned", degrees)


def write_turned_photo(folder, degrees):
    """Adds an Exif orientation, which only jpegparse reads."""
    chart.require("jpegparse")
    value = {90: 6, 180: 3, 270: 8}[degrees]
    exif = b"Exif\0\0MM" + struct.pack(">HIHHHIHxxI", 42, 8, 1, 0x112, 3, 1, value, 0)
    photo = (folder / "photo.jpg").read_bytes()
    segment = struct.pack(">HH", 0xFFE1, len(exif) + 2) + exif
    (folder / "turned").write_bytes(photo[:2] + segment + photo[2:])


@pytest.mark.parametrize("degrees", [90, 180, 270])
@pytest.mark.parametrize(
    "write, decoder",
    [(write_turned_clip, "decodebin"), (write_turned_photo, "jpegparse ! jpegdec")],
)
def test_a_turned_file_reaches_the_model_upright(write, decoder, degrees, folder):
    chart.require("avdec_h264")
    write(folder, degrees)
    decoded = f"filesrc location=turned ! {decoder}"
    tensor = "gputensor dtype=uint8 layout=nhwc ! gpudownload ! filesink location"
    chart.launch(
        f"{decoded} ! gpuupload ! {tensor}=direct "
        f"{decoded} ! videoflip video-direction=auto ! gpuupload ! {tensor}=flipped "
        f"{decoded} ! gpuupload ! gpufilesink location=take.raw",
        folder,
    )
    chart.launch(f"gpufilesrc location=take.raw ! {tensor}=replayed", folder)

    shape = (HEIGHT, WIDTH, 3) if degrees == 180 else (WIDTH, HEIGHT, 3)
    for name in ("direct", "flipped", "replayed"):
        upright = np.fromfile(folder / name, np.uint8, 3 * WIDTH * HEIGHT).reshape(shape)
        assert chart.error_of(np.rot90(upright, degrees // 90), BARS) <= 4, name


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    """The name of a virtual display, and its pixels."""
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    path = tmp_path_factory.mktemp("screen")
    command = f"Xvfb -displayfd 1 -noreset -screen 0 {WIDTH}x{HEIGHT}x24 -fbdir {path}"
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True) as server:
        try:
            name = f":{int(server.stdout.readline())}"
            pixels = np.memmap(path / "Xvfb_screen0", mode="r")[-4 * WIDTH * HEIGHT :]
            yield name, pixels.reshape(HEIGHT, WIDTH, 4)[..., 2::-1]
        finally:
            server.terminate()


def comes_true(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


@pytest.mark.parametrize("source", ["bt709.webm", "full.mp4", "hlg.webm"])
@pytest.mark.parametrize("sink", ["ximagesink", "glimagesink"])
def test_from_a_decoder_onto_the_screen(source, sink, folder, screen):
    chart.require(sink)
    if (sink, source) == ("glimagesink", "full.mp4") and chart.gstreamer_version() < (1, 28):
        pytest.skip("this glimagesink takes full-range YUV for limited")
    display, pixels = screen
    bars = chart.tone_mapped_bars(True) if SOURCES[source][1] else BARS
    environment = {n: v for n, v in os.environ.items() if n != "WAYLAND_DISPLAY"}

    # The second branch never ends, and so the window stays.
    line = f"gst-launch-1.0 -q {play(source)} ! {OURS} ! {sink} appsrc ! fakesink async=false"
    assert comes_true(lambda: not pixels.any()), "the last window is still there"
    with subprocess.Popen(line.split(), cwd=folder, env=environment | {"DISPLAY": display}) as run:
        try:
            assert comes_true(lambda: chart.error_of(pixels, bars) <= 4), chart.read_bars(pixels)
        finally:
            run.kill()


# FFmpeg's name for each of the camera's formats, and the bytes of a row in each plane.
CAMERA_FORMATS = {
    "YUYV": ("yuyv422", [2 * WIDTH]),
    "UYVY": ("uyvy422", [2 * WIDTH]),
    "NV12": ("nv12", [WIDTH, WIDTH]),
    "YU12": ("yuv420p", [WIDTH, WIDTH // 2, WIDTH // 2]),
    "RGB3": ("rgb24", [3 * WIDTH]),
    "GREY": ("gray", [WIDTH]),
    "Y16": ("gray16le", [2 * WIDTH]),
}
BAYER_FORMATS = {"RGGB": "rggb", "BA81": "bggr", "GRBG": "grbg", "GBRG": "gbrg"}


@pytest.fixture(scope="module")
def camera_frames(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera")
    outputs = (f"-frames:v 1 -pix_fmt {f} -f rawvideo {n}" for n, (f, _) in CAMERA_FORMATS.items())
    chart.encode(BARS, " ".join(outputs), path)
    return path


def film(folder, frame, bars, mode="auto", **settings):
    """Every frame from a camera that gives `frame` must arrive, and show the bars."""
    (folder / "frame").write_bytes(frame)
    chart.launch(
        f"v4l2src io-mode={mode} num-buffers=12 ! {OURS} ! pngenc compression-level=1 ! "
        "multifilesink location=%d.png",
        folder,
        chart.camera(folder / "frame", **settings),
    )

    [(picture, _)] = chart.decode({"0.png": ""}, folder).values()
    assert len({(folder / f"{i}.png").read_bytes() for i in range(12)}) == 1
    assert chart.error_of(picture, bars) <= 3, chart.read_bars(picture)


@pytest.mark.parametrize(
    ("fourcc", "padding"), [*((f, 64) for f in CAMERA_FORMATS), ("NV12", 0), ("GREY", 0)]
)
def test_a_camera(fourcc, padding, camera_frames, tmp_path):
    name, row_sizes = CAMERA_FORMATS[fourcc]
    data = np.fromfile(camera_frames / fourcc, np.uint8)
    frame = b""
    for plane, row_size in enumerate(row_sizes):
        rows, data = np.split(data, [row_size * (HEIGHT // 2 if plane else HEIGHT)])
        gap = padding * row_size // row_sizes[0]
        frame += np.pad(rows.reshape(-1, row_size), ((0, 0), (0, gap))).tobytes()

    bars = (BARS @ [0.299, 0.587, 0.114])[:, None] if "gray" in name else BARS
    is_full_range = name.startswith(("gray", "rgb"))
    stride = row_sizes[0] + padding
    film(tmp_path, frame, bars, fourcc=fourcc, stride=stride, is_full_range=is_full_range)


@pytest.mark.parametrize(
    ("fourcc", "width", "stride", "spare", "mode"),
    [
        ("RGGB", 320, 320, 0, "auto"),
        ("BA81", 320, 384, 0, "mmap"),
        ("GRBG", 322, 322, 0, "dmabuf"),  # tighter than GStreamer's own rows
        ("GBRG", 320, 352, 1536, "auto"),  # rounded up to a page
        ("RGGB", 320, 320, 16 * 320, "auto"),  # with more rows
        ("RGGB", 320, 384, 0, "userptr"),
    ],
)
def test_a_bayer_camera(fourcc, width, stride, spare, mode, tmp_path):
    samples = chart.mosaic(BAYER_FORMATS[fourcc], chart.paint(BARS, width))
    frame = np.pad(samples, ((0, 0), (0, stride - width))).tobytes() + bytes(spare)
    film(tmp_path, frame, BARS, mode, fourcc=fourcc, size=(width, HEIGHT), stride=stride)
