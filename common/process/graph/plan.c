/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/graph/builder.h"

/* A grid has at most 65535 rows, and one job at most 4096. */
#define FULL_GRID 60000

void
gst_gpu_resource_free (GstGpuResource *resource)
{
  g_bytes_unref (resource->key);
  g_clear_pointer (&resource->contents, g_bytes_unref);
  g_clear_pointer (&resource->source, g_bytes_unref);
  g_free (resource->notes);
  g_free (resource);
}

GstGpuResource *
gst_gpu_builder_get_resource (GstGpuPlanBuilder *builder, gconstpointer key, gsize key_size)
{
  g_autoptr (GBytes) bytes = g_bytes_new (key, key_size);
  GstGpuResource *resource = g_hash_table_lookup (builder->resources, bytes);

  if (!resource) {
    resource = g_new0 (GstGpuResource, 1);
    resource->key = g_steal_pointer (&bytes);
    g_hash_table_insert (builder->resources, resource->key, resource);
  }
  resource->idle = 0;
  return resource;
}

GstGpuResource *
gst_gpu_builder_upload (GstGpuPlanBuilder *builder, GBytes *contents)
{
  GstGpuResource *resource = gst_gpu_builder_get_resource (builder, &contents, sizeof (gpointer));

  if (!resource->contents) {
    resource->contents = g_bytes_ref (contents);
    resource->size = g_bytes_get_size (contents);
  }
  return resource;
}

/* The key of a scratch picture is one byte, which is its bit in masks. */
static guint
get_scratch_mask (const GstGpuImage *image)
{
  guint mask = 0;

  for (guint p = 0; p < GST_VIDEO_MAX_PLANES; p++) {
    const GstGpuResource *resource = image->planes[p].address.resource;

    if (resource && g_bytes_get_size (resource->key) == 1)
      mask |= *(const guint8 *) g_bytes_get_data (resource->key, NULL);
  }
  return mask;
}

void
gst_gpu_builder_acquire_scratch (GstGpuPlanBuilder *builder, GstGpuImage *image)
{
  const guint8 bit = ~builder->busy & (builder->busy + 1);
  GstGpuResource *resource = gst_gpu_builder_get_resource (builder, &bit, 1);
  const gsize size = gst_gpu_image_lay_out (image, resource);

  resource->size = MAX (resource->size, size);
  builder->busy |= bit;
}

void
gst_gpu_builder_release_scratch (GstGpuPlanBuilder *builder, const GstGpuImage *image)
{
  builder->busy &= ~get_scratch_mask (image);
}

static void
pass_free (gpointer data)
{
  GstGpuPass *pass = data;

  g_free (pass->args);
  g_array_unref (pass->bindings);
  g_string_free (pass->purpose, TRUE);
  g_free (pass);
}

GstGpuPass *
gst_gpu_builder_add_pass (GstGpuPlanBuilder *builder, const GstGpuKernelCode *code, gsize args_size)
{
  GstGpuPass *pass = g_new (GstGpuPass, 1);

  *pass = (GstGpuPass){
    .code = code,
    .block = { GPU_THREADS, 1 },
    .args = g_malloc0 (args_size),
    .args_size = args_size,
    .bindings = g_array_new (FALSE, FALSE, sizeof (GstGpuBinding)),
    .purpose = g_string_new (builder->stages->len > 0 ? builder->stages->str : "convert"),
  };
  g_string_append_printf (pass->purpose, "; %s", builder->reason);
  g_ptr_array_add (builder->plan->passes, pass);
  return pass;
}

