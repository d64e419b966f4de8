/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stage is one step of gpuprocess, as users see it. It has properties, and turns their values
 * into operations on the picture. It is idle if it emits none. It knows nothing of passes. */
#pragma once

#include "process/graph/graph.h"

/* A property is a field of GstGpuSettings, and has that field's default. Numbers are controllable.
 */
typedef struct {
  const gchar *name, *nick, *blurb;
  gsize offset, size;
  /* G_TYPE_BOXED stands for a list of numbers, and G_TYPE_INTERFACE for a property that the element
   * has from an interface. */
  GType type;
  double least, most;

  /* An enumeration has a function, or a name and values. */
  GType (*get_type) (void);
  const gchar *enum_name;
  const GEnumValue *values;

  /* Sets the @field of a string or a list from a @value that is not empty. It may read a file. The
   * error gives the cause alone. */
  gboolean (*load) (gpointer field, const GValue *value, GError **error);
  GBoxedCopyFunc ref;
  GDestroyNotify unref;
} GstGpuProperty;

#define GST_GPU_FIELD(field, value_type) \
  .offset = offsetof (GstGpuSettings, field), .size = G_SIZEOF_MEMBER (GstGpuSettings, field), \
  .type = (value_type)

/* For a string that is loaded into something refcounted. */
#define GST_GPU_SHARED_FIELD(field, ref_function, unref_function) \
  .offset = offsetof (GstGpuSettings, field), .size = sizeof (gpointer), .type = G_TYPE_STRING, \
  .ref = (GBoxedCopyFunc) (ref_function), .unref = (GDestroyNotify) (unref_function)

typedef struct {
  const gchar *name;
  const GstGpuProperty *properties;  /* the last has no name */
  void (*emit) (GstGpuGraph *graph); /* NULL if other stages emit for it */
} GstGpuStage;

/* These go before and after operations that mix pixels. They add nothing unless the settings ask
 * for premultiplied alpha, and the picture can have any. */
void gst_gpu_graph_premultiply (GstGpuGraph *graph);
void gst_gpu_graph_unpremultiply (GstGpuGraph *graph);

/* In their order, and then NULL. */
extern const GstGpuStage *const gst_gpu_stages[];
