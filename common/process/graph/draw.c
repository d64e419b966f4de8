/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Launches for kernels/draw.h: its items, and the tiles that they touch. */
#include "process/graph/builder.h"

#define MOST_ITEMS G_MAXUINT16

/* No cell of a mosaic is smaller, unless the whole region is. */
#define SMALLEST_CELL 12

/* A blur has fewer cells, as it shows more of each. */
#define BLUR_SIDE 4

/* Smaller bitmaps, such as labels, stay on the device through some frames that do not show them. */
#define LINGERING_SIZE ((gsize) 64 << 10)

extern const GstGpuKernelCode gst_gpu_draw_kernels[];

GstGpuDrawing
gst_gpu_drawing_init (GstGpuPlanBuilder *builder, const GstGpuImage *target)
{
  const GstVideoTransferFunction transfer = builder->out->video.colorimetry.transfer;
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&builder->out->video);
  /* ITU-R BT.2408 puts the white of graphics at these signals. */
  const double white = transfer == GST_VIDEO_TRANSFER_SMPTE2084 ? 0.58
      : transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67             ? 0.75
                                                                : 1;
  const GstGpuAffine dimmer = { { { white }, { 0, white }, { 0, 0, white }, { 0, 0, 0, 1 } } };

  return (GstGpuDrawing){
    .builder = builder,
    .target = *target,
    .encoder = gst_gpu_affine_chain (dimmer, gst_gpu_encoding_get_encoder (&encoding)),
    .items = g_array_new (FALSE, FALSE, sizeof (GpuDrawItem)),
    .images = g_array_new (FALSE, FALSE, sizeof (GstGpuAddress)),
  };
}

void
gst_gpu_drawing_clear (GstGpuDrawing *drawing)
{
  g_array_unref (drawing->items);
  g_array_unref (drawing->images);
}

GpuBox
gst_gpu_image_clip (const GstGpuImage *image, GstVideoRectangle r)
{
  const gint width = image->bounds.w, height = image->bounds.h;

  return (GpuBox){
    .left = (short) CLAMP (r.x, 0, width),
    .top = (short) CLAMP (r.y, 0, height),
    .right = (short) CLAMP ((gint64) r.x + r.w, 0, width),
    .bottom = (short) CLAMP ((gint64) r.y + r.h, 0, height),
  };
}

GpuBox
gst_gpu_image_widen_to_chroma (const GstGpuImage *image, GpuBox box)
{
  const GpuComponent *chroma = &image->format.components[1];
  const gint across = 1 << chroma->sub_x, down = 1 << chroma->sub_y * (1 + image->interlaced);

  return (GpuBox){
    .left = (short) GST_ROUND_DOWN_N (box.left, across),
    .top = (short) GST_ROUND_DOWN_N (box.top, down),
    .right = (short) MIN (GST_ROUND_UP_N (box.right, across), image->bounds.w),
    .bottom = (short) MIN (GST_ROUND_UP_N (box.bottom, down), image->bounds.h),
  };
}

void
gst_gpu_drawing_add (GstGpuDrawing *drawing, GpuDrawItem item, const GstGpuAddress *image)
{
  if (drawing->items->len == MOST_ITEMS || drawing->images->len == GPU_DRAW_MAX_IMAGES)
    gst_gpu_drawing_flush (drawing);
  if (image) {
    item.image = (u16) drawing->images->len;
    g_array_append_vals (drawing->images, image, 1);
  }
  g_array_append_val (drawing->items, item);
}

static u8
count_cells (GpuPaint paint, gint length, gint longer)
{
  const gint most = paint == GPU_PAINT_BLUR ? BLUR_SIDE : GPU_MOSAIC_SIDE;

  return (u8) MAX (MIN ((length * most + longer / 2) / longer, length / SMALLEST_CELL), 1);
}

