/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpudeinterlace: its pictures against the reference, and its caps, flags and times against those
 * of the stock element. */
#include "support/reference-deinterlace.h"
#include "support/rig.h"
#include "support/trial.h"

#define FRAME (40 * GST_MSECOND)
#define FIELD (FRAME / 2)
#define SMALL "format=I420,width=24,height=20,framerate=25/1"
#define MODE(mode) "video/x-raw," SMALL ",interlace-mode=" mode
#define INTERLEAVED MODE ("interleaved")
#define ALTERNATE "video/x-raw(format:Interlaced),interlace-mode=alternate,"

#define FLAGGED GST_VIDEO_BUFFER_FLAG_INTERLACED
#define TFF GST_VIDEO_BUFFER_FLAG_TFF
#define RFF GST_VIDEO_BUFFER_FLAG_RFF
#define ONEFIELD GST_VIDEO_BUFFER_FLAG_ONEFIELD
#define DISCONT GST_BUFFER_FLAG_DISCONT

static GstHarness *
deinterlacer_new (const gchar *properties, const gchar *in_caps)
{
  g_autofree gchar *line =
      g_strdup_printf ("gpuupload ! gpudeinterlace name=it %s ! gpudownload", properties);

  return rig_new (line, in_caps, NULL);
}

/* Input number @n of a stream of noise. */
static GstBuffer *
input_new (GstHarness *h, guint n, guint flags)
{
  const GstVideoInfo info = rig_get_input_info (h);
  const gboolean is_field = info.interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE;
  GstBuffer *buffer = noise_buffer_new (info.size, n);

  GST_BUFFER_DURATION (buffer) = is_field ? FIELD : FRAME;
  GST_BUFFER_PTS (buffer) = n * GST_BUFFER_DURATION (buffer);
  GST_BUFFER_FLAG_SET (buffer, flags);
  return buffer;
}

static void
push (GstHarness *h, GstBuffer *input)
{
  const GstFlowReturn flow = gst_harness_push (h, input);

  fail_unless (flow == GST_FLOW_OK, "%s: %s", gst_flow_get_name (flow), take_reports (h->element));
}

/* Ends the stream, and returns all that has come out. */
static GPtrArray *
finish (GstHarness *h)
{
  GPtrArray *outputs = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_buffer_unref);

  fail_unless (gst_harness_push_event (h, gst_event_new_eos ()));
  for (gboolean has_ended = FALSE; !has_ended;) {
    g_autoptr (GstEvent) event = gst_harness_pull_event (h);

    has_ended = GST_EVENT_TYPE (event) == GST_EVENT_EOS;
  }
  for (GstBuffer *output; (output = gst_harness_try_pull (h));)
    g_ptr_array_add (outputs, output);
  return outputs;
}

/* A single field becomes a frame that has each of its rows twice. */
static Picture *
input_picture_new (GstHarness *h, guint n)
{
  GstVideoInfo info = rig_get_input_info (h);
  g_autoptr (GstBuffer) input = noise_buffer_new (info.size, n);

  if (info.interlace_mode != GST_VIDEO_INTERLACE_MODE_ALTERNATE)
    return picture_new (&info, input);

  info.height = GST_VIDEO_INFO_FIELD_HEIGHT (&info);
  info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  Picture *picture = picture_new (&info, input);
  for (int c = 0; c < picture->n_components; c++) {
    g_autofree guint16 *field = picture->codes[c];
    const int width = picture->width[c];

    picture->height[c] *= 2;
    picture->codes[c] = g_new (guint16, (gsize) width * picture->height[c]);
    for (int i = 0; i < width * picture->height[c]; i++)
      picture->codes[c][i] = field[i / width / 2 * width + i % width];
  }
  return picture;
}

/* Ends the stream, and compares each output with a word of @expected. A word is "t" or "b" for the
 * field, and then the numbers of the inputs with the five fields around it, or "-" for none. "=2"
 * is input 2 unchanged, and "?" is any picture. */
