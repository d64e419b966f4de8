/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The reference here follows docs/compose.md, one sample at a time and in double precision. */
#include "support/scene-trial.h"

#include <math.h>

#include "process/engine.h"
#include "support/layer.h"

#define MOST_TILES 20

/* Gives the codes and the alpha that lie on a pixel afterwards, from those before. Returns whether
 * anything was drawn there. */
typedef gboolean (*Painter) (gconstpointer data, int x, int y, double *pixel);

/* Replaces @checksum with that of all bytes of the result. */
static Picture *
run_scene (const Canvas *canvas, GstGpuScene scene, GstBuffer **contents,
    const GstGpuLayout *layouts, GstBuffer *before, gchar **checksum)
{
  const GstGpuFrameInfo out =
      frame_info (canvas->format, canvas->width, canvas->height, canvas->fields);
  const GstGpuLayout layout = guarded (out.layout, canvas->skew);
  GstGpuStats *stats = gst_gpu_stats_new ();
  GstGpuElementQueue *queue = gst_gpu_element_queue_new (suite_context (), NULL, stats, NULL);
  GstGpuEngine *engine = gst_gpu_engine_new (queue, &out);
  g_auto (GstGpuFrame) dst = device_frame (queue, &layout, before);
  g_autoptr (GstBuffer) after = gst_buffer_new_allocate (NULL, layout.size, NULL);
  GstGpuInput inputs[MOST_TILES];
  GstGpuFrame frames[MOST_TILES];
  GstMapInfo map;

  for (guint i = 0; i < scene.n_inputs; i++) {
    frames[i] = device_frame (queue, &layouts[i], contents[i]);
    inputs[i] = scene.inputs[i];
    inputs[i].frame = &frames[i];
  }
  scene.inputs = inputs;
  fail_unless (gst_gpu_engine_run (engine, &scene, &dst, NULL));
  g_autoptr (GstGpuFence) done = gst_gpu_element_queue_commit (queue, &dst, NULL);
  fail_unless (done && gst_buffer_map (dst.buffer, &map, GST_MAP_READ));
  gst_buffer_fill (after, 0, map.data, map.size);
  g_free (*checksum);
  *checksum = g_compute_checksum_for_data (G_CHECKSUM_MD5, map.data, map.size);
  gst_buffer_unmap (dst.buffer, &map);
  check_kernels (&(Case){ .kernels = canvas->kernels, .among_kernels = canvas->among_kernels },
      gst_gpu_engine_get_plan (engine));

  Picture *picture = read_picture (&out, &layout, after);
  fail_unless (guards_are_intact (&layout, after), "%s: wrote outside the frame", canvas->format);
  for (guint i = 0; i < scene.n_inputs; i++)
    gst_gpu_frame_clear (&frames[i]);
  gst_gpu_engine_free (engine);
  gst_gpu_element_queue_free (queue);
  gst_gpu_stats_unref (stats);
  return picture;
}

/* A frame of noise between guard bytes. */
static GstBuffer *
noise_frame_new (const GstGpuLayout *layout, guint32 seed)
{
  GstBuffer *buffer = flat_buffer_new (layout->size, GUARD_BYTE);

  for (const GstGpuPlane *plane = layout->planes; plane < layout->planes + layout->n_planes;
       plane++) {
    g_autofree guint8 *row = g_malloc (plane->row_size);

    for (guint y = 0; y < plane->rows; y++) {
      fill_with_noise (row, plane->row_size, seed + plane->offset + y);
      gst_buffer_fill (buffer, plane->offset + y * plane->stride, row, plane->row_size);
    }
  }
  return buffer;
}

static gboolean
holds (GstVideoRectangle r, int x, int y)
{
  return x >= r.x && x - (gint64) r.x < r.w && y >= r.y && y - (gint64) r.y < r.h;
}

/* The row of component @c that belongs to a row of pixels. */
static int
get_row (const GstVideoInfo *info, int c, int y)
{
  if (info->finfo->h_sub[c] == 0)
    return y;
  return GST_VIDEO_INFO_IS_INTERLACED (info) ? y / 4 * 2 + y % 2 : y / 2;
}

static void
read_pixel (const Picture *p, int x, int y, double *pixel)
{
  pixel[0] = pixel[1] = pixel[2] = 0;
  pixel[3] = 1;
  for (int c = 0; c < p->n_components; c++)
    pixel[c] = picture_at (p, c, x >> p->info.finfo->w_sub[c], get_row (&p->info, c, y)) /
        (c == 3 ? (1 << p->depth[c]) - 1.0 : 1);
}

