/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Plans a scene from the bottom up. An opaque input is made straight in the output, like any single
 * picture. Any other is made in scratch memory, and then blended. What is hidden is left out. */
#include "process/graph/builder.h"

/* This many blended inputs wait in scratch memory for one launch. */
#define MOST_WAITING 3

static gboolean
boxes_meet (GpuBox a, GpuBox b)
{
  return MAX (a.left, b.left) < MIN (a.right, b.right) &&
      MAX (a.top, b.top) < MIN (a.bottom, b.bottom);
}

static gboolean
meets_any (GpuBox box, const GArray *boxes)
{
  for (guint i = 0; i < boxes->len; i++) {
    if (boxes_meet (box, g_array_index (boxes, GpuBox, i)))
      return TRUE;
  }
  return FALSE;
}

static GstVideoRectangle
to_rectangle (GpuBox box)
{
  return (GstVideoRectangle){ box.left, box.top, box.right - box.left, box.bottom - box.top };
}

/* Replaces each of the @boxes with its parts above, below and beside @cut. */
static void
subtract (GArray *boxes, GpuBox cut)
{
  for (guint i = boxes->len; i-- > 0;) {
    const GpuBox box = g_array_index (boxes, GpuBox, i);
    const short top = MAX (box.top, cut.top), bottom = MIN (box.bottom, cut.bottom);
    const GpuBox parts[] = {
      { box.left, box.top, box.right, top },
      { box.left, bottom, box.right, box.bottom },
      { box.left, top, cut.left, bottom },
      { cut.right, top, box.right, bottom },
    };

    if (!boxes_meet (box, cut))
      continue;

    g_array_remove_index_fast (boxes, i);
    for (gsize k = 0; k < G_N_ELEMENTS (parts); k++) {
      if (!gst_gpu_box_is_empty (parts[k]))
        g_array_append_val (boxes, parts[k]);
    }
  }
}

/* Whether the input's layer has alpha, and with it chroma for each pixel. A progressive picture
 * needs that too where each field of the canvas has chroma of its own. */
static gboolean
needs_alpha (const GstGpuRequest *request, const GstGpuImage *canvas)
{
  return (request->in.is_video && GST_GPU_HAS_ALPHA (&request->in.video)) ||
      (canvas->interlaced && !request->interlaced && canvas->format.components[1].sub_y > 0);
}

static gboolean
is_opaque (const GstGpuRequest *request, const GstGpuImage *canvas)
{
  return !needs_alpha (request, canvas) &&
      (request->blend.transparency == 0 ||
          (request->blend.op == GPU_OPERATOR_SOURCE && !(canvas->components >> GPU_ALPHA)));
}

static void
add_background (GstGpuDrawing *drawing, GstGpuBackground background, const GArray *uncovered)
{
  static const guint32 colours[] = {
    [GST_GPU_BACKGROUND_CHECKER] = 0xff000000,
    [GST_GPU_BACKGROUND_BLACK] = 0xff000000,
    [GST_GPU_BACKGROUND_WHITE] = 0xffffffff,
    [GST_GPU_BACKGROUND_TRANSPARENT] = 0,
  };

  drawing->is_blank = TRUE;
  for (guint i = 0; i < uncovered->len; i++)
    gst_gpu_drawing_add_primitive (drawing,
        &(GstGpuPrimitive){
            .paint =
                background == GST_GPU_BACKGROUND_CHECKER ? GPU_PAINT_CHECKER : GPU_PAINT_COLOUR,
            .rectangle = to_rectangle (g_array_index (uncovered, GpuBox, i)),
            .colour = colours[background],
            .hides = TRUE,
        });
  gst_gpu_drawing_flush (drawing);
  drawing->is_blank = FALSE;
}

/* Makes the input at hand in scratch memory, as GPU_PAINT_LAYER describes, and adds its item. */
static void
add_layer (GstGpuDrawing *drawing, const GstGpuRequest *request, GpuBox box)
{
  const GstGpuImage *canvas = &drawing->target;
  const gboolean has_alpha = needs_alpha (request, canvas);
  /* The kernel that divides by alpha makes a whole picture. The corner keeps the phase of chroma
   * and of fields. */
  const GstVideoRectangle made = has_alpha ? request->region : to_rectangle (box);
  const gint x = GST_ROUND_DOWN_4 (made.x), y = GST_ROUND_DOWN_4 (made.y);
  GstGpuFormat format = { .name = "16 bits", .model = canvas->format.model };
  GstGpuAffine scale = GST_GPU_AFFINE_IDENTITY;
  GstGpuImage layer = *canvas;

  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const GpuComponent *own = &canvas->format.components[c];

    format.components[c] = (GpuComponent){
      .plane = c,
      .step = 2,
      .size = 2,
      .depth = (c == GPU_ALPHA ? has_alpha : own->depth > 0) ? 16 : 0,
      .sub_x = has_alpha ? 0 : own->sub_x,
      .sub_y = has_alpha ? 0 : own->sub_y,
    };
    scale.m[c][c] = c == GPU_ALPHA ? G_MAXUINT16 : 0x10000 >> own->depth;
  }
  gst_gpu_image_set_format (&layer, &format);
  layer.bounds = (GstVideoRectangle){ made.x - x, made.y - y, made.w, made.h };
  gst_gpu_builder_acquire_scratch (drawing->builder, &layer);

  GstVideoRectangle region = request->region;
  region.x -= x;
  region.y -= y;
  gst_gpu_builder_add_input (drawing->builder, &layer, region, &scale);

  GpuDrawItem item = {
    .box = box,
    .paint = GPU_PAINT_LAYER,
    .op = request->blend.op,
    .has_alpha = has_alpha,
    .x = x,
    .y = y,
    .colour[GPU_ALPHA] = 1 - request->blend.transparency,
    .strides = { (int) layer.planes[0].stride, (int) layer.planes[1].stride },
  };
  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++)
    item.offsets[c] = (int) layer.planes[c].address.offset;
  gst_gpu_drawing_add (drawing, item, &layer.planes[0].address);
}

