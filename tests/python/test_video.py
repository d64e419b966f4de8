# SPDX-License-Identifier: LGPL-2.1-or-later
"""Any frames of files that FFmpeg makes, beside playing them from the start."""

import multiprocessing
import os
import pickle
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import chart
import gstgpu
import numpy as np
import pytest
from gstgpu import _decoder
from gstgpu._nal import Syntax
from support import needs, to_host

pytestmark = [
    pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg"),
    needs("h264parse"),
]

COUNT = 70
H264 = "-c:v libx264 -preset veryfast -g 12 -bf 3 -sc_threshold 0"
OPEN_H264 = f"{H264} -x264-params open-gop=1:b-adapt=0"
H265 = "-c:v libx265 -preset ultrafast -x265-params log-level=0:keyint=12:bframes=3:open-gop=1"
VP9 = "-c:v libvpx-vp9 -deadline good -cpu-used 8 -g 25 -auto-alt-ref 1 -lag-in-frames 16"
MJPEG = "-c:v mjpeg -pix_fmt yuvj420p"
VARIABLE = "-vf setpts=(N+4*floor(N/9))/25/TB -fps_mode vfr"
SOUND = "-f lavfi -i sine=d=2.8 -map 1 -map 0 -c:a aac"
BYTES = {"dtype": "uint8", "layout": "nhwc"}


def skip_if_open_starts_play_erratically():
    if chart.gstreamer_version() >= (1, 28):
        pytest.skip("this avdec loses frames at random from a stream that starts in an open GOP")


def ffmpeg(*arguments):
    return subprocess.check_output(["ffmpeg", "-v", "error", "-y", *map(str, arguments)])


def make(path, options, count=COUNT, size="160x144"):
    """NVDEC takes no smaller H.265."""
    ffmpeg(
        "-f", "lavfi", "-i", f"testsrc2=s={size}:r=25:d={count / 25}", *shlex.split(options), path
    )
    return path


def play(path):
    """Always in software, because NVDEC's caps lack the colours."""
    line = f"filesrc location={path} ! decodebin force-sw-decoders=true ! gpuupload ! "
    line += "gputensor dtype=uint8 layout=nhwc"
    frames = [(frame.time, np.asarray(frame)[0]) for frame in gstgpu.frames(line)]
    return np.array([time for time, _ in frames]), np.stack([picture for _, picture in frames])


def assert_as_played(path, count=None):
    _, pictures = play(path)
    video = gstgpu.Video(path, **BYTES)

    assert len(video) == len(pictures) == (count or len(pictures))
    assert (video.height, video.width) == pictures.shape[1:3]
    assert np.array_equal(to_host(video[:]), pictures)
    # Going backwards, each frame is found from its own keyframe.
    for i in reversed(range(len(video))):
        assert np.array_equal(to_host(video[i])[0], pictures[i]), i
    order = np.random.default_rng(1).integers(-len(video), len(video), 6)
    assert np.array_equal(to_host(video.take(order)), pictures[order])
    return video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return make(tmp_path_factory.mktemp("clip") / "clip.mp4", H264)