static void
blend (const GstVideoInfo *out, double *under, const double *paint, GpuOperator op)
{
  const double alpha = paint[3], both = alpha + under[3] * (1 - alpha);

  for (int c = 0; c < 3; c++) {
    if (op == GPU_OPERATOR_SOURCE)
      under[c] = paint[c];
    else if (alpha > 0)
      under[c] = (paint[c] * alpha + under[c] * under[3] * (1 - alpha)) / both;
  }
  if (GST_GPU_HAS_ALPHA (out))
    under[3] = op == GPU_OPERATOR_SOURCE ? alpha
        : op == GPU_OPERATOR_ADD         ? MIN (alpha + under[3], 1)
                                         : both;
}

/* Each sample is the mean of its pixels, by their alpha. One that nothing is drawn on may be off
 * by at most @slack. */
static void
compare (
    const Picture *before, const Picture *after, Painter paint, gconstpointer data, double slack)
{
  const GstVideoInfo *info = &after->info;

  for (int c = 0; c < after->n_components; c++) {
    const gsize count = (gsize) after->width[c] * after->height[c];
    g_autofree double *sums = g_new0 (double, count), *weights = g_new0 (double, count);
    g_autofree gboolean *drawn = g_new0 (gboolean, count);
    const double most = (1 << after->depth[c]) - 1;

    for (int i = 0; i < info->width * info->height; i++) {
      const int x = i % info->width, y = i / info->width;
      const int at = get_row (info, c, y) * after->width[c] + (x >> info->finfo->w_sub[c]);
      double pixel[4];

      read_pixel (before, x, y, pixel);
      drawn[at] |= paint (data, x, y, pixel);
      weights[at] += MAX (pixel[3], 1e-9);
      sums[at] += MAX (pixel[3], 1e-9) * pixel[c] * (c == 3 ? most : 1);
    }

    for (gsize i = 0; i < count; i++) {
      const double error = fabs (after->codes[c][i] - CLAMP (sums[i] / weights[i], 0, most));

      /* A layer has 16 bits, so it is rounded twice on its way into as many. */
      fail_unless (weights[i] == 0 ||
              error <= slack +
                      (!drawn[i]            ? 1e-6
                              : most > 4095 ? 1.5
                                            : REFERENCE_TOLERANCE + most / 20000),
          "%s is off by %g in component %d at (%d, %d)", info->finfo->name, error, c,
          (int) i % after->width[c], (int) i / after->width[c]);
    }
  }
}

static void
encode (const GstVideoInfo *out, double *rgba)
{
  from_rgb (out, rgba);
  for (int c = 0; c < MIN (3, (int) out->finfo->n_components); c++) {
    double offset, scale;

    quantisation (out, c, &offset, &scale);
    rgba[c] = offset + scale * rgba[c];
  }
}

typedef struct {
  const GstVideoInfo *out;
  GstGpuBackground background;
  const Tile *tile;
  const Picture *source;
  gboolean is_opaque;
} Step;

static gboolean
paint_background (gconstpointer data, int x, int y, double *pixel)
{
  const Step *step = data;

  for (int c = 0; c < 3; c++)
    pixel[c] = step->background == GST_GPU_BACKGROUND_WHITE;
  encode (step->out, pixel);
  for (int c = 0; c < 3 && step->background == GST_GPU_BACKGROUND_CHECKER; c++)
    pixel[c] = ldexp (c > 0 && GST_VIDEO_INFO_IS_YUV (step->out) ? 128
            : (x / 8 + y / 8) % 2                                ? 160
                                                                 : 80,
        (int) step->out->finfo->depth[c] - 8);
  pixel[3] = step->background != GST_GPU_BACKGROUND_TRANSPARENT || !GST_GPU_HAS_ALPHA (step->out);
  return TRUE;
}

/* Whether the tile has a pixel in the block of 1 << @sub that holds @at. */
static gboolean
touches (int at, guint sub, int start, int length)
{
  return at >> sub >= start >> sub && at >> sub <= (start + length - 1) >> sub;
}

/* A picture with alpha has chroma for each pixel, as has a progressive one on interlaced 4:2:0. */
static gboolean
has_full_chroma (const GstVideoInfo *tile, const GstVideoInfo *out)
{
  return GST_GPU_HAS_ALPHA (tile) ||
      (GST_VIDEO_INFO_IS_INTERLACED (out) && !GST_VIDEO_INFO_IS_INTERLACED (tile) &&
          out->finfo->h_sub[1] > 0);
}

