/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stages for users' kernels, with kernels in C on a cpu device, so that CI runs all that
 * surrounds one. elements/kernel has the real thing. */
#define GPU_HAS_CUSTOM_PIXEL
#include "kernels/custom.h"

#include "process/engine.h"
#include "support/assets.h"
#include "support/trial.h"

typedef struct {
  float x, y; /* where to sample, from the pixel */
  int shift;  /* or if not 0, how far to the left to read the previous frame */
} Params;

static GpuFloat4
gpu_custom_pixel (const GpuCustomTile *tile, int x, int y)
{
  const GpuCustomArgs *args = tile->args;
  Params p;

  memcpy (&p, args->params, sizeof p);
  if (p.shift && args->has_previous)
    return gpu_custom_previous (args, x - p.shift, y);
  if (p.x == 0 && p.y == 0)
    return gpu_custom_read (tile, x, y);
  return gpu_custom_sample (args, (float) x + p.x, (float) y + p.y);
}

static void
run_simple (const void *args, int x, int y, void *shared)
{
  gpu_custom (args, x, y, shared);
}

/* Repeats each pixel of a four-byte format as far as the sizes call for. */
static void
run_full (const void *value, int block_x, int block_y, void *shared)
{
  const GpuKernelArgs *args = value;
  const int y = block_y * args->in.height / args->out.height,
            x = block_x * args->in.width / args->out.width;

  memcpy (args->out.planes[0] + (block_y * args->out.strides[0] + 4 * block_x),
      args->in.planes[0] + (y * args->in.strides[0] + 4 * x), 4);
}

static GstGpuCustom *
custom_new (gboolean is_full_form, const gchar *values)
{
  static const GstGpuKernelCode codes[] = { { "simple", NULL, run_simple },
    { "full", NULL, run_full } };
  g_autoptr (GstGpuProgram) program = g_atomic_rc_box_new0 (GstGpuProgram);

  *program = (GstGpuProgram){
    .kernel = gst_gpu_device_load (mock_device (), &codes[is_full_form], NULL),
    .is_full_form = is_full_form,
    .uses_previous = TRUE,
    .block = { 1, 1 },
    .declarations = g_strdup ("float x = 0, y = 0; int shift = 0;"),
  };
  return gst_gpu_custom_new (program, values, NULL, NULL);
}

/* A blur that changes nothing makes the reference go by way of full-resolution RGB too. */
#define SAME .blur = 1e-9

static void
check_with (Case c, GstGpuSettings settings)
{
  c.device = MOCK;
  c.settings = &settings;
  check (c);
}

GST_START_TEST (the_simple_form_reads_and_writes_every_format)
{
  g_autoptr (GstGpuCustom) custom = custom_new (FALSE, NULL);
  const Reference same = { .stages = STAGES (SAME) };
  int n = 0;

  FOR_EACH_FORMAT (format) {
    const gchar *site = format->components[1].sub_x && n++ % 2 ? ",chroma-site=cosited" : NULL;

    check_with (
        (Case){ format->name, 37, 19, "RGBA64_LE", 37, 19, site, .skew = n % 4, .reference = same },
        *STAGES (.custom = custom));
    check_with ((Case){ "RGBA", 67, 35, format->name, 67, 35, NULL, site, .reference = same },
        *STAGES (.custom = custom));
  }
}
GST_END_TEST;

GST_START_TEST (the_simple_form_follows_the_other_stages)
{
  g_autoptr (GstGpuCustom) custom = custom_new (FALSE, NULL);

  const Reference moved = { .from = { 1, 1, 20, 10 }, .stages = STAGES (.hue = 0.3, SAME) };

  check_with ((Case){ "NV12", 24, 12, "NV12", 20, 10, .reference = moved,
                  .kernels = "custom pointwise_down_chroma16" },
      *STAGES (.hue = 0.3, .custom = custom));
  check_with ((Case){ "RGBA", 8, 8, "RGBA", 8, 8, .reference.stages = STAGES (.blur = 1),
                  .kernels = "separable_pixels custom" },
      *STAGES (.blur = 1, .custom = custom));
  check_with ((Case){ "rggb", 8, 4, "I420", 16, 16,
                  .reference = { .to = { 0, 4, 16, 8 }, .stages = STAGES (SAME) } },
      *STAGES (.custom = custom));
  check_with ((Case){ "NV12", 8, 16, "I420", 8, 16, INTERLACED, INTERLACED,
                  .reference = { .interlaced = TRUE, .stages = STAGES (SAME) } },
      *STAGES (.custom = custom));
}
GST_END_TEST;

GST_START_TEST (sampling_is_bilinear)
{
  g_autoptr (GstGpuCustom) custom = custom_new (FALSE, "x=2.25,y=1.5");
  double map[5][6][2];

  for (int i = 0; i < 30; i++) {
    map[i / 6][i % 6][0] = i % 6 + 2.25;
    map[i / 6][i % 6][1] = (i - i % 6) / 6.0 + 1.5;
  }
  g_autoptr (GstGpuArray) remap = array_new (&map[0][0][0], 4, "5, 6, 2");
  FOR_EACH_COMMON (format)
    check_with ((Case){ *format, 12, 10, "RGBA", 6, 5,
                    .reference.stages = STAGES (.framing.remap = remap), .kernels = "custom" },
        *STAGES (.custom = custom, .kernel_resizes = TRUE));
}
GST_END_TEST;