/* Sets @boxes to the part of the canvas that each input has, or to nothing if it is hidden. Returns
 * what no input hides. */
static GArray *
find_visible (const GArray *requests, const GstGpuImage *canvas, GpuBox *boxes)
{
  GArray *uncovered = g_array_new (FALSE, FALSE, sizeof (GpuBox));
  const GpuBox all = gst_gpu_image_clip (canvas, canvas->bounds);

  g_array_append_val (uncovered, all);
  for (guint i = requests->len; i-- > 0;) {
    const GstGpuRequest *request = &g_array_index (requests, GstGpuRequest, i);
    const GpuBox box = gst_gpu_image_clip (canvas, request->region);

    boxes[i] = meets_any (box, uncovered) ? box : (GpuBox){ 0 };
    if (is_opaque (request, canvas))
      subtract (uncovered, box);
  }
  return uncovered;
}

static void
add_inputs (GstGpuDrawing *drawing, GstGpuBackground background)
{
  GstGpuPlanBuilder *builder = drawing->builder;
  const GArray *requests = builder->plan->requests;
  const guint busy = builder->busy;
  g_autofree GpuBox *boxes = g_new (GpuBox, requests->len);
  g_autoptr (GArray) uncovered = find_visible (requests, &drawing->target, boxes);
  g_autoptr (GArray) waiting = g_array_new (FALSE, FALSE, sizeof (GpuBox));
  g_autoptr (GArray) launched = g_array_new (FALSE, FALSE, sizeof (GpuBox));

  add_background (drawing, background, uncovered);
  for (builder->input = 0; builder->input < requests->len; builder->input++) {
    const GstGpuRequest *request = &g_array_index (requests, GstGpuRequest, builder->input);
    const GpuBox box = boxes[builder->input];
    const GpuBox touched = gst_gpu_image_widen_to_chroma (&drawing->target, box);
    const gboolean blends = !is_opaque (request, &drawing->target);
    GstGpuImage target = drawing->target;

    if (gst_gpu_box_is_empty (box))
      continue;

    if (blends ? waiting->len == MOST_WAITING : meets_any (touched, waiting)) {
      gst_gpu_drawing_flush (drawing);
      g_array_set_size (waiting, 0);
      builder->busy = busy;
    }
    if (blends) {
      add_layer (drawing, request, box);
      g_array_append_val (waiting, touched);
      continue;
    }

    /* The jobs of one launch run in any order. */
    if (meets_any (touched, launched)) {
      builder->n_closed = builder->plan->passes->len;
      g_array_set_size (launched, 0);
    }
    target.bounds = to_rectangle (box);
    gst_gpu_builder_add_input (builder, &target, request->region, NULL);
    g_array_append_val (launched, touched);
  }
}

void
gst_gpu_builder_add_scene (
    GstGpuPlanBuilder *builder, const GstGpuImage *output, const GstGpuScene *scene)
{
  /* The samples of neighbouring inputs would share bytes in packed 4:2:2. */
  const gboolean unpacks =
      scene->background ? output->layout == GPU_LAYOUT_PACKED_422 : output->format.is_v210;
  GstGpuImage canvas = *output;

  if (unpacks)
    canvas = scene->background ? gst_gpu_builder_acquire_planar_422 (builder, output)
                               : gst_gpu_builder_unpack_422 (builder, output);

  GstGpuDrawing drawing = gst_gpu_drawing_init (builder, &canvas);
  if (scene->background)
    add_inputs (&drawing, scene->background);
  for (guint i = 0; i < scene->n_primitives; i++)
    gst_gpu_drawing_add_primitive (&drawing, &scene->primitives[i]);
  gst_gpu_drawing_flush (&drawing);
  gst_gpu_drawing_clear (&drawing);

  if (unpacks)
    gst_gpu_builder_pack_422 (builder, &canvas, output);
}