static GPtrArray *
check_outputs (GstHarness *h, const gchar *expected)
{
  GPtrArray *outputs = finish (h);
  g_auto (GStrv) words = g_strsplit (expected, " ", -1);
  const GstVideoInfo out = rig_get_output_info (h);

  fail_unless_equals_int (outputs->len, g_strv_length (words));
  for (guint i = 0; i < outputs->len; i++) {
    const gchar *word = words[i];
    g_autoptr (GPtrArray) owned = g_ptr_array_new_with_free_func ((GDestroyNotify) picture_free);
    FieldReference reference = { .is_bottom = *word == 'b' };

    if (*word == '?')
      continue;
    for (int f = 0; word[1 + f]; f++) {
      if (word[1 + f] != '-') {
        g_ptr_array_add (owned, input_picture_new (h, word[1 + f] - '0'));
        reference.frames[f] = owned->pdata[owned->len - 1];
      }
    }

    g_autoptr (Picture) actual = picture_new (&out, outputs->pdata[i]);
    if (*word == '=') {
      fail_unless (pictures_are_equal (actual, reference.frames[0]), "output %u is changed", i);
    } else {
      const Difference d = reference_compare_field (&reference, actual);

      fail_unless (d.largest <= REFERENCE_TOLERANCE, "%s output %u, %s, is off by %g at (%d, %d)",
          out.finfo->name, i, word, d.largest, d.x, d.y);
    }
  }
  return outputs;
}

static void
assert_pictures (GstHarness *h, const gchar *expected)
{
  g_ptr_array_unref (check_outputs (h, expected));
}

/* The same, and the outputs must also follow each other from time 0 on, each of this @duration. */
static void
assert_stream (GstHarness *h, const gchar *expected, GstClockTime duration)
{
  g_autoptr (GPtrArray) outputs = check_outputs (h, expected);

  for (guint i = 0; i < outputs->len; i++) {
    fail_unless_equals_clocktime (GST_BUFFER_PTS (outputs->pdata[i]), i * duration);
    fail_unless_equals_clocktime (GST_BUFFER_DURATION (outputs->pdata[i]), duration);
    fail_if (GST_BUFFER_FLAGS (outputs->pdata[i]) & (FLAGGED | TFF | RFF | ONEFIELD));
  }
}

#define TOP_FIRST "t--001 b-0011 t00112 b01122 t1122- b122--"
#define BOTTOM_FIRST "b--001 t-0011 b00112 t01122 b1122- t122--"
#define TOP_FIELD (FLAGGED | GST_VIDEO_BUFFER_FLAG_TOP_FIELD)
#define BOTTOM_FIELD (FLAGGED | GST_VIDEO_BUFFER_FLAG_BOTTOM_FIELD)