void
gst_gpu_drawing_add_primitive (GstGpuDrawing *drawing, const GstGpuPrimitive *primitive)
{
  const GstVideoRectangle r = primitive->rectangle;
  const gint line = primitive->line_width;
  GpuDrawItem item = {
    .box = gst_gpu_image_clip (&drawing->target, r),
    .paint = primitive->paint,
    .op = primitive->hides ? GPU_OPERATOR_SOURCE : GPU_OPERATOR_OVER,
    .x = r.x,
    .y = r.y,
    .strides = { primitive->bitmap ? 4 * r.w : 0 },
  };
  double colour[GPU_MAX_COMPONENTS];

  if (gst_gpu_box_is_empty (item.box))
    return;
  if (primitive->hides)
    item.box = gst_gpu_image_widen_to_chroma (&drawing->target, item.box);
  if (line > 0 && line < MIN (r.w, r.h) / 2.0)
    item.hole = gst_gpu_image_clip (&drawing->target,
        (GstVideoRectangle){ r.x + line, r.y + line, r.w - 2 * line, r.h - 2 * line });

  const gint width = item.box.right - item.box.left, height = item.box.bottom - item.box.top;
  item.n_columns = count_cells (item.paint, width, MAX (width, height));
  item.n_rows = count_cells (item.paint, height, MAX (width, height));

  gst_gpu_unpack_colour (primitive->colour, colour);
  item.colour[GPU_ALPHA] = (float) colour[GPU_ALPHA];
  gst_gpu_affine_apply (&drawing->encoder, colour);
  for (gint c = 0; c < 3; c++)
    item.colour[c] = (float) colour[c];

  GstGpuResource *bitmap =
      primitive->bitmap ? gst_gpu_builder_upload (drawing->builder, primitive->bitmap) : NULL;
  if (bitmap)
    bitmap->lingers = bitmap->size <= LINGERING_SIZE;
  gst_gpu_drawing_add (drawing, item, bitmap ? &(GstGpuAddress){ .resource = bitmap } : NULL);
}

/* Advances the place of each tile that item @index touches, after writing the index there if there
 * are @indices. */
static void
visit_tiles (const GpuDrawItem *item, guint index, gint n_columns, guint *places, u16 *indices)
{
  const GpuBox box = item->box, hole = item->hole;

  for (gint y = box.top / GPU_DRAW_TILE_HEIGHT; y * GPU_DRAW_TILE_HEIGHT < box.bottom; y++) {
    const gboolean crosses_hole =
        y * GPU_DRAW_TILE_HEIGHT >= hole.top && (y + 1) * GPU_DRAW_TILE_HEIGHT <= hole.bottom;

    for (gint x = box.left / GPU_DRAW_TILE_WIDTH; x * GPU_DRAW_TILE_WIDTH < box.right; x++) {
      if (crosses_hole && x * GPU_DRAW_TILE_WIDTH >= hole.left &&
          x < hole.right / GPU_DRAW_TILE_WIDTH)
        x = hole.right / GPU_DRAW_TILE_WIDTH - 1;
      else if (indices)
        indices[places[y * n_columns + x]++] = (u16) index;
      else
        places[y * n_columns + x]++;
    }
  }
}

/* The table holds the items, then the tiles, and then their lists of items. Its note is the number
 * of tiles. */
static void
make_table (GstGpuResource *table, const GArray *items, const GstVideoRectangle *bounds)
{
  const gint n_columns = (bounds->w - 1) / GPU_DRAW_TILE_WIDTH + 1;
  const gint n_places = n_columns * ((bounds->h - 1) / GPU_DRAW_TILE_HEIGHT + 1);
  const gsize items_size = items->len * sizeof (GpuDrawItem);
  g_autofree guint *places = g_new0 (guint, n_places);
  guint n_tiles = 0;
  gsize n_indices = 0;

  for (guint i = 0; i < items->len; i++)
    visit_tiles (&g_array_index (items, GpuDrawItem, i), i, n_columns, places, NULL);
  for (gint i = 0; i < n_places; i++) {
    n_tiles += places[i] > 0;
    n_indices += places[i];
  }

  table->size = items_size + (n_tiles + 1) * sizeof (GpuDrawTile) + n_indices * sizeof (u16);
  guint8 *contents = memcpy (g_malloc (table->size), items->data, items_size);
  GpuDrawTile *tile = (GpuDrawTile *) (contents + items_size);
  guint first = 0;

  for (gint i = 0; i < n_places; i++) {
    const guint count = places[i];

    if (count > 0)
      *tile++ = (GpuDrawTile){
        .x = i % n_columns * GPU_DRAW_TILE_WIDTH,
        .y = i / n_columns * GPU_DRAW_TILE_HEIGHT,
        .first = (int) first,
      };
    places[i] = first;
    first += count;
  }
  *tile++ = (GpuDrawTile){ .first = (int) first };
  for (guint i = 0; i < items->len; i++)
    visit_tiles (&g_array_index (items, GpuDrawItem, i), i, n_columns, places, (u16 *) tile);

  table->contents = g_bytes_new_take (contents, table->size);
  table->notes = g_memdup2 (&n_tiles, sizeof n_tiles);
}

static gint
find_spare_byte (const GstGpuImage *image)
{
  const GpuComponent *components = image->format.components;

  if (image->components != GPU_COLOUR || components[0].step != 4)
    return -1;
  return MIN (components[0].offset, components[2].offset) == 0 ? 3 : 0;
}