static gboolean
paint_tile (gconstpointer data, int x, int y, double *pixel)
{
  const Step *step = data;
  const GstVideoRectangle region = step->tile->region;
  const GstVideoFormatInfo *format = step->out->finfo;
  const gboolean has_alpha = GST_GPU_HAS_ALPHA (&step->source->info),
                 is_inside = holds (region, x, y);
  GstVideoInfo model = *step->out;
  const Reference reference = {
    .in = step->source,
    .out = &model,
    .to = region,
    .interlaced = GST_VIDEO_INFO_IS_INTERLACED (&step->source->info),
    .stages = STAGES (.premultiply = has_alpha),
  };
  double paint[4] = { 0, 0, 0, step->tile->alpha };

  if (!is_inside &&
      !(step->is_opaque && touches (x, format->w_sub[1], region.x, region.w) &&
          touches (y, format->h_sub[1], region.y, region.h)))
    return FALSE;

  if (has_full_chroma (&step->source->info, step->out)) {
    model.finfo = gst_video_format_get_info (
        GST_VIDEO_INFO_IS_RGB (&model) ? GST_VIDEO_FORMAT_ARGB64 : GST_VIDEO_FORMAT_AYUV64);
    paint[3] *= reference_at (&reference, 3, x, y) / G_MAXUINT16;
  }
  for (int c = !is_inside; c < MIN (3, (int) format->n_components); c++) {
    double offsets[2], scales[2];

    quantisation (&model, c, &offsets[0], &scales[0]);
    quantisation (step->out, c, &offsets[1], &scales[1]);
    paint[c] = offsets[1] +
        scales[1] / scales[0] *
            (reference_at (&reference, c, x >> model.finfo->w_sub[c], get_row (&model, c, y)) -
                offsets[0]);
  }
  if (is_inside)
    blend (step->out, pixel, paint, step->tile->op);
  else
    memcpy (pixel + 1, paint + 1, 2 * sizeof *paint);
  return TRUE;
}

void
check_tiles (Canvas canvas, GstGpuBackground background, const Tile *tiles, guint n_tiles)
{
  const GstGpuFrameInfo out =
      frame_info (canvas.format, canvas.width, canvas.height, canvas.fields);
  const GstGpuLayout layout = guarded (out.layout, canvas.skew);
  g_autoptr (GstBuffer) blank = noise_frame_new (&layout, 0);
  g_autoptr (Picture) before = read_picture (&out, &layout, blank);
  GstGpuSettings settings = gst_gpu_settings_default;
  GstGpuFrameInfo infos[MOST_TILES];
  GstGpuLayout layouts[MOST_TILES];
  GstGpuInput inputs[MOST_TILES];
  GstBuffer *contents[MOST_TILES];
  Step step = { .out = &out.video, .background = background, .is_opaque = TRUE };
  GstGpuScene scene = { .inputs = inputs, .background = background };
  g_autofree gchar *checksum = NULL;
  double slack = 0;

  settings.add_borders = FALSE;
  settings.premultiply = TRUE;
  for (guint n = 0; n <= n_tiles; n++) {
    g_autoptr (Picture) source = NULL;
    Canvas partial = canvas;

    if (n > 0) {
      const Tile *tile = step.tile = &tiles[n - 1];

      infos[n - 1] = frame_info (tile->format, tile->width, tile->height, tile->fields);
      layouts[n - 1] = guarded (infos[n - 1].layout, 0);
      contents[n - 1] = noise_buffer_new (layouts[n - 1].size, n);
      inputs[n - 1] = (GstGpuInput){
        .info = &infos[n - 1],
        .settings = &settings,
        .region = tile->region,
        .blend = { .op = tile->op, .transparency = (float) (1 - tile->alpha) },
      };
      step.source = source = read_picture (&infos[n - 1], &layouts[n - 1], contents[n - 1]);
      step.is_opaque = !has_full_chroma (&source->info, &out.video) &&
          (tile->alpha == 1 ||
              (tile->op == GPU_OPERATOR_SOURCE && !GST_GPU_HAS_ALPHA (&out.video)));
    }
    if (n < n_tiles)
      partial.kernels = partial.among_kernels = NULL;

    scene.n_inputs = n;
    Picture *after = run_scene (&partial, scene, contents, layouts, blank, &checksum);
    compare (before, after, n > 0 ? paint_tile : paint_background, &step, slack);

    /* Tiles that blend in one launch are rounded once, but the result before was rounded too. */
    slack = step.is_opaque ? slack : 1;
    picture_free (before);
    before = after;
  }

  /* Not even the bits that a format leaves unused may depend on what the memory held. */
  g_autoptr (GstBuffer) other = noise_frame_new (&layout, 1);
  g_autofree gchar *again = NULL;
  picture_free (run_scene (&canvas, scene, contents, layouts, other, &again));
  fail_unless (g_str_equal (checksum, again), "%s: some bits were not written", canvas.format);
  for (guint i = 0; i < n_tiles; i++)
    gst_buffer_unref (contents[i]);
}

typedef struct {
  const Picture *before;
  const GstGpuPrimitive *primitives;
  guint count;
} Drawing;

