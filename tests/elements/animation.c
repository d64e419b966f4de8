/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Values that move on every frame cost no negotiation, no wait for the device and no new map. */
#include "memory/budget.h"
#include "support/assets.h"
#include "support/rig.h"

static void
set (GstHarness *h, const gchar *name, const gchar *value)
{
  gst_util_set_object_arg (child (h->element, "process"), name, value);
}

static TempFile *
table_file_new (void)
{
  g_autofree gchar *text = cube_text_new (0, 3);

  return temp_file_new (text, strlen (text));
}

/* Moves the property @name over ten frames, which may each send @n_tables and allocate nothing. */
static void
check_cost_of_moving (const gchar *name, guint n_tables)
{
  GstGpuDevice *device = mock_device ();
  g_autoptr (TempFile) table = table_file_new ();
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, VIDEO (NV12, 16, 16), VIDEO (NV12, 8, 8));
  const int first = 30;
  guint64 allocations = 0;
  guint copies = 0;

  set (h, "lut-location", table);
  for (int i = 0; i < first + 10; i++) {
    if (i == first) {
      allocations = stat_of (h->element, "process", "allocations");
      copies = gst_gpu_cpu_device_count (device, GST_GPU_CALL_COPY);
    }
    g_object_set (child (h->element, "process"), name, 1.5 + i / 100.0, NULL);
    gst_buffer_unref (rig_convert (h, noise_buffer_new (384, i)));
    let_threads_run ();
  }
  fail_unless_equals_uint64 (stat_of (h->element, "process", "allocations"), allocations);

  /* Each frame is itself copied up and down. */
  copies = gst_gpu_cpu_device_count (device, GST_GPU_CALL_COPY) - copies;
  fail_unless (copies <= 10 * (2 + n_tables), "%s caused %u copies", name, copies);
}

GST_START_TEST (a_moving_property_allocates_nothing_and_sends_only_new_weights)
{
  check_cost_of_moving ("contrast", 0);
  check_cost_of_moving ("denoise", 0);
  check_cost_of_moving ("sharpen", 2); /* for luma and for chroma */
}
GST_END_TEST;

static GstPadProbeReturn
count_negotiation (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  if (GST_IS_EVENT (info->data)) {
    *(guint *) count += GST_EVENT_TYPE (info->data) == GST_EVENT_CAPS;
  } else {
    const GstQueryType type = GST_QUERY_TYPE (info->data);

    *(guint *) count +=
        type == GST_QUERY_CAPS || type == GST_QUERY_ALLOCATION || type == GST_QUERY_DRAIN;
  }
  return GST_PAD_PROBE_OK;
}

/* Counts the caps events, and the queries that negotiate or drain, which gpuprocess sends. */
static void
watch_negotiation (GstHarness *h, guint *count)
{
  gst_pad_add_probe (GST_ELEMENT (child (h->element, "process"))->srcpads->data,
      GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, count_negotiation,
      count, NULL);
}

/* Crops an input of 64x48 pixels to @part. */
static void
crop_to (GstHarness *h, GstVideoRectangle part)
{
  g_object_set (child (h->element, "process"), "crop-left", part.x, "crop-top", part.y,
      "crop-right", 64 - part.x - part.w, "crop-bottom", 48 - part.y - part.h, NULL);
}

static void
check_crop (GstHarness *h, GstVideoRectangle part)
{
  g_autoptr (GstBuffer) input = noise_buffer_new (4608, part.x);

  crop_to (h, part);
  rig_check (h, input, (Reference){ .from = part });
}

GST_START_TEST (a_panning_crop_does_not_negotiate)
{
  guint count = 0;
  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 64, 48), NULL);

  check_crop (h, (GstVideoRectangle){ 0, 0, 32, 24 });
  watch_negotiation (h, &count);
  for (int i = 1; i < 10; i++)
    check_crop (h, (GstVideoRectangle){ 3 * i, i, 32, 24 });
  fail_unless_equals_int (count, 0);

  /* With the output's size open, a crop of another size needs other caps. */
  check_crop (h, (GstVideoRectangle){ 0, 0, 30, 24 });
  fail_unless_equals_int (rig_get_output_info (h).width, 30);
  fail_unless (count > 0);
}
GST_END_TEST;

