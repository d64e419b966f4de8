/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/records.h"

#include "process/taps.h"

#define SECTOR_PIXELS 8
#define N_GROUPS (GPU_SCALE_HEIGHT / GPU_SCALE_GROUP)

int
gst_gpu_records_choose_run (const GArray *tables, const GpuAxis *axis, int width, int longest)
{
  int run = 0;

  for (int step = 1 << (g_bit_storage (longest) - 1); step >= SECTOR_PIXELS; step /= 2) {
    if (run + step <= longest && gst_gpu_taps_get_span (tables, axis, run + step) <= width)
      run += step;
  }
  return run;
}

int
gst_gpu_records_count_taps (const GArray *tables, const GpuAxis *axis, int batch)
{
  return (gst_gpu_taps_get_span (tables, axis, GPU_SCALE_GROUP) + batch - 1) / batch * batch;
}

GpuRecords
gst_gpu_records_for_columns (const GpuAxis *axis, int run)
{
  return (GpuRecords){ .size = run * (1 + axis->taps) / 4 };
}

GpuRecords
gst_gpu_records_for_rows (int group_taps)
{
  return (GpuRecords){ .size = 1 + N_GROUPS * group_taps };
}

static int
first_of (const GArray *tables, const GpuAxis *axis, int i)
{
  return g_array_index (tables, int, axis->first + CLAMP (i, 0, axis->count - 1));
}

static float
weight_of (const GArray *tables, const GpuAxis *axis, int i, int tap)
{
  return g_array_index (
      tables, float, axis->weights + tap * axis->count + CLAMP (i, 0, axis->count - 1));
}

/* Makes room for the records, as zeros. */
static void
append (GpuRecords *records, GArray *tables, int count)
{
  records->start = (int) GST_ROUND_UP_4 (tables->len) / 4;
  g_array_set_size (tables, 4 * (records->start + count * records->size));
}

void
gst_gpu_records_append_columns (
    GpuRecords *records, GArray *tables, const GpuAxis *axis, int run, int start, int length)
{
  append (records, tables, (length - 1) / run + 1);
  for (int x = 0; x < length; x++) {
    const int at = 4 * (records->start + x / run * records->size) + x % run;

    g_array_index (tables, int, at) = first_of (tables, axis, x - start);
    for (int t = 0; t < axis->taps; t++)
      g_array_index (tables, float, at + (1 + t) * run) = weight_of (tables, axis, x - start, t);
  }
}

void
gst_gpu_records_append_rows (
    GpuRecords *records, GArray *tables, const GpuAxis *axis, float boost, int start, int length)
{
  const int group_taps = (records->size - 1) / N_GROUPS;

  append (records, tables, (length - 1) / GPU_SCALE_HEIGHT + 1);
  for (int y = 0; y < length; y++) {
    const int record = records->start + y / GPU_SCALE_HEIGHT * records->size;
    const int group = y % GPU_SCALE_HEIGHT / GPU_SCALE_GROUP, r = y % GPU_SCALE_GROUP;
    const int first = first_of (tables, axis, y - r - start);
    const int tap = record + 1 + group * group_taps + first_of (tables, axis, y - start) - first;

    g_array_index (tables, int, 4 * record + group) = first;
    for (int t = 0; t < axis->taps; t++)
      g_array_index (tables, float, 4 * (tap + t) + r) =
          boost * weight_of (tables, axis, y - start, t);
  }
}