static const struct {
  const gchar *properties, *caps;
  guint n_inputs, flags[4];
  const gchar *expected;
  GstClockTime duration; /* 0 if it varies */
} streams[] = {
  { "", INTERLEAVED, 3, { TFF, TFF, TFF }, TOP_FIRST, FIELD },
  { "", INTERLEAVED, 3, { 0 }, BOTTOM_FIRST, FIELD },
  { "", INTERLEAVED ",field-order=top-field-first", 3, { 0 }, TOP_FIRST, FIELD },
  { "", INTERLEAVED ",field-order=bottom-field-first", 3, { 0 }, BOTTOM_FIRST, FIELD },
  { "tff=tff", INTERLEAVED, 3, { 0 }, TOP_FIRST, FIELD },
  { "tff=bff", INTERLEAVED, 3, { TFF, TFF, TFF }, BOTTOM_FIRST, FIELD },
  { "fields=top", INTERLEAVED, 3, { TFF, TFF, TFF }, "t--001 t00112 t1122-", FRAME },
  { "fields=bottom", INTERLEAVED, 3, { TFF, TFF, TFF }, "b-0011 b01122 b122--", FRAME },
  { "method=linear", INTERLEAVED, 2, { 0 }, "b--0-- t--0-- b--1-- t--1--", FIELD },
  { "mode=interlaced", MODE ("progressive"), 3, { 0 }, TOP_FIRST, FIELD },
  { "mode=interlaced", MODE ("mixed"), 3, { 0 }, BOTTOM_FIRST, FIELD },
  { "mode=disabled", INTERLEAVED, 2, { 0 }, "=0 =1", FRAME },
  { "", MODE ("progressive"), 2, { 0 }, "=0 =1", FRAME },
  { "", INTERLEAVED, 1, { TFF }, "t--0-- b--0--", FIELD },
  { "", INTERLEAVED, 4, { TFF, TFF, TFF | DISCONT, TFF },
      "t--001 b-0011 t0011- b011-- t--223 b-2233 t2233- b233--", FIELD },
  { "", MODE ("mixed"), 3, { 0, FLAGGED | TFF, 0 }, "=0 t00112 b01122 =2" },
  { "", INTERLEAVED, 3, { TFF, TFF | RFF, 0 }, "t--001 b-0011 t00111 b01112 t11122 b1122- t122--" },
  { "", INTERLEAVED, 3, { TFF, TFF | ONEFIELD, 0 }, "t--001 b-001- t00122 b-122- t122--" },
  /* Where the order changes, two fields in a row have the same rows. */
  { "", INTERLEAVED, 2, { TFF, 0 }, "t--0-- b--0-- b--1-- t--1--", FIELD },
  { "", ALTERNATE SMALL, 4, { TOP_FIELD, BOTTOM_FIELD, TOP_FIELD, BOTTOM_FIELD },
      "t--012 b-0123 t0123- b123--", FIELD },
  { "", ALTERNATE "format=v210,width=20,height=7,framerate=25/1", 3,
      { BOTTOM_FIELD, TOP_FIELD, BOTTOM_FIELD }, "b--012 t-012- b012--", FIELD },
  { "fields=top", ALTERNATE SMALL, 4, { TOP_FIELD, BOTTOM_FIELD, TOP_FIELD, BOTTOM_FIELD },
      "t--012 t0123-", FRAME },
};

GST_START_TEST (each_field_gives_its_frame)
{
  g_autoptr (GstHarness) h = deinterlacer_new (streams[__i__].properties, streams[__i__].caps);

  for (guint n = 0; n < streams[__i__].n_inputs; n++)
    push (h, input_new (h, n, streams[__i__].flags[n]));
  if (streams[__i__].duration > 0)
    assert_stream (h, streams[__i__].expected, streams[__i__].duration);
  else
    assert_pictures (h, streams[__i__].expected);
}
GST_END_TEST;

GST_START_TEST (every_format_is_right_and_keeps_a_still_picture)
{
  static const int sizes[][2] = { { 37, 22 }, { 12, 7 }, { 1, 1 }, { 2, 2 } };

  FOR_EACH_FORMAT (format) {
    for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
      g_autofree gchar *caps = g_strdup_printf (
          "video/x-raw,format=%s,width=%d,height=%d,framerate=25/1,interlace-mode=interleaved",
          format->name, sizes[i][0], sizes[i][1]);
      g_autoptr (GstHarness) h = deinterlacer_new ("", caps);

      for (guint n = 0; n < 3; n++)
        push (h, input_new (h, n, 0));
      for (guint n = 0; n < 2; n++)
        push (h, input_new (h, 3, TFF | (n == 0 ? DISCONT : 0)));
      assert_pictures (h, BOTTOM_FIRST " =3 =3 =3 =3");
    }
  }
}
GST_END_TEST;

static gchar *
describe_run (const gchar *line, const gchar *in_caps, const gchar *out_caps, guint flags)
{
  g_autoptr (GstHarness) h = rig_new (line, in_caps, out_caps);
  GString *text = g_string_new (NULL);

  for (guint n = 0; n < 4; n++) {
    GstBuffer *input = input_new (h, n, flags);

    gst_buffer_add_video_time_code_meta_full (
        input, 25, 1, NULL, GST_VIDEO_TIME_CODE_FLAGS_NONE, 1, 2, 3, n, 0);
    push (h, input);
  }

  g_autoptr (GPtrArray) outputs = finish (h);
  const GstVideoInfo out = rig_get_output_info (h);
  g_string_printf (text, "%d/%d, mode %d, order %d:", out.fps_n, out.fps_d, out.interlace_mode,
      GST_VIDEO_INFO_FIELD_ORDER (&out));
  for (guint i = 0; i < outputs->len; i++) {
    GstBuffer *output = outputs->pdata[i];
    const GstVideoTimeCode *code = &gst_buffer_get_video_time_code_meta (output)->tc;

    g_string_append_printf (text, " %d+%d %x %u/%u", (int) (GST_BUFFER_PTS (output) / GST_MSECOND),
        (int) (GST_BUFFER_DURATION (output) / GST_MSECOND),
        GST_BUFFER_FLAGS (output) & (FLAGGED | TFF | RFF | ONEFIELD), code->frames,
        code->config.fps_n);
  }
  return g_string_free (text, FALSE);
}

