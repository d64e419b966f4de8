/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/user/params.h"

#include <gst/gst.h>
#include <math.h>
#include <string.h>

#include "process/parsers/file.h"

typedef enum {
  TYPE_INT,
  TYPE_FLOAT,
  TYPE_DOUBLE,
  TYPE_ARRAY,
} Type;

static const struct {
  const gchar *name;
  gsize size, alignment;
} types[] = {
  [TYPE_INT] = { "int", 4, 4 },
  [TYPE_FLOAT] = { "float", 4, 4 },
  [TYPE_DOUBLE] = { "double", 8, 8 },
  [TYPE_ARRAY] = { "GpuArray", sizeof (GpuArray), 8 },
};

typedef struct {
  gchar *name;
  Type type;
  gsize offset;
  gboolean is_set;
} Param;

/* Splits "name=value" in place. */
static gchar *
split_pair (gchar *pair)
{
  gchar *equals = strchr (pair, '=');

  if (equals)
    *equals = '\0';
  g_strstrip (pair);
  return equals ? g_strstrip (equals + 1) : NULL;
}

GHashTable *
gst_gpu_arrays_load (const gchar *list, GError **error)
{
  g_autoptr (GHashTable) arrays =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) gst_gpu_array_unref);
  g_auto (GStrv) pairs = g_strsplit (list, ",", -1);

  for (gchar **name = pairs; *name; name++) {
    const gchar *path = split_pair (*name);
    GstGpuArray *array = path ? gst_gpu_npy_load (path, error) : NULL;

    if (!path)
      gst_gpu_refuse (error, "It takes name=file.npy,...");
    if (!array) {
      g_prefix_error (error, "Array \"%s\": ", *name);
      return NULL;
    }
    g_hash_table_insert (arrays, g_strdup (*name), array);
  }
  return g_steal_pointer (&arrays);
}

/* Takes numbers as C writes them. */
static gboolean
set_number (GstGpuCustom *custom, Param *param, const gchar *text)
{
  gchar *end;
  const double value = g_ascii_strtod (text, &end);
  const float narrow = (float) CLAMP (value, -G_MAXFLOAT, G_MAXFLOAT);
  guint8 *place = custom->params + param->offset;

  if (end == text || (*end && g_ascii_strcasecmp (end, "f") != 0) || !isfinite (value))
    return FALSE;

  if (param->type == TYPE_DOUBLE)
    memcpy (place, &value, sizeof value);
  else if (param->type == TYPE_FLOAT && fabs (value) <= G_MAXFLOAT)
    memcpy (place, &narrow, sizeof narrow);
  else if (param->type == TYPE_INT && value == floor (value) && value >= G_MININT &&
      value <= G_MAXINT)
    memcpy (place, &(int){ (int) value }, sizeof (int));
  else
    return FALSE;
  return param->is_set = TRUE;
}

/* One statement, such as "float a = 1, b = 2". It is laid out as the compiler does, after @size
 * bytes. */
static gboolean
declare (GstGpuCustom *custom, GArray *params, gsize *size, gchar *statement, GError **error)
{
  const gsize length = strcspn (statement, " ");
  g_auto (GStrv) names = g_strsplit (statement + length, ",", -1);
  Type type = TYPE_INT;

  while (type <= TYPE_ARRAY &&
      (strncmp (statement, types[type].name, length) != 0 || types[type].name[length]))
    type++;

  for (gchar **name = names; *name; name++) {
    const gchar *usual = split_pair (*name);

    if (type > TYPE_ARRAY || !g_regex_match_simple ("^\\w+$", *name, G_REGEX_RAW, 0))
      return gst_gpu_refuse (
          error, "GPU_PARAMS takes int, float, double and GpuArray, not \"%s\".", statement);

    Param param = { .name = g_strdup (*name),
      .type = type,
      .offset = GST_ROUND_UP_N (*size, types[type].alignment) };
    g_array_append_val (params, param);
    *size = param.offset + types[type].size;
    if (*size > GPU_PARAMS_SIZE)
      return gst_gpu_refuse (error, "GPU_PARAMS takes at most %d bytes.", GPU_PARAMS_SIZE);
    if (usual && !set_number (custom, &g_array_index (params, Param, params->len - 1), usual))
      return gst_gpu_refuse (error, "In GPU_PARAMS, the default of \"%s\" is not a plain %s.",
          *name, types[type].name);
  }
  return TRUE;
}

static gboolean
declare_all (GstGpuCustom *custom, GArray *params, GError **error)
{
  g_auto (GStrv) statements = g_strsplit (custom->program->declarations, ";", -1);
  gsize size = 0;

  for (gchar **statement = statements; *statement; statement++) {
    if (!declare (custom, params, &size, g_strstrip (*statement), error))
      return FALSE;
  }
  return TRUE;
}