GST_START_TEST (the_previous_frame_comes_back)
{
  g_autoptr (GstGpuCustom) custom = custom_new (FALSE, "shift=-64");

  /* The second run repeats the first one's last column. */
  check_with ((Case){ "GBRA", 5, 3, "GBRA", 5, 3, .reference.from = { 4, 0, 1, 3 },
                  .ignores_from = TRUE, .n_more_runs = 1 },
      *STAGES (.custom = custom));
}
GST_END_TEST;

GST_START_TEST (the_full_form_gets_the_outputs_format)
{
  g_autoptr (GstGpuCustom) custom = custom_new (TRUE, NULL);
  const GstGpuSettings plain = *STAGES (.custom = custom);

  check_with ((Case){ "BGRx", 12, 5, "BGRx", 12, 5, .exact = TRUE, .kernels = "custom" }, plain);
  check_with ((Case){ "BGRx", 12, 5, "BGRx", 12, 5, .skew = 1, .exact = TRUE,
                  .kernels = "pointwise_full_packed32 custom" },
      plain);
  check_with (
      (Case){ "NV12", 12, 6, "BGRx", 12, 6, .kernels = "pointwise_up_semi8 custom" }, plain);
  check_with (
      (Case){ "NV12", 12, 6, "AYUV", 7, 5, .kernels = "separable_pixels_semi8 custom" }, plain);
  check_with ((Case){ "RGB", 9, 5, "ARGB", 14, 10,
                  .reference = { .from = { 1, 0, 7, 5 }, .method = "nearest" } },
      *STAGES (.custom = custom, .kernel_resizes = TRUE));
}
GST_END_TEST;

/* No kernel ends while the gate is closed, so any wait for one would last. */
GST_START_TEST (moving_parameters_neither_wait_nor_send_arrays_again)
{
  g_autoptr (TempFile) file = temp_file_take (npy_of ((double[6]){ 0 }, 8, "2, 3"));
  g_autofree gchar *names = g_strconcat ("grid=", file, NULL);
  g_autoptr (GHashTable) arrays = gst_gpu_arrays_load (names, NULL);
  g_autoptr (GstGpuCustom) first = custom_new (TRUE, NULL);
  g_autoptr (GstGpuContext) context = gst_gpu_context_get (MOCK, NULL);
  g_autoptr (GstCaps) caps = gst_caps_from_string (VIDEO (BGRx, 8, 8));
  const GstGpuOutputParams params = { .place = GST_GPU_PLACE_DEVICE };
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstGpuElementQueue *element_queue = gst_gpu_element_queue_new (context, NULL, stats, NULL);
  g_auto (GstGpuFrame) src = { NULL }, dst = { NULL };
  GstGpuFrameInfo info;

  fail_unless (gst_gpu_frame_info_from_caps (&info, caps, NULL) &&
      gst_gpu_element_queue_acquire (element_queue, &info.layout, &params, &src, NULL) &&
      gst_gpu_element_queue_acquire (element_queue, &info.layout, &params, &dst, NULL));
  g_free (first->program->declarations);
  first->program->declarations = g_strdup ("int shift; GpuArray grid;");
  first->program->uses_previous = FALSE;

  GstGpuEngine *engine = gst_gpu_engine_new (element_queue, &info);
  const guint copies = gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_COPY);
  mock_close_gate (GST_GPU_WORK_COMPUTE);
  for (int i = 0; i < 5; i++) {
    g_autofree gchar *values = g_strdup_printf ("shift=%d", i);
    g_autoptr (GstGpuCustom) custom = gst_gpu_custom_new (first->program, values, arrays, NULL);
    const GstGpuInput input = { &info, STAGES (.custom = custom), &src };

    fail_unless (custom &&
        gst_gpu_engine_run (engine, &(GstGpuScene){ .inputs = &input, .n_inputs = 1 }, &dst, NULL));
  }
  mock_open_gate ();
  fail_unless_equals_int (gst_gpu_cpu_device_count (mock_device (), GST_GPU_CALL_COPY), copies + 1);

  gst_gpu_engine_free (engine);
  gst_gpu_element_queue_free (element_queue);
  gst_gpu_stats_unref (stats);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_test (tests, the_simple_form_reads_and_writes_every_format);
  tcase_add_test (tests, the_simple_form_follows_the_other_stages);
  tcase_add_test (tests, sampling_is_bilinear);
  tcase_add_test (tests, the_previous_frame_comes_back);
  tcase_add_test (tests, the_full_form_gets_the_outputs_format);
  tcase_add_test (tests, moving_parameters_neither_wait_nor_send_arrays_again);
}
