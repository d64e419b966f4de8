/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One run of the picture engine against the reference: random data, any stride, and guard bytes
 * around every plane. */
#pragma once

#include "memory/element-queue.h"
#include "process/formats/format.h"
#include "process/graph/plan.h"
#include "support/rig.h"

typedef struct {
  const gchar *in_format; /* Bayer too */
  int in_width, in_height;
  const gchar *out_format;
  int out_width, out_height;
  const gchar *in_fields, *out_fields; /* more caps */
  int skew;                            /* added to the input's offsets and strides */
  Reference reference;                 /* but for its pictures */
  gboolean exact;
  double tolerance;           /* REFERENCE_TOLERANCE if 0 */
  const gchar *kernels;       /* the names of those that must run, between spaces; or NULL */
  const gchar *among_kernels; /* the name of one that must run; or NULL */

  /* For users' kernels, which the reference can only imitate. */
  const gchar *device;            /* that under test if NULL */
  const GstGpuSettings *settings; /* for the engine, in place of the reference's stages */
  gboolean ignores_from;          /* the engine gets the whole input */
  int n_more_runs;
} Case;

Difference check (Case c);

/* The same for the deinterlacer. It uses only the case's input, skew and kernels. */
void check_field (Case c, gboolean is_adaptive, gboolean is_bottom);

/* The parts of such a run. */

#define GUARD_BYTE 0xa5

GstGpuFrameInfo frame_info (const gchar *format, int width, int height, const gchar *fields);

/* With room around every row, and with @skew added to its offsets and strides. */
GstGpuLayout guarded (GstGpuLayout layout, int skew);

/* The same bytes on the device. */
GstGpuFrame device_frame (
    const GstGpuElementQueue *element_queue, const GstGpuLayout *layout, GstBuffer *contents);

Picture *read_picture (const GstGpuFrameInfo *info, const GstGpuLayout *layout, GstBuffer *buffer);

/* This overwrites the picture. */
gboolean guards_are_intact (const GstGpuLayout *layout, GstBuffer *buffer);

void check_kernels (const Case *c, const GstGpuPlan *plan);

/* The first row of the table from @format on that this GStreamer knows. */
const GstGpuFormat *known (const GstGpuFormat *format);

#define FOR_EACH_FORMAT(f) \
  for (const GstGpuFormat *(f) = known (gst_gpu_formats ()); (f)->name; (f) = known ((f) + 1))

extern const gchar *const common_formats[];

#define FOR_EACH_COMMON(f) for (const gchar *const *(f) = common_formats; *(f); (f)++)

#define INTERLACED ",interlace-mode=interleaved"