/* It starts and ends with frames that pass through, and most of its steps round the shape. */
GST_START_TEST (a_zooming_crop_does_not_negotiate_a_fixed_size)
{
  static const gchar *const outputs[] = { "video/x-raw,width=64,height=48",
    "video/x-raw,width=64,height=48,pixel-aspect-ratio=1/1" };

  for (gsize n = 0; n < G_N_ELEMENTS (outputs); n++) {
    guint count = 0;
    g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 64, 48), outputs[n]);

    set (h, "add-borders", "false");
    check_crop (h, (GstVideoRectangle){ 0, 0, 64, 48 });
    watch_negotiation (h, &count);
    for (int i = 1; i <= 12; i++) {
      const int cut = i % 12 * 5;

      check_crop (h, (GstVideoRectangle){ cut / 2, cut / 3, 64 - cut, 48 - cut * 3 / 4 });
    }
    fail_unless_equals_int (count, 0);

    /* A turn still changes the pixels' shape where downstream allows that. */
    set (h, "video-direction", "90r");
    gst_buffer_unref (rig_convert (h, noise_buffer_new (4608, 0)));
    fail_unless_equals_int (rig_get_output_info (h).par_n == 1, n == 1);
  }
}
GST_END_TEST;

#define N_MOVES 8

typedef struct {
  GstHarness *h;
  gint n_pushed;
} Mover;

/* Moves values that need new weights, a new map and new matrices on every frame. */
static gpointer
push_moving_frames (gpointer data)
{
  Mover *mover = data;

  for (int i = 1; i <= N_MOVES; i++) {
    g_autofree gchar *matrix = g_strdup_printf ("<1,0,%d,0,1,0,0,0,1>", i);

    crop_to (mover->h, (GstVideoRectangle){ i, i, 64 - 4 * i, 48 - 3 * i });
    set (mover->h, "perspective", matrix);
    g_object_set (child (mover->h->element, "process"), "blur", 1 + i / 4.0, "hue", i / 10.0, NULL);
    if (gst_harness_push (mover->h, noise_buffer_new (4608, i)) == GST_FLOW_OK)
      g_atomic_int_inc (&mover->n_pushed);
  }
  return NULL;
}

/* The first frame's kernel never ends while the gate is closed, so any wait for one would last. */
static GstHarness *
stalled_process_new (void)
{
  GstHarness *h = rig_new ("gpuupload device=" MOCK " ! gpuprocess name=process",
      VIDEO (NV12, 64, 48), "video/x-raw(memory:GPUMemory),width=32,height=24");

  mock_close_gate (GST_GPU_WORK_COMPUTE);
  fail_unless_equals_int (gst_harness_push (h, noise_buffer_new (4608, 0)), GST_FLOW_OK);
  return h;
}

static void
check_moves_do_not_wait (GstHarness *h)
{
  Mover mover = { h };
  GThread *thread = g_thread_new ("move", push_moving_frames, &mover);

  wait_until (g_atomic_int_get (&mover.n_pushed) == N_MOVES);
  mock_open_gate ();
  g_thread_join (thread);
  assert_reports (h->element, "");
}

GST_START_TEST (moving_values_do_not_wait_for_the_device)
{
  g_autoptr (TempFile) table = table_file_new ();
  g_autoptr (GstHarness) h = stalled_process_new ();

  set (h, "lut-location", table);
  check_moves_do_not_wait (h);
}
GST_END_TEST;

static guint
count_launches_for_a_frame (GstHarness *h)
{
  const guint before = gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_LAUNCH);

  gst_buffer_unref (rig_convert (h, noise_buffer_new (4608, 1)));
  return gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_LAUNCH) - before;
}

/* The map's kernel is the one launch that a frame has more than a repeat of that frame. */
GST_START_TEST (only_the_warp_rebuilds_its_map)
{
  g_autoptr (TempFile) file = temp_file_take (npy_of ((double[48]){ 0 }, 4, "4, 6, 2"));
  const gchar *const warps[][2] = {
    { "undistort", "<40,41,16,12,-0.3,0,0.01,0,0>" },
    { "perspective", "<1,0.1,2,0,1,0,0,1e-2,1>" },
    { "remap-location", file },
  };
  static const gchar *const others[][2] = { { "contrast", "0.5" }, { "contrast", "0.7" },
    { "blur", "2" }, { "sharpen", "1" }, { "border-color", "0xff336699" },
    { "video-direction", "horiz" } };
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, VIDEO (NV12, 64, 48), NULL);

  crop_to (h, (GstVideoRectangle){ 0, 0, 40, 24 });
  for (gsize w = 0; w < G_N_ELEMENTS (warps); w++) {
    set (h, warps[w][0], warps[w][1]);
    const guint with_map = count_launches_for_a_frame (h);
    fail_unless_equals_int (with_map, count_launches_for_a_frame (h) + 1);

    for (int i = 0; i < (int) G_N_ELEMENTS (others); i++) {
      set (h, others[i][0], others[i][1]);
      crop_to (h, (GstVideoRectangle){ i + 1, i, 40, 24 });
      const guint moved = count_launches_for_a_frame (h);
      fail_unless (
          moved == count_launches_for_a_frame (h), "%s after %s", others[i][0], warps[w][0]);
    }
  }
}
GST_END_TEST;