static GstGpuPass *
add_pass (const GstGpuDrawing *drawing, const GstGpuKernelCode *code, GstGpuResource *table,
    GstGpuResource *means)
{
  const GstGpuImage *target = &drawing->target;
  const GpuComponent *components = target->format.components;
  const gssize tiles = (gssize) (drawing->items->len * sizeof (GpuDrawItem));
  const guint n_tiles = *(const guint *) table->notes;
  GstGpuPass *pass = gst_gpu_builder_add_pass (drawing->builder, code, sizeof (GpuDrawArgs));
  GpuDrawArgs *args = pass->args;

  *args = (GpuDrawArgs){
    .width = target->bounds.w,
    .height = target->bounds.h,
    .chroma_rows = target->planes[components[1].plane].rows,
    .sub_x = components[1].sub_x,
    .sub_y = components[1].sub_y,
    .by_field = gst_gpu_image_has_fields (target),
    .shares_bytes = target->layout == GPU_LAYOUT_PACKED && components[0].size == components[0].step,
    .spare_byte = find_spare_byte (target),
    .is_blank = drawing->is_blank,
    .bitmap = gst_gpu_affine_to_matrix (&drawing->encoder, FALSE),
  };
  gst_gpu_image_get_channels (target, args->channels);
  for (gint c = -1; (c = g_bit_nth_lsf (target->components, c)) >= 0;) {
    const float codes = (float) (1 << components[c].depth);
    const gboolean is_neutral = target->format.model == GST_GPU_MODEL_YUV && c > 0;

    gst_gpu_pass_set_plane (pass, &args->planes[c], gst_gpu_image_get_plane (target, c, -1, 0));
    args->shifts[c] = components[c].shift % 8;
    args->most[c] = codes - 1;
    args->layer_units[c] = codes / 0x10000;
    args->checker[0][c] = codes / 256 * (is_neutral ? 128 : 80);
    args->checker[1][c] = codes / 256 * (is_neutral ? 128 : 160);
  }
  args->layer_units[GPU_ALPHA] = 1.0f / G_MAXUINT16;

  gst_gpu_pass_bind (pass, &args->items, (GstGpuAddress){ .resource = table });
  gst_gpu_pass_bind (pass, &args->tiles, (GstGpuAddress){ .resource = table, .offset = tiles });
  gst_gpu_pass_bind (pass, &args->indices,
      (GstGpuAddress){
          .resource = table, .offset = tiles + (gssize) ((n_tiles + 1) * sizeof (GpuDrawTile)) });
  if (means)
    gst_gpu_pass_bind (pass, &args->means, (GstGpuAddress){ .resource = means });
  for (guint i = 0; i < drawing->images->len; i++)
    gst_gpu_pass_bind (pass, &args->images[i], g_array_index (drawing->images, GstGpuAddress, i));

  pass->grid[0] = n_tiles;
  pass->grid[1] = 1;
  return pass;
}

void
gst_gpu_drawing_flush (GstGpuDrawing *drawing)
{
  GstGpuPlanBuilder *builder = drawing->builder;
  const GstGpuImage *target = &drawing->target;
  const GArray *items = drawing->items;
  GstGpuResource *means = NULL;
  guint n_mosaics = 0;

  if (items->len == 0)
    return;

  GstGpuResource *table =
      gst_gpu_builder_get_resource (builder, items->data, items->len * sizeof (GpuDrawItem));
  if (!table->notes)
    make_table (table, items, &target->bounds);

  while (n_mosaics < items->len &&
      g_array_index (items, GpuDrawItem, n_mosaics).paint >= GPU_PAINT_MOSAIC)
    n_mosaics++;
  g_string_assign (builder->stages, "draw");
  if (n_mosaics > 0 && *(const guint *) table->notes > 0) {
    means = gst_gpu_builder_get_resource (builder, "means", sizeof "means");
    means->size = MAX (means->size,
        (sizeof (GpuFloat4) * GPU_MOSAIC_SIDE * GPU_MOSAIC_SIDE) << g_bit_storage (n_mosaics));
    builder->reason = "takes the means that hide regions";

    GstGpuPass *pass = add_pass (drawing, &gst_gpu_draw_kernels[4], table, means);
    pass->grid[0] = GPU_MOSAIC_SIDE * GPU_MOSAIC_SIDE;
    pass->grid[1] = n_mosaics;
    pass->shared_size = GPU_THREADS * sizeof (GpuFloat4);
  }

  /* An outline around the whole frame touches no tile. */
  builder->reason = drawing->is_blank ? "the background" : "blends in place";
  if (*(const guint *) table->notes > 0)
    add_pass (drawing,
        &gst_gpu_draw_kernels[2 * gst_gpu_image_is_bytes (target) +
            target->format.components[1].sub_y],
        table, means);
  g_string_truncate (builder->stages, 0);
  g_array_set_size (drawing->items, 0);
  g_array_set_size (drawing->images, 0);
}