GstGpuPass *
gst_gpu_builder_get_pass (GstGpuPlanBuilder *builder, GstGpuLaunchKind kind,
    const GstGpuFused *fused, const GstGpuImage *target)
{
  const GPtrArray *passes = builder->plan->passes;
  const guint reads = get_scratch_mask (&fused->source), writes = get_scratch_mask (target);
  GstGpuPass *pass = NULL;
  GpuConversion conversion = {
    .matrix = gst_gpu_affine_to_matrix (&fused->matrix, kind.takes_any_matrix),
    .is_diagonal = gst_gpu_affine_is_diagonal (&fused->matrix),
    .target = gst_gpu_image_get_target (target),
    .ops = fused->ops,
  };

  gst_gpu_image_get_channels (&fused->source, conversion.channels);

  /* The rows of a batch do not touch each other, so there a job that needs no scratch memory can
   * run in any launch. Elsewhere the order matters, and a job can join only the last. */
  const gboolean is_free = builder->plan->canvas.batch_stride > 0 && !reads && !writes;
  for (guint i = passes->len; i > builder->n_closed && (is_free || i == passes->len); i--) {
    GstGpuPass *open = passes->pdata[i - 1];

    /* The jobs of a launch run at the same time, and share its conversion. */
    if (open->code == kind.code && open->n_jobs < kind.max_jobs && open->grid[1] <= FULL_GRID &&
        !(open->writes & reads) && !(open->reads & writes) && !fused->lut &&
        memcmp (open->args, &conversion, offsetof (GpuConversion, ops) + sizeof conversion.ops) ==
            0) {
      pass = open;
      break;
    }
  }
  if (!pass) {
    pass = gst_gpu_builder_add_pass (builder, kind.code, kind.args_size);
    *(GpuConversion *) pass->args = conversion;
    if (fused->lut)
      gst_gpu_pass_bind (pass, &((GpuConversion *) pass->args)->entries,
          (GstGpuAddress){ .resource = fused->lut });
  }
  pass->reads |= reads;
  pass->writes |= writes;
  return pass;
}

void
gst_gpu_pass_bind (GstGpuPass *pass, gpointer pointer, GstGpuAddress address)
{
  const GstGpuBinding binding = { (guint8 *) pointer - (guint8 *) pass->args, address };

  g_array_append_val (pass->bindings, binding);
}

void
gst_gpu_pass_set_plane (GstGpuPass *pass, GpuPlane *plane, GstGpuImagePlane from)
{
  *plane = (GpuPlane){ .stride = (int) from.stride, .row_size = from.row_size };
  gst_gpu_pass_bind (pass, &plane->data, from.address);
}

void
gst_gpu_pass_set_source (
    GstGpuPass *pass, GpuJob *job, const GstGpuImage *image, gint field, const gint *tops)
{
  for (gint c = 0; c < GPU_MAX_COMPONENTS; c++) {
    const gint is_chroma = GPU_CHROMA >> c & 1;

    if (image->components >> c & 1) {
      const GstGpuImagePlane plane =
          gst_gpu_image_get_plane (image, c, field, tops ? tops[is_chroma] : 0);

      gst_gpu_pass_set_plane (pass, &job->in[c], plane);
      job->last_row[is_chroma] = plane.rows - 1;
    }
  }
}

void
gst_gpu_pass_add_job (
    GstGpuPass *pass, GpuJob *job, const GstGpuImage *target, gint field, gint left)
{
  /* The first component comes last, so that the limits are its own. */
  for (gint c = GPU_ALPHA; c >= 0; c--) {
    if (!(target->components >> c & 1))
      continue;

    const GstGpuSamples columns = gst_gpu_image_get_columns (target, c);
    const GstGpuSamples rows = gst_gpu_samples_of_field (gst_gpu_image_get_rows (target, c), field);
    GstGpuImagePlane plane = gst_gpu_image_get_plane (target, c, field, rows.begin);

    plane.address.offset += (gssize) (columns.begin - left) * target->format.components[c].step;
    gst_gpu_pass_set_plane (pass, &job->out[c], plane);
    job->left = left;
    job->right = left + columns.end - columns.begin;
    job->bottom = rows.end - rows.begin;
  }

  pass->grid[0] = MAX (pass->grid[0], (guint) job->columns);
  pass->grid[1] += job->rows;
  pass->n_jobs++;
}