/* A map of 64 MiB, which is more than a staging ring holds. It takes pixels from 8x8. */
#define MAP_PIXELS ((gsize) 2048 * 2048)

static int
large_map_at (gsize i)
{
  return (int) (i / 2 % (i % 2 ? 61 : 59) % 8);
}

static TempFile *
large_map_new (void)
{
  g_autofree double *map = g_new (double, 2 * MAP_PIXELS);

  for (gsize i = 0; i < 2 * MAP_PIXELS; i++)
    map[i] = large_map_at (i);
  return temp_file_take (npy_of (map, 8, "2048, 2048, 2"));
}

GST_START_TEST (a_large_map_is_not_copied_whole_on_the_host)
{
  g_autoptr (TempFile) file = large_map_new ();
  g_autoptr (GstHarness) h = rig_new (MOCK_PROCESS, VIDEO (GRAY8, 8, 8), NULL);
  g_autoptr (GstBuffer) input = noise_buffer_new (64, 1);
  const guint64 limit = gst_gpu_budget_get_used () + gst_gpu_budget_get_ring_size ();
  guint8 pixels[64];
  GstMapInfo result;

  set (h, "remap-location", file);
  g_autoptr (GstBuffer) output = rig_convert (h, gst_buffer_ref (input));
  fail_unless (gst_gpu_budget_get_used () < limit + MAP_PIXELS * sizeof (double));

  gst_buffer_extract (input, 0, pixels, sizeof pixels);
  fail_unless (gst_buffer_map (output, &result, GST_MAP_READ));
  gsize n_wrong = 0;
  for (gsize i = 0; i < MAP_PIXELS; i++)
    n_wrong += result.data[i] != pixels[large_map_at (2 * i + 1) * 8 + large_map_at (2 * i)];
  gst_buffer_unmap (output, &result);
  fail_unless_equals_uint64 (n_wrong, 0);
}
GST_END_TEST;

static gpointer
push_one_frame (gpointer data)
{
  Mover *mover = data;

  if (gst_harness_push (mover->h, noise_buffer_new (4608, 1)) == GST_FLOW_OK)
    g_atomic_int_inc (&mover->n_pushed);
  return NULL;
}

GST_START_TEST (a_large_map_does_not_wait_for_earlier_frames)
{
  g_autoptr (TempFile) file = large_map_new ();
  g_autoptr (GstHarness) h = stalled_process_new ();
  Mover mover = { h };

  set (h, "remap-location", file);
  GThread *thread = g_thread_new ("push", push_one_frame, &mover);
  wait_until (g_atomic_int_get (&mover.n_pushed) == 1);
  mock_open_gate ();
  g_thread_join (thread);
}
GST_END_TEST;

GST_START_TEST (moving_values_do_not_wait_without_pinned_memory)
{
  g_autoptr (GstHarness) h = stalled_process_new ();

  gst_gpu_cpu_device_fail (mock_device (), GST_GPU_CALL_ALLOC_PINNED, 1, G_MAXINT);
  check_moves_do_not_wait (h);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, a_moving_property_allocates_nothing_and_sends_only_new_weights);
  tcase_add_test (tests, a_panning_crop_does_not_negotiate);
  tcase_add_test (tests, a_zooming_crop_does_not_negotiate_a_fixed_size);
  tcase_add_test (tests, moving_values_do_not_wait_for_the_device);
  tcase_add_test (tests, only_the_warp_rebuilds_its_map);
  tcase_add_test (tests, a_large_map_is_not_copied_whole_on_the_host);
  tcase_add_test (tests, a_large_map_does_not_wait_for_earlier_frames);
  tcase_add_test (tests, moving_values_do_not_wait_without_pinned_memory);
}
