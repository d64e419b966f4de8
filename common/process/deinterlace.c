/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/deinterlace.h"

#include "memory/context.h"
#include "process/formats/format.h"

extern const GstGpuKernelCode gst_gpu_deinterlace_kernels[];

static void
add_sample (GpuDeinterlaceArgs *args, int shift, int depth)
{
  for (int k = 0; k < args->n_samples; k++) {
    if (args->shifts[k] == (u32) shift)
      return;
  }
  args->shifts[args->n_samples] = shift;
  args->masks[args->n_samples++] = (1u << depth) - 1;
}

/* Every four bytes of a format hold their samples alike, in all its planes. */
static void
describe_word (GpuDeinterlaceArgs *args, const GstGpuFormat *format)
{
  args->byte_order = format->components[0].big_endian ? 0x2301 : 0x3210;
  for (int c = 0; c < GPU_MAX_COMPONENTS && format->components[c].depth > 0; c++) {
    const GpuComponent *component = &format->components[c];
    const int pitch = format->is_v210 ? component->depth : 8 * component->size;

    for (int shift = component->shift; shift + component->depth <= 32; shift += pitch)
      add_sample (args, shift, component->depth);
  }
}

/* A neighbour with a crop of its own can be smaller than the present frame. */
static gboolean
covers (const GstGpuLayout *in, const GstGpuLayout *out)
{
  return in->width >= out->width && (in->frame_height > 0 ? 2 : 1) * in->height >= out->height;
}

/* Puts the field from the other side in the place of each missing one. Returns FALSE, and leaves
 * only the present field, unless two different fields have the same rows. */
static gboolean
complete_window (const GstGpuFrame **frames, const GstGpuLayout *out)
{
  for (int f = 0; f < GPU_N_FIELDS; f++) {
    if (frames[f] && !covers (&frames[f]->layout, out))
      frames[f] = NULL;
  }

  const int n_adjacent = !!frames[GPU_FIELD_PREVIOUS] + !!frames[GPU_FIELD_NEXT];
  const gboolean shows_motion = n_adjacent == 2 ||
      (n_adjacent == 1 && (frames[GPU_FIELD_EARLIEST] || frames[GPU_FIELD_LATEST]));

  for (int f = 0; f < GPU_N_FIELDS; f++) {
    const GstGpuFrame *opposite = frames[GPU_N_FIELDS - 1 - f];

    if (!shows_motion)
      frames[f] = f == GPU_FIELD_PRESENT ? frames[f] : NULL;
    else if (!frames[f])
      frames[f] = opposite ? opposite : frames[GPU_FIELD_PRESENT];
  }
  return shows_motion;
}

/* Makes @queue wait for the last write of each block of the @frames, which may be NULL or repeat.
 */
static gboolean
wait_for_frames (GstGpuQueue *queue, const GstGpuFrame **frames, int n_frames, GError **error)
{
  const GstGpuBlock *last = NULL;
  guint8 *address;

  for (int f = 0; f < n_frames; f++) {
    for (guint p = 0; frames[f] && p < frames[f]->layout.n_planes; p++) {
      const GstGpuBlock *block = gst_gpu_frame_locate (frames[f], p, &address);

      if (block != last && !gst_gpu_queue_wait (queue, block->written, error))
        return FALSE;
      last = block;
    }
  }
  return TRUE;
}

static GpuPlane
locate_field (const GstGpuFrame *frame, guint p, gboolean is_bottom)
{
  const GstGpuPlane *plane = &frame->layout.planes[p];
  const gboolean has_both = frame->layout.frame_height == 0 && plane->rows > 1;
  guint8 *top;

  gst_gpu_frame_locate (frame, p, &top);
  return (GpuPlane){
    .data = has_both && is_bottom ? top + plane->stride : top,
    .stride = (int) ((has_both ? 2 : 1) * plane->stride),
    .row_size = (int) plane->row_size,
  };
}

static GpuDeinterlaceJob
make_job (const GstGpuFieldWindow *window, const GstGpuFrame *output, guint p)
{
  const int n_rows = (int) output->layout.planes[p].rows;

  /* A plane's only row serves both fields. */
  const gboolean is_bottom = window->is_bottom && n_rows > 1;
  const int n_kept = (n_rows + !is_bottom) / 2;
  GpuDeinterlaceJob job = {
    .kept = locate_field (output, p, is_bottom),
    .missing = locate_field (output, p, !is_bottom),
    .n_kept = n_kept,
    .n_missing = n_rows - n_kept,
    .is_bottom = is_bottom,
    .rows = (n_kept + is_bottom - 1) / GPU_DEINTERLACE_BLOCK_ROWS + 1,
  };

  for (int f = 0; f < GPU_N_FIELDS; f++) {
    if (window->frames[f])
      job.in[f] = locate_field (window->frames[f], p, is_bottom != f % 2);
  }
  return job;
}

const gchar *
gst_gpu_deinterlace_run (const GstGpuElementQueue *element_queue, const GstGpuFieldWindow *window,
    const GstGpuFrame *output, GError **error)
{
  const GstGpuFormat *format = gst_gpu_format_find (output->layout.format->name);
  GstGpuFieldWindow complete = *window;
  const gboolean is_adaptive = complete_window (complete.frames, &output->layout);
  const gboolean is_bytes = format->components[0].size == 1;
  const GstGpuKernelCode *code = &gst_gpu_deinterlace_kernels[2 * is_adaptive + is_bytes];
  GpuDeinterlaceArgs args = { 0 };
  GstGpuLaunch launch = {
    .kernel =
        gst_gpu_device_load (gst_gpu_context_get_device (element_queue->context), code, error),
    .name = code->name,
    .block = { GPU_THREADS, 1 },
    .args = &args,
    .args_size = sizeof args,
  };

  if (!launch.kernel ||
      !wait_for_frames (element_queue->queue, complete.frames, GPU_N_FIELDS, error) ||
      !wait_for_frames (element_queue->queue, &output, 1, error))
    return NULL;

  describe_word (&args, format);
  for (guint p = 0; p < output->layout.n_planes; p++) {
    const guint row_size = output->layout.planes[p].row_size;
    const guint columns = (row_size - 1) / GPU_DEINTERLACE_BLOCK_BYTES + 1;

    args.jobs[p] = make_job (&complete, output, p);
    launch.grid[0] = MAX (launch.grid[0], columns);
    launch.grid[1] += args.jobs[p].rows;
  }
  return gst_gpu_queue_launch (element_queue->queue, &launch, error) ? launch.name : NULL;
}
