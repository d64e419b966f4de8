/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/trial.h"

#include <string.h>

#include "process/deinterlace.h"
#include "process/engine.h"
#include "support/reference-deinterlace.h"

#define GUARD 64

const gchar *const common_formats[] = { "NV12", "I420", "YUY2", "UYVY", "GRAY8", "RGB", "BGRx",
  "ARGB", "P010_10LE", NULL };

static gboolean
is_bayer (const gchar *format)
{
  return strspn (format, "rgb") == 4;
}

GstGpuFrameInfo
frame_info (const gchar *format, int width, int height, const gchar *fields)
{
  g_autofree gchar *text = g_strdup_printf ("video/x-%s,format=%s,width=%d,height=%d%s",
      is_bayer (format) ? "bayer" : "raw", format, width, height, fields ? fields : "");
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GstGpuFrameInfo info;

  fail_unless (gst_gpu_frame_info_from_caps (&info, caps, NULL), "%s", text);
  return info;
}

GstGpuLayout
guarded (GstGpuLayout layout, int skew)
{
  layout.size = 0;
  for (guint p = 0; p < layout.n_planes; p++) {
    GstGpuPlane *plane = &layout.planes[p];

    plane->offset = GST_ROUND_UP_16 (layout.size) + GUARD + skew;
    plane->stride = (gssize) GST_ROUND_UP_16 (plane->row_size) + 16 + skew;
    layout.size = plane->offset + plane->rows * plane->stride;
  }
  layout.size += GUARD;
  return layout;
}

GstGpuFrame
device_frame (
    const GstGpuElementQueue *element_queue, const GstGpuLayout *layout, GstBuffer *contents)
{
  g_autoptr (GstAllocator) allocator =
      gst_gpu_allocator_new (element_queue->context, GST_GPU_PLACE_DEVICE, element_queue->stats);
  GstBuffer *buffer = gst_buffer_new_allocate (allocator, layout->size, NULL);
  GstMapInfo map;

  fail_unless (gst_buffer_map (buffer, &map, GST_MAP_WRITE));
  gst_buffer_extract (contents, 0, map.data, map.size);
  gst_buffer_unmap (buffer, &map);
  return (GstGpuFrame){ buffer, *layout, { 0, 0, (gint) layout->width, (gint) layout->height } };
}

/* Reads from a copy with the default layout, because unpack functions need aligned rows. */
Picture *
read_picture (const GstGpuFrameInfo *info, const GstGpuLayout *layout, GstBuffer *buffer)
{
  guint8 *plain = g_malloc0 (info->layout.size);
  g_autoptr (GstBuffer) copy = gst_buffer_new_wrapped (plain, info->layout.size);

  for (guint p = 0; p < layout->n_planes; p++) {
    const GstGpuPlane *from = &layout->planes[p];
    const GstGpuPlane *to = &info->layout.planes[p];

    for (guint y = 0; y < from->rows; y++)
      gst_buffer_extract (buffer, from->offset + y * from->stride,
          plain + to->offset + y * to->stride, from->row_size);
  }
  return picture_new_from_frame_info (info, copy);
}

gboolean
guards_are_intact (const GstGpuLayout *layout, GstBuffer *buffer)
{
  for (const GstGpuPlane *plane = layout->planes; plane < layout->planes + layout->n_planes;
       plane++)
    for (guint y = 0; y < plane->rows; y++)
      gst_buffer_memset (buffer, plane->offset + y * plane->stride, GUARD_BYTE, plane->row_size);
  return buffer_is_flat (buffer, GUARD_BYTE);
}

void
check_kernels (const Case *c, const GstGpuPlan *plan)
{
  g_autoptr (GString) names = g_string_new (NULL);

  for (guint i = 0; i < plan->passes->len; i++) {
    const GstGpuPass *pass = plan->passes->pdata[i];

    if (pass->code || pass->user.program)
      g_string_append_printf (
          names, i ? " %s" : "%s", pass->code ? pass->code->name + strlen ("gst_gpu_") : "custom");
  }
  if (c->kernels)
    fail_unless_equals_string (names->str, c->kernels);

  g_auto (GStrv) each = g_strsplit (names->str, " ", -1);
  fail_unless (!c->among_kernels || g_strv_contains ((const gchar *const *) each, c->among_kernels),
      "In place of %s, these ran: %s", c->among_kernels, names->str);
}

static void
run_engine (const Case *c, const GstGpuFrameInfo *in, const GstGpuFrameInfo *out,
    const GstGpuLayout *layouts, GstBuffer *input, GstBuffer *output)
{
  GstGpuStats *stats = gst_gpu_stats_new ();
  g_autoptr (GstGpuContext) context =
      c->device ? gst_gpu_context_get (c->device, NULL) : gst_object_ref (suite_context ());
  GstGpuElementQueue *element_queue = gst_gpu_element_queue_new (context, NULL, stats, NULL);
  GstGpuEngine *engine = gst_gpu_engine_new (element_queue, out);
  g_auto (GstGpuFrame) src = device_frame (element_queue, &layouts[0], input);
  g_auto (GstGpuFrame) dst = device_frame (element_queue, &layouts[1], output);
  Reference asked = c->reference;
  g_autoptr (GError) error = NULL;
  GstMapInfo map;

  asked.stages = c->settings ? c->settings : asked.stages;
  const GstGpuSettings settings = reference_get_settings (&asked);
  const GstGpuInput request = { .info = in, .settings = &settings, .frame = &src };
  if (c->reference.from.w > 0 && !c->ignores_from)
    src.visible = c->reference.from;
  for (int i = 0; i < c->n_more_runs; i++)
    fail_unless (gst_gpu_engine_run (
        engine, &(GstGpuScene){ .inputs = &request, .n_inputs = 1 }, &dst, NULL));
  g_autoptr (GstGpuFence) done =
      gst_gpu_engine_run (engine, &(GstGpuScene){ .inputs = &request, .n_inputs = 1 }, &dst, &error)
      ? gst_gpu_element_queue_commit (element_queue, &dst, &error)
      : NULL;
  fail_unless (done && gst_gpu_fence_wait (done, &error), "%s", error ? error->message : "");
  check_kernels (c, gst_gpu_engine_get_plan (engine));

  fail_unless (gst_buffer_map (dst.buffer, &map, GST_MAP_READ));
  gst_buffer_fill (output, 0, map.data, map.size);
  gst_buffer_unmap (dst.buffer, &map);
  gst_gpu_engine_free (engine);
  gst_gpu_element_queue_free (element_queue);
  gst_gpu_stats_unref (stats);
}