GST_START_TEST (caps_flags_and_times_are_the_stock_elements)
{
  static const struct {
    const gchar *properties, *in, *out;
    guint flags;
  } cases[] = {
    { "", INTERLEAVED, NULL, FLAGGED | TFF },
    { "", INTERLEAVED ",field-order=bottom-field-first", NULL, FLAGGED },
    { "fields=top", INTERLEAVED, NULL, FLAGGED | TFF },
    { "fields=bottom", INTERLEAVED, NULL, FLAGGED | TFF },
    { "fields=auto", INTERLEAVED, "video/x-raw,framerate=25/1", FLAGGED },
    { "fields=auto", INTERLEAVED, "video/x-raw,framerate=50/1", FLAGGED },
    { "", MODE ("mixed"), NULL, FLAGGED | TFF },
    { "", MODE ("mixed"), NULL, 0 },
    { "", MODE ("progressive"), NULL, 0 },
    { "mode=auto-strict", INTERLEAVED, NULL, FLAGGED },
    { "mode=interlaced", MODE ("progressive"), NULL, 0 },
    { "mode=disabled", INTERLEAVED ",field-order=top-field-first", NULL, FLAGGED | TFF },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autofree gchar *stock = g_strconcat ("deinterlace ", cases[i].properties, NULL);
    g_autofree gchar *ours =
        g_strconcat ("gpuupload ! gpudeinterlace ", cases[i].properties, " ! gpudownload", NULL);
    g_autofree gchar *expected = describe_run (stock, cases[i].in, cases[i].out, cases[i].flags);
    g_autofree gchar *actual = describe_run (ours, cases[i].in, cases[i].out, cases[i].flags);

    fail_unless (
        g_str_equal (actual, expected), "case %d gives\n%s, not\n%s", (int) i, actual, expected);
  }
}
GST_END_TEST;