/* What a primitive that hides covers: whole chroma samples, within the frame. */
static GstVideoRectangle
widen (const GstVideoInfo *info, GstVideoRectangle r)
{
  const int across = 1 << info->finfo->w_sub[1];
  const int down = 1 << info->finfo->h_sub[1] * (1 + GST_VIDEO_INFO_IS_INTERLACED (info));
  const int x = MAX (r.x, 0) / across * across, y = MAX (r.y, 0) / down * down;

  return (GstVideoRectangle){ x, y, MIN (GST_ROUND_UP_N (r.x + r.w, across), info->width) - x,
    MIN (GST_ROUND_UP_N (r.y + r.h, down), info->height) - y };
}

static int
count_cells (GpuPaint paint, int length, GstVideoRectangle r)
{
  const double share = (paint == GPU_PAINT_BLUR ? 4.0 : 6.0) * length / MAX (r.w, r.h);

  return MAX (MIN ((int) round (share), length / 12), 1);
}

/* The weight of the cell that holds @from, at pixel @to. */
static double
weigh_cell (GpuPaint paint, int from, int to, int count, int length)
{
  const int cell = from * count / length;
  int size = 0;

  for (int i = 0; i < length; i++)
    size += i * count / length == cell;
  if (paint == GPU_PAINT_MOSAIC)
    return (double) (cell == to * count / length) / size;
  return MAX (1 - fabs (CLAMP ((to + 0.5) * count / length - 0.5, 0, count - 1) - cell), 0) / size;
}

static void
paint_mosaic (
    const Picture *before, GpuPaint kind, GstVideoRectangle r, int x, int y, double *paint)
{
  g_autofree double *across = g_new (double, r.w);

  memset (paint, 0, 4 * sizeof *paint);
  for (int i = 0; i < r.w; i++)
    across[i] = weigh_cell (kind, i, x - r.x, count_cells (kind, r.w, r), r.w);
  for (int j = 0; j < r.h; j++) {
    const double down = weigh_cell (kind, j, y - r.y, count_cells (kind, r.h, r), r.h);

    for (int i = 0; i < r.w && down > 0; i++) {
      double pixel[4];

      read_pixel (before, r.x + i, r.y + j, pixel);
      for (int c = 0; c < 4; c++)
        paint[c] += across[i] * down * pixel[c];
    }
  }
}

static gboolean
paint_primitives (gconstpointer data, int x, int y, double *pixel)
{
  const Drawing *drawing = data;
  const GstVideoInfo *out = &drawing->before->info;
  gboolean is_drawn = FALSE;

  for (const GstGpuPrimitive *p = drawing->primitives; p < drawing->primitives + drawing->count;
       p++) {
    const GstVideoRectangle r = p->hides ? widen (out, p->rectangle) : p->rectangle;
    const int line = p->line_width;

    if (!holds (r, x, y) ||
        (line > 0 &&
            holds ((GstVideoRectangle){ r.x + line, r.y + line, r.w - 2 * line, r.h - 2 * line }, x,
                y)))
      continue;

    const guint32 word = p->bitmap
        ? ((const guint32 *) g_bytes_get_data (p->bitmap, NULL))[(y - r.y) * r.w + x - r.x]
        : p->colour | 0xff000000;
    double paint[4] = { [3] = (word >> 24) / 255.0 * (p->colour >> 24) / 255 };

    for (int c = 0; c < 3; c++)
      paint[c] = (double) (word >> (16 - 8 * c) & 0xff) / MAX (word >> 24, 1);
    encode (out, paint);
    if (p->paint >= GPU_PAINT_MOSAIC)
      paint_mosaic (drawing->before, p->paint, r, x, y, paint);
    blend (out, pixel, paint, p->hides ? GPU_OPERATOR_SOURCE : GPU_OPERATOR_OVER);
    is_drawn = TRUE;
  }
  return is_drawn;
}

void
check_primitives (Canvas canvas, const GstGpuPrimitive *primitives, guint n_primitives)
{
  const GstGpuFrameInfo out =
      frame_info (canvas.format, canvas.width, canvas.height, canvas.fields);
  const GstGpuLayout layout = guarded (out.layout, canvas.skew);
  g_autoptr (GstBuffer) noise = noise_frame_new (&layout, 0);
  g_autofree gchar *checksum = NULL;
  g_autoptr (Picture) before = read_picture (&out, &layout, noise);
  g_autoptr (Picture) after =
      run_scene (&canvas, (GstGpuScene){ .primitives = primitives, .n_primitives = n_primitives },
          NULL, NULL, noise, &checksum);

  compare (before, after, paint_primitives, &(Drawing){ before, primitives, n_primitives }, 0);
}