static Param *
find (const GArray *params, const gchar *name, gboolean is_array)
{
  for (guint i = 0; i < params->len; i++) {
    Param *param = &g_array_index (params, Param, i);

    if (g_str_equal (param->name, name) && (param->type == TYPE_ARRAY) == is_array)
      return param;
  }
  return NULL;
}

/* Says what is wrong with @name, and what the kernel does take. */
static gboolean
refuse (const GArray *params, gboolean is_array, const gchar *name, const gchar *problem,
    GError **error)
{
  g_autoptr (GString) valid = g_string_new (NULL);

  for (guint i = 0; i < params->len; i++) {
    const Param *param = &g_array_index (params, Param, i);

    if ((param->type == TYPE_ARRAY) == is_array)
      g_string_append_printf (
          valid, "%s%s %s", valid->len ? ", " : "", types[param->type].name, param->name);
  }
  return gst_gpu_refuse (error, "Cannot use %s. \"%s\" %s. The kernel takes: %s.",
      is_array ? "kernel-data" : "kernel-params", name, problem, valid->len ? valid->str : "none");
}

static gboolean
set_values (GstGpuCustom *custom, const GArray *params, const gchar *values, GError **error)
{
  g_auto (GStrv) pairs = g_strsplit (values ? values : "", ",", -1);

  for (gchar **name = pairs; *name; name++) {
    const gchar *value = split_pair (*name);
    Param *param = find (params, *name, FALSE);

    if (!value && **name == '\0')
      continue;
    if (!param)
      return refuse (params, FALSE, *name, "is unknown", error);
    if (!value || !set_number (custom, param, value)) {
      g_autofree gchar *problem = g_strdup_printf (
          "is \"%s\", which is no %s", value ? value : "", types[param->type].name);
      return refuse (params, FALSE, *name, problem, error);
    }
  }
  return TRUE;
}

static gboolean
set_arrays (GstGpuCustom *custom, const GArray *params, GHashTable *arrays, GError **error)
{
  g_autoptr (GList) names =
      arrays ? g_list_sort (g_hash_table_get_keys (arrays), (GCompareFunc) strcmp) : NULL;

  for (const GList *name = names; name; name = name->next) {
    GstGpuArray *array = g_hash_table_lookup (arrays, name->data);
    Param *param = find (params, name->data, TRUE);
    GpuArray view = { .is_double = array->item_size == sizeof (double) };

    if (!param)
      return refuse (params, TRUE, name->data, "is unknown", error);
    if (custom->n_arrays == GST_GPU_MAX_ARRAYS)
      return refuse (params, TRUE, name->data,
          "is one more than the limit of " G_STRINGIFY (GST_GPU_MAX_ARRAYS), error);

    for (int d = 0; d < GST_GPU_MAX_DIMENSIONS; d++)
      view.shape[d] = (int) array->shape[d];
    memcpy (custom->params + param->offset, &view, sizeof view);
    param->is_set = TRUE;
    custom->array_offsets[custom->n_arrays] = param->offset;
    custom->arrays[custom->n_arrays++] = g_atomic_rc_box_acquire (array);
  }
  return TRUE;
}

static void
clear_param (gpointer param)
{
  g_free (((Param *) param)->name);
}

GstGpuCustom *
gst_gpu_custom_new (GstGpuProgram *program, const gchar *values, GHashTable *arrays, GError **error)
{
  g_autoptr (GstGpuCustom) custom = g_atomic_rc_box_new0 (GstGpuCustom);
  g_autoptr (GArray) params = g_array_new (FALSE, FALSE, sizeof (Param));

  g_array_set_clear_func (params, clear_param);
  custom->program = g_atomic_rc_box_acquire (program);
  if (!declare_all (custom, params, error) || !set_values (custom, params, values, error) ||
      !set_arrays (custom, params, arrays, error))
    return NULL;

  for (guint i = 0; i < params->len; i++) {
    const Param *param = &g_array_index (params, Param, i);

    if (!param->is_set) {
      refuse (params, param->type == TYPE_ARRAY, param->name, "is missing", error);
      return NULL;
    }
  }
  return g_steal_pointer (&custom);
}

static void
clear_custom (gpointer data)
{
  GstGpuCustom *custom = data;

  for (guint i = 0; i < custom->n_arrays; i++)
    gst_gpu_array_unref (custom->arrays[i]);
  gst_gpu_program_unref (custom->program);
}

void
gst_gpu_custom_unref (GstGpuCustom *custom)
{
  g_atomic_rc_box_release_full (custom, clear_custom);
}