Difference
check (Case c)
{
  static guint32 seed;
  const GstGpuFrameInfo in = frame_info (c.in_format, c.in_width, c.in_height, c.in_fields);
  const GstGpuFrameInfo out = frame_info (c.out_format, c.out_width, c.out_height, c.out_fields);
  const GstGpuLayout layouts[] = {
    guarded (in.layout,
        c.skew), /* The previous frame is kept in the default layout, which real outputs have. */
    c.n_more_runs ? out.layout : guarded (out.layout, 0)
  };
  g_autoptr (GstBuffer) input = noise_buffer_new (layouts[0].size, seed++);
  g_autoptr (GstBuffer) output = flat_buffer_new (layouts[1].size, GUARD_BYTE);

  run_engine (&c, &in, &out, layouts, input, output);

  g_autoptr (Picture) source = read_picture (&in, &layouts[0], input);
  g_autoptr (Picture) actual = read_picture (&out, &layouts[1], output);
  c.reference.in = source;
  c.reference.bayer = is_bayer (c.in_format) ? c.in_format : NULL;
  c.reference.out = &out.video;
  const Difference d = reference_compare (&c.reference, actual, 1);

  g_autofree gchar *name = g_strdup_printf ("%s %dx%d to %s %dx%d", c.in_format, c.in_width,
      c.in_height, c.out_format, c.out_width, c.out_height);
  fail_unless (d.largest <= (c.tolerance > 0 ? c.tolerance : REFERENCE_TOLERANCE),
      "%s is off by %g in component %d at (%d, %d)", name, d.largest, d.c, d.x, d.y);
  fail_unless (!c.exact || pictures_are_equal (source, actual), "%s lost something", name);
  fail_unless (guards_are_intact (&layouts[1], output), "%s wrote outside the frame", name);
  return d;
}

void
check_field (Case c, gboolean is_adaptive, gboolean is_bottom)
{
  const GstGpuFrameInfo info = frame_info (c.in_format, c.in_width, c.in_height, NULL);
  const GstGpuLayout in = guarded (info.layout, c.skew), out = guarded (info.layout, 0);
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstGpuElementQueue *element_queue =
      gst_gpu_element_queue_new (suite_context (), NULL, stats, NULL);
  g_autoptr (GstBuffer) guards = flat_buffer_new (out.size, GUARD_BYTE);
  g_auto (GstGpuFrame) output = device_frame (element_queue, &out, guards);
  GstGpuFrame inputs[GPU_N_FIELDS];
  Picture *sources[GPU_N_FIELDS];
  GstGpuFieldWindow window = { .is_bottom = is_bottom };
  FieldReference reference = { .is_bottom = is_bottom };

  for (int f = 0; f < GPU_N_FIELDS; f++) {
    g_autoptr (GstBuffer) noise = noise_buffer_new (in.size, f);

    inputs[f] = device_frame (element_queue, &in, noise);
    sources[f] = read_picture (&info, &in, noise);
    if (is_adaptive || f == GPU_FIELD_PRESENT) {
      window.frames[f] = &inputs[f];
      reference.frames[f] = sources[f];
    }
  }

  const gchar *kernel = gst_gpu_deinterlace_run (element_queue, &window, &output, NULL);
  fail_unless (kernel);
  fail_unless_equals_string (kernel + strlen ("gst_gpu_"), c.kernels);
  g_autoptr (GstGpuFence) done = gst_gpu_element_queue_commit (element_queue, &output, NULL);
  g_autoptr (GstBuffer) result = gst_buffer_new_allocate (NULL, out.size, NULL);
  GstMapInfo map;

  fail_unless (done && gst_buffer_map (output.buffer, &map, GST_MAP_READ));
  gst_buffer_fill (result, 0, map.data, map.size);
  gst_buffer_unmap (output.buffer, &map);

  g_autoptr (Picture) actual = read_picture (&info, &out, result);
  const Difference d = reference_compare_field (&reference, actual);
  fail_unless (d.largest <= REFERENCE_TOLERANCE, "%s is off by %g in component %d at (%d, %d)",
      c.kernels, d.largest, d.c, d.x, d.y);
  fail_unless (guards_are_intact (&out, result), "%s wrote outside the frame", c.kernels);

  for (int f = 0; f < GPU_N_FIELDS; f++) {
    gst_gpu_frame_clear (&inputs[f]);
    picture_free (sources[f]);
  }
  gst_gpu_element_queue_free (element_queue);
  gst_gpu_stats_unref (stats);
}

const GstGpuFormat *
known (const GstGpuFormat *format)
{
  while (format->name && gst_video_format_from_string (format->name) == GST_VIDEO_FORMAT_UNKNOWN)
    format++;
  return format;
}