static GstGpuImage
get_frame (const GstGpuFrameInfo *info, const GstGpuShape *shape, guint frame, gboolean interlaced)
{
  const GstGpuEncoding encoding = gst_gpu_encoding_of (&info->video);
  const gint depth = gst_gpu_bayer_get_depth (info), size = depth > 8 ? 2 : 1;
  const GstGpuFormat mosaic = { info->bayer, GST_GPU_MODEL_GREY,
    { { .step = size,
        .size = size,
        .depth = depth,
        .big_endian = g_str_has_suffix (info->bayer, "be") } } };
  GstGpuImage image = {
    .alignment = shape->alignment,
    .site = info->video.chroma_site,
    .interlaced = interlaced,
    .bounds = { 0, 0, shape->width, shape->height },
    .picture = { 0, 0, shape->width, shape->height },
    .decoder = gst_gpu_encoding_get_decoder (&encoding),
    .encoder = gst_gpu_encoding_get_encoder (&encoding),
  };

  gst_gpu_image_set_format (&image, depth > 0 ? &mosaic : encoding.format);
  for (guint p = 0; p < GST_VIDEO_MAX_PLANES; p++)
    image.planes[p] = (GstGpuImagePlane){ { .frame = frame, .plane = p }, shape->planes[p].stride,
      shape->planes[p].row_size, shape->planes[p].rows };
  return image;
}

/* A filter may overshoot RGB, as torchvision's does. Other input is clipped, as it is on its way to
 * RGB anywhere else. */
static void
make_tensor (GstGpuImage *image, const GstGpuGraph *graph)
{
  const GstGpuSettings *settings = graph->settings;
  const gboolean clips = !graph->in->is_video || GST_VIDEO_INFO_IS_YUV (&graph->in->video);
  const gint size = (gint) settings->float_size;

  image->floats = (GstGpuFloats){ size, clips ? 0 : -G_MAXFLOAT, clips ? 255 : G_MAXFLOAT };
  for (gint c = 0; c < 3; c++) {
    image->floats.gain[c] = (float) (1 / (255 * settings->std[c]));
    image->floats.bias[c] = (float) (-settings->mean[c] / settings->std[c]);
    image->format.components[c].offset *= size;
    image->format.components[c].step *= size;
    image->format.components[c].size *= size;
  }
}

/* Describes @output as the target of an input's @graph. */
static GstGpuImage
get_target (GstGpuImage output, const GstGpuGraph *graph)
{
  const GstGpuEncoding in = gst_gpu_encoding_of (&graph->in->video);
  GstGpuEncoding out = gst_gpu_encoding_of (&graph->out->video);
  gboolean changes_light = FALSE;

  for (guint i = 0; i < graph->n_ops; i++)
    changes_light |= graph->ops[i].kind == GST_GPU_OP_LIGHT;

  /* The grey of a YUV picture is its luma, whatever the matrix. */
  if (in.format->model == GST_GPU_MODEL_YUV && out.format->model == GST_GPU_MODEL_GREY &&
      !changes_light) {
    out.kr = in.kr;
    out.kb = in.kb;
    output.encoder = gst_gpu_encoding_get_encoder (&out);
  }

  output.picture = graph->geometry.to;
  output.interlaced = graph->interlaced;
  output.dithered = graph->dithers ? ~(1u << GPU_ALPHA) : 0;
  if (graph->settings->float_size > 0)
    make_tensor (&output, graph);
  return output;
}

static void
clear_request (gpointer request)
{
  gst_gpu_settings_clear (&((GstGpuRequest *) request)->settings);
}

void
gst_gpu_builder_add_input (GstGpuPlanBuilder *builder, const GstGpuImage *output,
    GstVideoRectangle region, const GstGpuAffine *scale)
{
  const GstGpuRequest *request =
      &g_array_index (builder->plan->requests, GstGpuRequest, builder->input);
  GstGpuImage source =
      get_frame (&request->in, &request->shape, 1 + builder->input, request->interlaced);
  GstGpuGraph graph = {
    .settings = &request->settings,
    .in = &request->in,
    .out = builder->out,
    .interlaced = request->interlaced,
  };

  if (!request->is_blank)
    gst_gpu_graph_build (&graph, request->visible, region);
  builder->plan->geometries[builder->input] = graph.geometry;

  GstGpuImage target = get_target (*output, &graph);
  if (scale) {
    memcpy (target.encoder.m[GPU_ALPHA], GST_GPU_AFFINE_IDENTITY.m[GPU_ALPHA],
        sizeof target.encoder.m[0]);
    target.encoder = gst_gpu_affine_chain (target.encoder, *scale);
  }
  source.picture = request->visible;
  builder->graph = &graph;
  if (request->is_blank)
    gst_gpu_builder_add_borders (builder, target);
  else
    gst_gpu_builder_add_graph (builder, &source, &target);
  builder->graph = NULL;
}