GST_START_TEST (the_rate_follows_from_either_side)
{
  static const struct {
    const gchar *before, *properties, *after;
    int in, out; /* rates */
  } cases[] = {
    { "interlace-mode=interleaved", "", "framerate=50/1", 25, 50 },
    { "interlace-mode=interleaved", "", "framerate={50/1,20/1},height=720", 25, 50 },
    { "interlace-mode=interleaved", "", "framerate=[100/1,200/1]", 50, 100 },
    { "interlace-mode=interleaved,framerate=25/1", "fields=auto", "height=720", 25, 50 },
    { "format=NV12", "", "framerate=50/1", 50, 50 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (Pipeline) pipeline = pipeline_new (
        "videotestsrc num-buffers=1 ! video/x-raw,%s ! gpuupload ! gpudeinterlace name=it %s ! "
        "gpuprocess ! gpudownload ! video/x-raw,%s ! fakesink",
        cases[i].before, cases[i].properties, cases[i].after);
    const GstElement *element = child (pipeline, "it");

    pipeline_play (pipeline);
    fail_unless_equals_int (get_pad_info (element->sinkpads->data).fps_n, cases[i].in);
    fail_unless_equals_int (get_pad_info (element->srcpads->data).fps_n, cases[i].out);
  }
}
GST_END_TEST;

GST_START_TEST (no_field_is_lost_when_caps_or_properties_change)
{
  g_autoptr (GstHarness) h = deinterlacer_new ("", INTERLEAVED ",pixel-aspect-ratio=2/1");

  push (h, input_new (h, 0, TFF));
  push (h, input_new (h, 1, TFF));
  gst_harness_set_src_caps_str (h, INTERLEAVED);
  push (h, input_new (h, 2, TFF));
  push (h, input_new (h, 3, TFF));
  gst_util_set_object_arg (child (h->element, "it"), "method", "linear");
  push (h, input_new (h, 4, TFF));
  gst_util_set_object_arg (child (h->element, "it"), "method", "adaptive");
  push (h, input_new (h, 5, TFF));
  push (h, input_new (h, 6, TFF));
  assert_stream (h,
      "t--001 b-0011 t0011- b011-- t--223 b-2233 ? ? t--4-- b--4-- t--556 b-5566 t5566- b566--",
      FIELD);
}
GST_END_TEST;

GST_START_TEST (the_mode_can_change_while_playing)
{
  g_autoptr (GstHarness) h = deinterlacer_new ("mode=disabled", INTERLEAVED);

  push (h, input_new (h, 0, TFF));
  gst_util_set_object_arg (child (h->element, "it"), "mode", "auto");
  push (h, input_new (h, 1, TFF));
  push (h, input_new (h, 2, TFF));
  gst_util_set_object_arg (child (h->element, "it"), "mode", "disabled");
  push (h, input_new (h, 3, TFF));
  assert_pictures (h, "=0 t--112 b-1122 t1122- b122-- =3");
  fail_unless_equals_int (rig_get_output_info (h).fps_n, 25);
}
GST_END_TEST;

GST_START_TEST (a_flush_forgets_the_waiting_frame)
{
  g_autoptr (GstHarness) h = deinterlacer_new ("", INTERLEAVED);
  GstSegment segment;

  push (h, input_new (h, 9, TFF));
  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_harness_push_event (h, gst_event_new_flush_start ());
  gst_harness_push_event (h, gst_event_new_flush_stop (TRUE));
  gst_harness_push_event (h, gst_event_new_segment (&segment));
  for (guint n = 0; n < 3; n++)
    push (h, input_new (h, n, TFF));
  assert_stream (h, TOP_FIRST, FIELD);
}
GST_END_TEST;

GST_START_TEST (backwards_the_last_field_comes_first)
{
  g_autoptr (GstHarness) h = deinterlacer_new ("", INTERLEAVED);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.rate = -1;
  segment.stop = 2 * FRAME;
  gst_harness_push_event (h, gst_event_new_segment (&segment));
  push (h, input_new (h, 1, TFF));
  push (h, input_new (h, 0, TFF));

  g_autoptr (GPtrArray) outputs = check_outputs (h, "b--110 t-1100 b1100- t100--");
  for (guint i = 0; i < outputs->len; i++)
    fail_unless_equals_clocktime (GST_BUFFER_PTS (outputs->pdata[i]), (3 - i) * FIELD);
}
GST_END_TEST;

GST_START_TEST (the_rate_stands_in_for_durations_and_captions_come_once)
{
  g_autoptr (GstHarness) h = deinterlacer_new ("", INTERLEAVED);
  GstBuffer *input = input_new (h, 0, TFF | DISCONT);

  GST_BUFFER_DURATION (input) = GST_CLOCK_TIME_NONE;
  gst_buffer_add_video_caption_meta (
      input, GST_VIDEO_CAPTION_TYPE_CEA608_RAW, (const guint8 *) "hi", 2);
  push (h, input);

  g_autoptr (GPtrArray) outputs = check_outputs (h, "? ?");
  for (guint i = 0; i < outputs->len; i++) {
    GstBuffer *output = outputs->pdata[i];

    fail_unless_equals_clocktime (GST_BUFFER_PTS (output), i * FIELD);
    fail_unless_equals_clocktime (GST_BUFFER_DURATION (output), FIELD);
    fail_unless_equals_int (GST_BUFFER_IS_DISCONT (output), i == 0);
    fail_unless_equals_int (gst_buffer_get_video_caption_meta (output) != NULL, i == 0);
  }
}
GST_END_TEST;

GST_START_TEST (the_latency_is_the_wait_for_two_fields)
{
  static const struct {
    const gchar *properties, *caps;
    guint n_held;
    GstClockTime latency;
  } cases[] = {
    { "", INTERLEAVED, 1, FRAME },
    { "", ALTERNATE SMALL, 2, FRAME },
    { "method=linear", INTERLEAVED, 0, 0 },
    { "", MODE ("progressive"), 0, 0 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++) {
    g_autoptr (GstHarness) h = deinterlacer_new (cases[i].properties, cases[i].caps);

    for (guint n = 0; n <= cases[i].n_held; n++) {
      fail_unless_equals_int (stat_of (h->element, "it", "frames"), 0);
      push (h, input_new (h, n, n % 2 ? 0 : TFF));
    }
    fail_unless (stat_of (h->element, "it", "frames") > 0);
    fail_unless_equals_clocktime (gst_harness_query_latency (h), cases[i].latency);
  }
}
GST_END_TEST;

/* The buffers are 24x20. A crop that keeps their last row must give the same as cropping later. */
GST_START_TEST (crop_meta_is_applied)
{
  static const GstVideoRectangle crops[] = { { 0, 0, 16, 20 }, { 3, 5, 17, 15 } };

  for (gsize i = 0; i < G_N_ELEMENTS (crops); i++) {
    const GstVideoRectangle crop = crops[i];
    g_autofree gchar *caps = g_strdup_printf (
        "video/x-raw,format=GRAY8,width=%d,height=%d,framerate=25/1,interlace-mode=mixed", crop.w,
        crop.h);
    g_autoptr (GstHarness) cropped = deinterlacer_new ("", caps);
    g_autoptr (GstHarness) whole = deinterlacer_new (
        "", "video/x-raw,format=GRAY8,width=24,height=20,framerate=25/1,interlace-mode=mixed");

    for (guint n = 0; n < 3; n++) {
      const guint flags = n < 2 ? FLAGGED | TFF : 0;
      GstBuffer *input = input_new (whole, n, flags);
      GstVideoCropMeta *meta = gst_buffer_add_video_crop_meta (input);

      *meta = (GstVideoCropMeta){ meta->meta, crop.x, crop.y, crop.w, crop.h };
      gst_buffer_add_video_meta (input, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, 24, 20);
      push (cropped, input);
      push (whole, input_new (whole, n, flags));
    }

    g_autoptr (GPtrArray) actual = finish (cropped), expected = finish (whole);
    const GstVideoInfo small = rig_get_output_info (cropped), large = rig_get_output_info (whole);
    fail_unless_equals_int (actual->len, 5);
    for (guint n = 0; n < actual->len; n++) {
      g_autoptr (Picture) part = picture_new (&small, actual->pdata[n]);
      g_autoptr (Picture) all = picture_new (&large, expected->pdata[n]);

      for (int y = 0; y < crop.h; y++) {
        for (int x = 0; x < crop.w; x++)
          fail_unless_equals_int (
              picture_at (part, 0, x, y), picture_at (all, 0, crop.x + x, crop.y + y));
      }
    }
  }
}
GST_END_TEST;

GST_START_TEST (kernels_wait_for_the_next_frames_upload)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload device=" MOCK " ! gpudeinterlace ! gpudownload", INTERLEAVED, NULL);

  push (h, input_new (h, 0, TFF));
  mock_close_gate (GST_GPU_WORK_UPLOAD);
  push (h, input_new (h, 1, TFF));
  let_threads_run ();
  mock_open_gate ();
  assert_stream (h, "t--001 b-0011 t0011- b011--", FIELD);
}
GST_END_TEST;

GST_START_TEST (a_long_stream_allocates_no_more)
{
  g_autoptr (GstHarness) h =
      rig_new ("gpuupload name=up max-in-flight=1 device=" MOCK " ! gpudeinterlace name=process ! "
               "gpudownload name=down max-in-flight=1",
          INTERLEAVED, NULL);

  mock_delay_at_random (100);
  gst_harness_set_drop_buffers (h, TRUE);
  for (guint n = 0; n < 200; n++)
    push (h, input_new (h, n, TFF));
  g_ptr_array_unref (finish (h));
  fail_unless_equals_int (stat_of (h->element, "process", "frames"), 400);

  const guint64 n_allocations = count_allocations (h->element);
  fail_unless (n_allocations > 0 && n_allocations < 50, "%d allocations", (int) n_allocations);
}
GST_END_TEST;

GST_START_TEST (a_frame_in_host_memory_is_explained)
{
  g_autoptr (GstHarness) h = rig_new ("gpudeinterlace method=linear",
      "video/x-raw(memory:GPUMemory),interlace-mode=interleaved," SMALL, NULL);

  fail_unless_equals_int (gst_harness_push (h, input_new (h, 0, TFF)), GST_FLOW_NOT_NEGOTIATED);
  assert_reports (h->element, "error: A frame is not in GPU memory*");
}
GST_END_TEST;

/* At this height, the last plane starts one row later in mixed caps than in progressive ones. */
GST_START_TEST (a_progressive_frame_keeps_its_planes_under_the_new_caps)
{
  g_autoptr (GstHarness) h = rig_new ("gpuupload ! gpuprocess video-direction=horiz ! "
                                      "gpudeinterlace method=linear ! gpuprocess ! gpudownload",
      "video/x-raw,format=I420,width=8,height=6,framerate=25/1,interlace-mode=mixed",
      "video/x-raw,format=Y444");
  GstBuffer *input = flat_buffer_new (48 + 16 + 16, 90);
  guint8 v[48];

  gst_buffer_memset (input, 48 + 16, 200, 16);
  push (h, input);
  g_autoptr (GstBuffer) output = gst_harness_pull (h);
  fail_unless_equals_int (gst_buffer_extract (output, 2 * sizeof v, v, sizeof v), sizeof v);
  for (gsize i = 0; i < sizeof v; i++)
    fail_unless_equals_int (v[i], 200);
}
GST_END_TEST;

static GstPadProbeReturn
change_fields (GstPad *pad, GstPadProbeInfo *info, gpointer countdown)
{
  if (GST_QUERY_TYPE (GST_PAD_PROBE_INFO_QUERY (info)) == GST_QUERY_CAPS &&
      (*(gint *) countdown)-- == 0)
    gst_util_set_object_arg (G_OBJECT (GST_PAD_PARENT (pad)), "fields", "top");
  return GST_PAD_PROBE_OK;
}

GST_START_TEST (the_rate_may_change_during_any_caps_query)
{
  for (gint n = 0, countdown = -1; countdown < 0; n++) {
    g_autoptr (Pipeline) pipeline =
        pipeline_new ("videotestsrc num-buffers=4 ! " INTERLEAVED
                      " ! gpuupload ! gpudeinterlace name=it ! gpudownload ! fakesink");

    countdown = n;
    gst_pad_add_probe (GST_BASE_TRANSFORM_SRC_PAD (child (pipeline, "it")),
        GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL, change_fields, &countdown,
        NULL);
    pipeline_play (pipeline);
    assert_reports (pipeline, "");
    fail_unless (stat_of (pipeline, "it", "frames") >= 4);
  }
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_rate_may_change_during_any_caps_query);
  tcase_add_test (tests, a_progressive_frame_keeps_its_planes_under_the_new_caps);
  tcase_add_loop_test (tests, each_field_gives_its_frame, 0, G_N_ELEMENTS (streams));
  tcase_add_test (tests, every_format_is_right_and_keeps_a_still_picture);
  tcase_add_test (tests, caps_flags_and_times_are_the_stock_elements);
  tcase_add_test (tests, the_rate_follows_from_either_side);
  tcase_add_test (tests, no_field_is_lost_when_caps_or_properties_change);
  tcase_add_test (tests, the_mode_can_change_while_playing);
  tcase_add_test (tests, a_flush_forgets_the_waiting_frame);
  tcase_add_test (tests, backwards_the_last_field_comes_first);
  tcase_add_test (tests, the_rate_stands_in_for_durations_and_captions_come_once);
  tcase_add_test (tests, the_latency_is_the_wait_for_two_fields);
  tcase_add_test (tests, crop_meta_is_applied);
  tcase_add_test (tests, kernels_wait_for_the_next_frames_upload);
  tcase_add_test (tests, a_long_stream_allocates_no_more);
  tcase_add_test (tests, a_frame_in_host_memory_is_explained);
}