@pytest.mark.parametrize(
    "ending, options",
    [
        *((ending, OPEN_H264) for ending in ("mp4", "mkv", "ts", "avi")),
        *((ending, H265) for ending in ("mp4", "mkv", "ts")),
        *((ending, VP9) for ending in ("webm", "mp4")),
        *((ending, MJPEG) for ending in ("avi", "mkv", "mov")),
        ("avi", "-c:v mpeg4 -g 12 -bf 2"),
        (
            "mp4",
            f"{H264} -x264-params keyint=40:min-keyint=20:ref=8 "
            "-force_key_frames expr:not(mod(n,7))",
        ),
        ("mp4", f"{H264} -x264-params intra-refresh=1"),
        ("mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
        ("ts", f"{H264} -flags +ildct"),
        ("h264", H264),
        *((ending, f"{SOUND} {H264} -output_ts_offset 37.3") for ending in ("mkv", "ts")),
        ("mov", f"{SOUND} {H264} -output_ts_offset 1.3"),
    ],
)
def test_frames_are_those_that_playing_shows(tmp_path, ending, options):
    video = assert_as_played(make(tmp_path / f"clip.{ending}", options), COUNT)

    assert (video.fps, video.duration) == pytest.approx((25, COUNT / 25), abs=0.002)
    assert [row.time for row in video[::30].rows] == pytest.approx([0, 1.2, 2.4], abs=0.002)


@pytest.mark.parametrize(
    "ending, options", [("mp4", H264), ("mkv", H265), ("webm", VP9), ("ts", H264)]
)
def test_a_variable_rate_is_followed(tmp_path, ending, options):
    video = assert_as_played(make(tmp_path / f"clip.{ending}", f"{VARIABLE} {options}"), COUNT)

    # Frame 8 shows from 0.32 s until 0.52 s.
    batch = video.at([0.52, 0, 0.319, 0.32, 0.51])
    assert np.array_equal(to_host(batch), to_host(video.take([9, 0, 7, 8, 8])))
    assert [row.time for row in batch.rows] == pytest.approx([0.52, 0, 0.28, 0.32, 0.32], abs=0.001)
    assert video.fps == pytest.approx(COUNT / video.duration) and video.fps < 20


def test_a_long_pause_keeps_its_length(tmp_path):
    path = make(tmp_path / "clip.mkv", f"-vf setpts=N+200*floor(N/36) -fps_mode vfr {H264}")
    video = assert_as_played(path, COUNT)

    assert [row.time for row in video[35:37].rows] == pytest.approx([1.4, 9.44], abs=0.001)


@pytest.mark.parametrize(
    "ending, options", [("mp4", H264), ("mkv", OPEN_H264), ("mp4", H265), ("ts", H265)]
)
def test_a_clip_that_was_cut_without_encoding_starts_where_it_plays(tmp_path, ending, options):
    if options != H264:
        skip_if_open_starts_play_erratically()
    whole = make(tmp_path / "whole.mp4", options)
    ffmpeg("-ss", 0.72, "-i", whole, "-c", "copy", tmp_path / f"cut.{ending}")

    assert len(assert_as_played(tmp_path / f"cut.{ending}")) < COUNT


def test_a_stream_that_starts_in_the_middle_has_only_the_frames_that_play(tmp_path):
    skip_if_open_starts_play_erratically()
    data = make(tmp_path / "whole.ts", OPEN_H264).read_bytes()
    (tmp_path / "cut.ts").write_bytes(data[len(data) // 188 // 4 * 188 :])

    assert len(assert_as_played(tmp_path / "cut.ts")) < COUNT


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_frames_are_upright(tmp_path, clip, angle):
    chart.turn(clip, tmp_path / "turned.mp4", 360 - angle)
    video = assert_as_played(tmp_path / "turned.mp4", COUNT)
    [row], [stored] = video[5].rows, gstgpu.Video(clip)[5].rows

    assert (row.mapping.width, row.mapping.height) == (video.width, video.height)
    assert np.array_equal(
        np.asarray(row.frame.planes[0]), np.rot90(np.asarray(stored.frame.planes[0]), angle // 90)
    )
    assert row.frame.time == row.time == pytest.approx(0.2)


@pytest.mark.parametrize(
    "ending, options",
    [("mp4", H264), ("mov", H265), ("ts", H264), ("mkv", H265), ("webm", VP9), ("mp4", VP9)],
)
def test_colours_are_ffmpegs_from_one_file_to_the_next(tmp_path, ending, options):
    for matrix, extent in [
        ("bt709", "pc"),
        ("smpte170m", "tv"),
        ("smpte170m", "pc"),
        ("bt709", "tv"),
    ]:
        path = tmp_path / f"{matrix}-{extent}.{ending}"
        convert = f"-vf scale=out_color_matrix={matrix}:out_range={extent} -pix_fmt yuv420p"
        tags = f"-color_range {extent} -colorspace {matrix}"
        tags += f" -color_primaries {matrix} -color_trc {matrix}"
        ffmpeg(
            "-f",
            "lavfi",
            "-i",
            "color=0xd03020:s=160x144:d=0.2,format=rgb24",
            *f"{convert} {tags} {options}".split(),
            path,
        )

        for batch in gstgpu.Video(path, **BYTES)[2], next(gstgpu.Sources(path, **BYTES)):
            assert np.abs(to_host(batch).astype(int) - [0xD0, 0x30, 0x20]).max() <= 3, path.name


@pytest.mark.parametrize("extent", ["pc", "tv"])
@pytest.mark.parametrize(
    "ending, options",
    [
        *((ending, H264) for ending in ("mp4", "ts", "avi", "h264")),
        *((ending, H265) for ending in ("mp4", "ts")),
        ("mp4", f"{H264} -profile:v baseline -aspect 1.37"),
        ("mp4", f"{H264} -flags +ildct -x264-params overscan=show:cqm4={','.join('5' * 16)}"),
        ("mp4", f"{H265}:scaling-list=default:temporal-layers=1 -aspect 1.37"),
    ],
)
def test_the_stream_gives_the_colours_that_nvdec_drops(
    tmp_path, monkeypatch, ending, options, extent
):
    """The range is the only label, as it is in FFmpeg's yuvj420p."""
    path = tmp_path / f"clip.{ending}"
    picture = f"color=0xd03020:s=162x100:d=0.2,format=rgb24,scale=out_range={extent},format=yuv420p"
    labels = f"-color_range {extent} -chroma_sample_location topleft"
    ffmpeg("-f", "lavfi", "-i", picture, *f"{labels} {options}".split(), path)
    codec = "h265" if "265" in options else "h264"
    forgetful = "capssetter caps=video/x-raw,colorimetry=bt601,chroma-site=jpeg name=nvdec"
    line = f"{codec}parse ! video/x-{codec},stream-format=byte-stream ! avdec_{codec} ! {forgetful}"
    monkeypatch.setattr("gstgpu._video.choose_decoders", lambda *_: [line])
    monkeypatch.setattr(_decoder, "is_nvdec", lambda name: name.endswith("nvdec"))

    gst = _decoder.load()
    sources = path, gstgpu.Launch(f"filesrc location={path} ! parsebin ! {line}")
    for batch in (
        gstgpu.Video(path, **BYTES)[2],
        *(next(gstgpu.Sources(s, **BYTES)) for s in sources),
    ):
        assert np.abs(to_host(batch).astype(int) - [0xD0, 0x30, 0x20]).max() <= 3
        caps = gst.gst_caps_to_string(gst.gst_sample_get_caps(batch.rows[0]._sample))
        assert b"chroma-site=(string)cosited" in gst.take_string(caps)


def test_each_stretch_is_decoded_once_by_a_decoder_that_is_kept(tmp_path, clip, monkeypatch):
    runs = []
    finish = _decoder.Decoder.finish

    def watch(self):
        shown, frames = finish(self)
        runs.append((self, shown, self.stats("up")["frames"]))
        return shown, frames

    gstgpu.trim()
    monkeypatch.setattr(_decoder.Decoder, "finish", watch)
    other = gstgpu.Video(make(tmp_path / "other.mp4", H264, size="192x112"))
    gstgpu.Video(clip).take([64, 3, 3, 7, 61])
    other[13]

    [(first, early, n_early), (second, late, n_late), (last, _, _)] = runs
    assert min(early) == 0 and max(early) < 12 and min(late) == 60
    assert len(set(early + late)) == len(early + late)
    assert len(early) <= max(early), "pictures that none refers to are left out"
    assert (n_early, n_late) == (2, 2) and first is not second and first is last


@pytest.mark.parametrize("size", [1, 2, 4])
def test_units_are_found_whatever_the_size_of_their_lengths(size):
    syntax = Syntax(
        b"video/x-h264,stream-format=(string)avc,codec_data=(buffer)0164000b%xe0" % (251 + size)
    )
    units = [b"\x06\x05\x01\x01", b"\x41\x9a\x01\x01\x01"]
    packet = b"".join(len(unit).to_bytes(size, "big") + unit for unit in units)

    assert list(syntax._split(packet)) == units


def test_a_video_is_a_sequence_of_batches(clip):
    video = gstgpu.Video(
        clip, width=32, height=24, fit="letterbox", mean=(0.5, 0.4, 0.3), std=0.25, antialias=False
    )
    line = (
        "gputensor width=32 height=24 fit=letterbox mean=<0.5,0.4,0.3> std=<0.25> antialias=false"
    )
    decoded = f"filesrc location={clip} ! decodebin force-sw-decoders=true"
    frames = list(gstgpu.frames(f"{decoded} ! gpuupload ! {line}"))
    wanted = np.concatenate([np.asarray(frame) for frame in frames])

    assert np.array_equal(to_host(video[50:10:-4]), wanted[50:10:-4])
    assert np.array_equal(np.concatenate([np.asarray(batch) for batch in video]), wanted)
    assert video[-1].rows[0].mapping == frames[-1].mapping and video[0].rows[0].source is clip
    assert len(video[5:5]) == 0 and to_host(video[900:]).shape == (0, 3, 24, 32)
    assert "dec" in video.decoder


def test_what_is_out_of_range_is_refused(clip):
    video = gstgpu.Video(clip)

    for index in (COUNT, -COUNT - 1, 2**70):
        with pytest.raises(IndexError, match=f"clip.mp4 has {COUNT} frames"):
            video[index]
    for time in (-0.01, 2.8, float("nan")):
        with pytest.raises(IndexError, match=r"lasts 2\.8 s"):
            video.at([1, time])
    with pytest.raises(TypeError):
        video[1.0]
    with pytest.raises(ValueError, match="at most 1024 rows"):
        video.take([0] * 1025)


@pytest.mark.parametrize(
    "properties, kind, message",
    [
        ({"widht": 3}, TypeError, "no property widht"),
        ({"batch_size": 3}, TypeError, "no property batch_size"),
        ({"latency": 3}, TypeError, "no property latency"),
        ({"width": -1}, ValueError, "width cannot be -1"),
        ({"fit": "crop ! fakesink"}, ValueError, "fit cannot be crop ! fakesink"),
        ({"std": 0}, gstgpu.Error, "std of 0"),
    ],
)
def test_a_wrong_property_is_named(clip, properties, kind, message):
    with pytest.raises(kind, match=message):
        gstgpu.Video(clip, **properties)


def test_a_file_that_cannot_be_read_is_named(tmp_path, clip):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("This is not a video.\n" * 100)
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:9000])
    (tmp_path / "folder.mp4").mkdir()
    os.mkfifo(tmp_path / "pipe.mp4")
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", tmp_path / "sound.mp4")

    for name in ("missing", "empty", "text", "cut", "folder", "pipe", "sound"):
        with pytest.raises(gstgpu.Error, match=f"Cannot read .*/{name}.mp4: ."):
            gstgpu.Video(tmp_path / f"{name}.mp4")


def test_a_demuxer_that_fails_at_once_is_always_heard(tmp_path, clip):
    path = tmp_path / "cut short.mp4"
    path.write_bytes(clip.read_bytes()[:9000])

    def attempt(open_it):
        with pytest.raises(gstgpu.Error, match=r"Cannot read .*/cut short\.mp4: ."):
            open_it()

    ways = [
        lambda: gstgpu.Video(path),
        lambda: next(gstgpu.Sources(path)),
        lambda: next(gstgpu.Sources(path.as_uri())),
    ]
    with ThreadPoolExecutor(4) as threads:
        assert len(list(threads.map(attempt, ways * 50))) == 150


def test_a_file_that_has_changed_is_not_misread(tmp_path):
    video = gstgpu.Video(make(tmp_path / 'a "b" ! c.mp4', H264))
    video[3]
    make(tmp_path / 'a "b" ! c.mp4', H264, count=20)

    with pytest.raises(gstgpu.Error, match="has changed"):
        video[3]
    assert len(gstgpu.Video(tmp_path / 'a "b" ! c.mp4')) == 20


def read(video, index):
    return np.asarray(video[index])


def test_threads_and_workers_share_a_video(clip):
    video = gstgpu.Video(clip, **BYTES)
    wanted = to_host(video[:])[:, None]

    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal(list(threads.map(read, [video] * COUNT, range(COUNT))), wanted)
    with multiprocessing.get_context("spawn").Pool(1) as workers:
        assert np.array_equal(workers.starmap(read, [(video, 40), (video, 3)]), wanted[[40, 3]])
    assert len(pickle.dumps(video)) < 10000


def test_the_example_learns_from_a_loader_with_workers(tmp_path):
    pytest.importorskip("torch")
    for colour in ("red", "blue"):
        (tmp_path / colour).mkdir()
        for i in range(4):
            picture = f"color={colour}:s={96 + 16 * i}x96:d=0.6,noise=alls=30:allf=t"
            ffmpeg("-f", "lavfi", "-i", picture, *H264.split(), tmp_path / colour / f"{i}.mp4")

    example = Path(__file__).parents[2] / "pipelines" / "train.py"
    output = subprocess.check_output([sys.executable, example, tmp_path], text=True, timeout=300)
    assert output.endswith("epoch 20: 8 of 8 right\n")
