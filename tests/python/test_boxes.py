# SPDX-License-Identifier: LGPL-2.1-or-later
"""A model's boxes: back to the frame, cut out of it, and drawn on it."""

import gc

import gstgpu
import numpy as np
import pytest
from support import noise, run_on, source, to_host, video, xp

PICTURE = noise(60, 80, 3)
BYTES = {"dtype": "uint8", "layout": "nhwc"}


@pytest.fixture
def frame(tmp_path):
    return run_on(tmp_path / "frame", PICTURE, video("RGB", 80, 60), "identity")


def test_boxes_go_back_to_the_frame():
    mapping = gstgpu.Mapping(200, 100, 2, 4, 10, -20)
    boxes = xp.asarray([[0, 5, 10, 30, 7]])

    assert to_host(mapping.boxes_to_frame(boxes)).tolist() == [[10, 0, 30, 100, 7]]
    assert to_host(boxes).tolist() == [[0, 5, 10, 30, 7]]
    assert mapping.boxes_to_frame([1, 1, 2, 2]).tolist() == [12, -16, 14, -12]
    assert mapping.boxes_to_frame([]).shape == (0, 4)
    with pytest.raises(ValueError, match=r"shape \(1, 3\)"):
        mapping.boxes_to_frame([[1, 2, 3]])


def test_crops_are_the_pixels_of_their_boxes(frame):
    boxes = xp.asarray(
        [[3.2, 4.9, 19.1, 17, 0.9], [64, 48, 90, 1e30, 0.8], [-30, 0, -5, 9, 0.7], [9, 9, 3, 3, 0]]
    )
    batch = gstgpu.crops(frame, boxes, width=16, height=12, pad_value=7, **BYTES)
    rows = to_host(batch)

    assert len(batch) == 4
    assert np.array_equal(rows[0], PICTURE[5:17, 3:19]) and np.array_equal(
        rows[1], PICTURE[48:, 64:]
    )
    assert (rows[2:] == 7).all()
    assert batch.rows[0].mapping.to_frame(0, 0) == (3, 5) and batch.rows[0].source is frame
    assert np.array_equal(np.asarray(batch.rows[1].frame), PICTURE)


def test_a_crop_is_what_gputensor_makes_of_it(tmp_path, frame):
    line = "gpuprocess crop-left=10 crop-top=7 crop-right=20 crop-bottom=30"
    line += " ! gputensor width=24 height=24 fit=letterbox mean=<0.5>"
    wanted = run_on(tmp_path / "frame", PICTURE, video("RGB", 80, 60), line)

    for count in (1, 300, 0, 2):
        batch = gstgpu.crops(
            frame, [[10, 7, 60, 30]] * count, width=24, height=24, fit="letterbox", mean=0.5
        )
        assert np.array_equal(to_host(batch), np.asarray(wanted).repeat(count, axis=0))
        assert np.asarray(batch).shape == batch.shape == (count, 3, 24, 24)


def test_crops_count_from_the_corner_of_a_cropped_frame():
    line = (
        "videotestsrc num-buffers=1 pattern=snow ! "
        + video("RGB", 80, 60)
        + " ! videocrop left=9 top=5 ! gpuupload"
    )
    [frame] = gstgpu.frames(line)

    batch = gstgpu.crops(frame, [[2, 3, 12, 9]], width=10, height=6, **BYTES)
    assert np.array_equal(to_host(batch)[0], np.asarray(frame)[3:9, 2:12])


def test_a_tensor_does_not_hold_the_frames_it_was_made_from():
    def held():
        gc.collect()
        gstgpu.trim()
        return gstgpu.memory().device_bytes

    before = held()
    [frame] = gstgpu.frames(source("RGBA", 4096, 4096, pattern="black"))
    tensor = xp.from_dlpack(gstgpu.crops(frame, [[0, 0, 8, 8]], width=8, height=8))
    del frame

    assert held() - before < 4096 * 4096 * 4 and tensor.shape == (1, 3, 8, 8)


def test_wrong_boxes_are_refused(frame):
    for boxes, message in [
        ([1, 2, 3, 4], r"shape \(4,\)"),
        ([[0, 0, np.nan, 4]], "not a number"),
        ([[0, 0, 1, 1]] * 1025, "at most 1024"),
    ]:
        with pytest.raises(ValueError, match=message):
            gstgpu.crops(frame, boxes, width=8, height=8)
    with pytest.raises(TypeError, match="needs a Frame"):
        gstgpu.crops(PICTURE, [], width=8, height=8)


def test_a_writer_draws_boxes_and_leaves_the_frame_alone(tmp_path):
    [frame] = gstgpu.frames(source("I420", 160, 120, pattern="black"))
    with gstgpu.Writer.open(tmp_path / "boxes.avi") as writer:
        writer.write(
            frame, boxes=xp.asarray([[40.0, 60, 120, 100]]), labels=["<b>ça"], scores=[0.5]
        )
        writer.write(frame, boxes=[])
        with pytest.raises(ValueError, match="1 boxes, but 2 labels"):
            writer.write(frame, boxes=[[0, 0, 1, 1]], labels=["a", "b"])

    drawn, plain = (
        to_host(batch)[0, 0] for batch in gstgpu.Sources(tmp_path / "boxes.avi", channels="gray")
    )
    assert (
        drawn[80, [40, 119]].min() > 0.2
        and drawn[99, 80] > 0.2
        and drawn[50:58, 42:70].mean() > 0.2
    )
    assert drawn[80, [30, 80, 130]].max() < 0.05 and plain.max() < 0.05
