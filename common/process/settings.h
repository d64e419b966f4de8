/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpuprocess or gputensor is asked to do. docs/process.md describes the fields as properties.
 */
#pragma once

#include "memory/layout.h"
#include "process/parsers/cube.h"
#include "process/stages/list.h"
#include "process/user/params.h"

typedef enum {
  GST_GPU_SCALE_NEAREST,
  GST_GPU_SCALE_BILINEAR,
  GST_GPU_SCALE_BICUBIC,
  GST_GPU_SCALE_LANCZOS,
  GST_GPU_SCALE_AREA,
} GstGpuScaleMethod;

typedef enum {
  GST_GPU_TONE_MAPPING_NONE,
  GST_GPU_TONE_MAPPING_BT2390,
} GstGpuToneMapping;

typedef enum {
  GST_GPU_DITHER_NONE,
  GST_GPU_DITHER_BAYER,
} GstGpuDither;

typedef struct {
  gint left, right, top, bottom;
} GstGpuMargins;

/* These choose the output's size or must fit the input, so the caps are checked when they change.
 */
typedef struct {
  GstGpuArray *remap;
  GstGpuMargins crop;
  GstVideoOrientationMethod direction;
  guint black_level, white_level; /* 0 stands for the format's own */
} GstGpuFraming;

#define GST_GPU_UNWRAP(...) __VA_ARGS__
#define GST_GPU_STAGE_FIELDS(name, fields, defaults) GST_GPU_UNWRAP fields

/* Holds a reference to whatever it points to. */
typedef struct {
  GstGpuFraming framing;
  GST_GPU_STAGES (GST_GPU_STAGE_FIELDS)

  /* These are no properties of gpuprocess. */
  GstGpuCustom *custom;   /* the user's kernel, ready to run */
  double mean[3], std[3]; /* for a tensor of floats */
  guint float_size;       /* of a tensor's samples; 0 for codes */
  gboolean covers;        /* keep the shape by cutting off what does not fit, in place of borders */
} GstGpuSettings;

extern const GstGpuSettings gst_gpu_settings_default;

/* A copy of @settings, with @framing in place of its own unless that is NULL. */
GstGpuSettings gst_gpu_settings_copy (const GstGpuSettings *settings, const GstGpuFraming *framing);

gboolean gst_gpu_settings_have_warp (const GstGpuSettings *settings);

/* Drops the references. */
void gst_gpu_settings_clear (GstGpuSettings *settings);

/* Fails with @code, naming the properties, unless something remains of a picture of this size. */
gboolean gst_gpu_margins_check (
    const GstGpuMargins *margins, gint width, gint height, GstGpuError code, GError **error);

typedef struct {
  guint black, white;
} GstGpuLevels;

/* The codes that @framing makes black and white, in grey or Bayer frames of @in. */
GstGpuLevels gst_gpu_levels_get (const GstGpuFraming *framing, const GstGpuFrameInfo *in);

/* Fails, naming the property, unless those are codes of @in and white is the larger. Any levels
 * suit the formats that ignore them. */
gboolean gst_gpu_levels_check (
    const GstGpuFraming *framing, const GstGpuFrameInfo *in, GError **error);

/* Fails, naming the property, if a value does not suit frames of @in. That value is then replaced
 * by the one in @fallback, unless that is NULL. */
gboolean gst_gpu_framing_check_or_revert (GstGpuFraming *framing, const GstGpuFrameInfo *in,
    const GstGpuFraming *fallback, GError **error);

/* Turns the size and pixel shape of @info into those that @framing leaves. */
void gst_gpu_framing_apply (const GstGpuFraming *framing, GstVideoInfo *info);

/* Installs the properties of all stages. */
void gst_gpu_settings_install_properties (GObjectClass *klass);

/* The property called @name, for another element that has it too. */
GParamSpec *gst_gpu_settings_new_param_spec (const gchar *name, GParamFlags flags);

/* Whether the output's caps may have to change with this property. */
gboolean gst_gpu_settings_is_framing (guint id);

/* For the properties that are one number, which GObject has checked. They serve any struct whose
 * properties have for their @id one more than their field's offset. */
void gst_gpu_settings_set (gpointer settings, guint id, const GValue *value);
void gst_gpu_settings_get (gconstpointer settings, guint id, GValue *value);

/* Whether a property is instead a list or a file, and so can turn out to be bad. */
gboolean gst_gpu_settings_is_loaded (const GParamSpec *pspec);

/* Sets such a property in @loaded, which has the defaults. Slow: it may read a file. */
gboolean gst_gpu_settings_load (
    GstGpuSettings *loaded, const GParamSpec *pspec, const GValue *value, GError **error);

/* Exchanges the field of such a property. */
void gst_gpu_settings_swap (GstGpuSettings *a, GstGpuSettings *b, const GParamSpec *pspec);

/* Reads a @list that must have @count numbers. @form shows them, for an error. */
gboolean gst_gpu_read_list (
    const GValue *list, double *numbers, guint count, const gchar *form, GError **error);

/* For a class_init, of which only one runs at a time. Registers the type unless it exists. */
GType gst_gpu_enum_type (const gchar *name, const GEnumValue *values);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstGpuSettings, gst_gpu_settings_clear)
