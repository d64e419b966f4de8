/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench/footage.h"

#include <math.h>

#include "bench/combined.h"

#define N_SPOTS 8
/* A sample of that workload takes the reference a thousand times as long. */
#define COMBINED_STEP 4999

typedef struct {
  int c, x, y;
  double code;
} Spot;

struct _Footage {
  const Workload *workload;
  guint8 *frames[N_VARIANTS];
  GstGpuSettings brighter;

  GMutex lock;
  GstVideoInfo out;
  Picture *pictures[N_VARIANTS];
  Spot spots[N_VARIANTS][N_SPOTS];
};

Footage *
footage_new (const Workload *workload)
{
  const gsize size = workload_get_input (workload).size;
  Footage *footage = g_new0 (Footage, 1);

  footage->workload = workload;
  footage->brighter = *STAGES (.brightness = workload->brightness);
  for (guint v = 0; v < N_VARIANTS; v++) {
    footage->frames[v] = g_malloc (size);
    fill_with_noise (footage->frames[v], size, v);
  }
  return footage;
}

void
footage_free (Footage *footage)
{
  for (guint v = 0; v < N_VARIANTS; v++) {
    g_clear_pointer (&footage->pictures[v], picture_free);
    g_free (footage->frames[v]);
  }
  g_free (footage);
}

const guint8 *
footage_get_frame (const Footage *footage, guint variant)
{
  return footage->frames[variant];
}

static Reference
get_reference (const Footage *footage, guint variant)
{
  const Workload *w = footage->workload;
  Reference reference = w->combined ? combined_get_reference () : (Reference){ NULL };

  reference.stages = w->brightness ? &footage->brighter : reference.stages;
  reference.in = footage->pictures[variant];
  reference.out = &footage->out;

  if (w->cropped)
    reference.from = (GstVideoRectangle){ (w->in_width - w->out_width) / 2,
      (w->in_height - w->out_height) / 2, w->out_width, w->out_height };
  return reference;
}

void
footage_expect (Footage *footage, const GstVideoInfo *info)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&footage->lock);
  const GstVideoInfo in = workload_get_input (footage->workload);

  if (footage->pictures[0])
    return;

  footage->out = *info;
  for (guint v = 0; v < N_VARIANTS; v++) {
    g_autoptr (GstBuffer) buffer =
        gst_buffer_new_wrapped_full (0, footage->frames[v], in.size, 0, in.size, NULL, NULL);

    footage->pictures[v] = picture_new (&in, buffer);
    const Reference reference = get_reference (footage, v);
    /* Along the diagonal, from the first sample to the last. */
    for (int i = 0; i < N_SPOTS; i++) {
      Spot *spot = &footage->spots[v][i];

      spot->c = i % (int) info->finfo->n_components;
      spot->x = (GST_VIDEO_INFO_COMP_WIDTH (info, spot->c) - 1) * i / (N_SPOTS - 1);
      spot->y = (GST_VIDEO_INFO_COMP_HEIGHT (info, spot->c) - 1) * i / (N_SPOTS - 1);
      spot->code = reference_at (&reference, spot->c, spot->x, spot->y);
    }
  }
}

gboolean
footage_spot_check (const Footage *footage, guint variant, const GstVideoFrame *frame)
{
  gboolean right = TRUE;

  for (const Spot *spot = footage->spots[variant]; spot < footage->spots[variant] + N_SPOTS;
       spot++) {
    const guint8 *data = GST_VIDEO_FRAME_COMP_DATA (frame, spot->c);
    const guint8 code = data[spot->y * GST_VIDEO_FRAME_COMP_STRIDE (frame, spot->c) +
        spot->x * GST_VIDEO_FRAME_COMP_PSTRIDE (frame, spot->c)];

    right &= fabs (code - spot->code) <= REFERENCE_TOLERANCE;
  }
  return right;
}

gboolean
footage_check (const Footage *footage, guint variant, GstBuffer *buffer, gsize step)
{
  const Reference reference = get_reference (footage, variant);
  g_autoptr (Picture) actual = picture_new (&footage->out, buffer);

  return reference_compare (&reference, actual, footage->workload->combined ? COMBINED_STEP : step)
             .largest <= REFERENCE_TOLERANCE;
}