static void
count_idle (gpointer key, gpointer resource, gpointer unused)
{
  ((GstGpuResource *) resource)->idle++;
}

GstGpuPlan *
gst_gpu_plan_new (const GstGpuScene *scene, const GstGpuRequest *requests,
    const GstGpuCanvas *canvas, const GstGpuFrameInfo *out, GHashTable *resources)
{
  GstGpuPlan *plan = g_atomic_rc_box_new0 (GstGpuPlan);
  g_autoptr (GString) stages = g_string_new (NULL);
  GstGpuPlanBuilder builder = {
    .plan = plan, .resources = resources, .out = out, .stages = stages
  };
  GstGpuImage output = get_frame (out, &canvas->shape, 0, canvas->interlaced);

  plan->canvas = *canvas;
  plan->primitives =
      g_bytes_new (scene->primitives, scene->n_primitives * sizeof (GstGpuPrimitive));
  plan->passes = g_ptr_array_new_with_free_func (pass_free);
  plan->geometries = g_new0 (GstGpuGeometry, scene->n_inputs);
  plan->requests = g_array_new (FALSE, FALSE, sizeof (GstGpuRequest));
  g_array_set_clear_func (plan->requests, clear_request);
  g_array_append_vals (plan->requests, requests, scene->n_inputs);

  /* This only takes references, so that the requests' bytes stay as they were. */
  for (guint i = 0; i < scene->n_inputs; i++)
    gst_gpu_settings_copy (&requests[i].settings, NULL);
  g_hash_table_foreach (resources, count_idle, NULL);

  if (scene->background || scene->n_inputs == 0) {
    gst_gpu_builder_add_scene (&builder, &output, scene);
    return plan;
  }
  for (builder.input = 0; builder.input < scene->n_inputs; builder.input++) {
    output.bounds = requests[builder.input].region;
    gst_gpu_builder_add_input (&builder, &output, output.bounds, NULL);
    for (guint p = 0; p < GST_VIDEO_MAX_PLANES; p++)
      output.planes[p].address.offset += (gssize) canvas->batch_stride;
  }
  return plan;
}

static void
clear_plan (gpointer data)
{
  GstGpuPlan *plan = data;

  g_ptr_array_unref (plan->passes);
  g_array_unref (plan->requests);
  g_bytes_unref (plan->primitives);
  g_free (plan->geometries);
}

void
gst_gpu_plan_unref (GstGpuPlan *plan)
{
  g_atomic_rc_box_release_full (plan, clear_plan);
}

const gchar *
gst_gpu_pass_get_name (const GstGpuPass *pass)
{
  return pass->code ? pass->code->name : pass->user.program ? "your kernel" : "copy";
}

gchar *
gst_gpu_plan_describe (const GstGpuPlan *plan)
{
  GString *text = g_string_new (NULL);

  for (guint i = 0; i < plan->passes->len; i++) {
    const GstGpuPass *pass = plan->passes->pdata[i];

    g_string_append_printf (text, "\n  %u. %s", i + 1, gst_gpu_pass_get_name (pass));
    if (pass->n_jobs > 0)
      g_string_append_printf (text, ", %u %s in %ux%u blocks", pass->n_jobs,
          pass->n_jobs == 1 ? "job" : "jobs", pass->grid[0], pass->grid[1]);
    g_string_append_printf (text, ": %s", pass->purpose->str);
  }
  return g_string_free (text, FALSE);
}
