/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpucontrols.h"

#include "gstgpureport.h"

struct _GstGpuControls {
  GstElement *element;

  GMutex loading; /* taken first */
  gboolean started;

  GMutex lock;
  GstGpuSettings settings;
  GHashTable *given; /* GParamSpec -> GValue, for lists and files; changed under both locks */
};

static void
value_free (gpointer value)
{
  g_value_unset (value);
  g_free (value);
}

GstGpuControls *
gst_gpu_controls_new (GstElement *element)
{
  GstGpuControls *controls = g_new (GstGpuControls, 1);

  *controls = (GstGpuControls){
    .element = element,
    .settings = gst_gpu_settings_default,
    .given = g_hash_table_new_full (NULL, NULL, NULL, value_free),
  };
  g_mutex_init (&controls->loading);
  g_mutex_init (&controls->lock);
  return controls;
}

void
gst_gpu_controls_free (GstGpuControls *controls)
{
  gst_gpu_settings_clear (&controls->settings);
  g_hash_table_unref (controls->given);
  g_mutex_clear (&controls->lock);
  g_mutex_clear (&controls->loading);
  g_free (controls);
}

static gboolean
load (GstGpuControls *controls, const GParamSpec *pspec, const GValue *value, GError **error)
{
  g_auto (GstGpuSettings) loaded = gst_gpu_settings_default;

  if (!gst_gpu_settings_load (&loaded, pspec, value, error))
    return FALSE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&controls->lock);
  gst_gpu_settings_swap (&controls->settings, &loaded, pspec);
  return TRUE;
}

gboolean
gst_gpu_controls_start (GstGpuControls *controls, GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&controls->loading);
  gpointer pspec, value;
  GHashTableIter iter;

  for (g_hash_table_iter_init (&iter, controls->given);
       g_hash_table_iter_next (&iter, &pspec, &value);) {
    if (!load (controls, pspec, value, error))
      return FALSE;
  }
  controls->started = TRUE;
  return TRUE;
}

void
gst_gpu_controls_stop (GstGpuControls *controls)
{
  g_autoptr (GMutexLocker) loading = g_mutex_locker_new (&controls->loading);
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&controls->lock);

  controls->started = FALSE;
  gst_gpu_settings_clear (&controls->settings);
}

static gboolean
give (GstGpuControls *controls, GParamSpec *pspec, const GValue *value, GError **error)
{
  g_autoptr (GMutexLocker) loading = g_mutex_locker_new (&controls->loading);

  if (controls->started && !load (controls, pspec, value, error))
    return FALSE;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&controls->lock);
  GValue *copy = g_value_init (g_new0 (GValue, 1), G_VALUE_TYPE (value));
  g_value_copy (value, copy);
  g_hash_table_insert (controls->given, pspec, copy);
  return TRUE;
}

gboolean
gst_gpu_controls_set (GstGpuControls *controls, guint id, const GValue *value, GParamSpec *pspec)
{
  g_autoptr (GError) error = NULL;

  if (!gst_gpu_settings_is_loaded (pspec)) {
    g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&controls->lock);
    const GstGpuFraming before = controls->settings.framing;

    gst_gpu_settings_set (&controls->settings, id, value);
    return memcmp (&before, &controls->settings.framing, sizeof before) != 0;
  }

  if (!give (controls, pspec, value, &error))
    gst_gpu_report_bad_value (controls->element, error);
  return !error && gst_gpu_settings_is_framing (id);
}

void
gst_gpu_controls_get (GstGpuControls *controls, guint id, GValue *value, GParamSpec *pspec)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&controls->lock);
  const GValue *given = g_hash_table_lookup (controls->given, pspec);

  if (given)
    g_value_copy (given, value);
  else if (!gst_gpu_settings_is_loaded (pspec))
    gst_gpu_settings_get (&controls->settings, id, value);
}

GstGpuSettings
gst_gpu_controls_read (GstGpuControls *controls, const GstGpuFraming *framing)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&controls->lock);

  return gst_gpu_settings_copy (&controls->settings, framing);
}

gboolean
gst_gpu_controls_fit (GstGpuControls *controls, const GstGpuFrameInfo *in,
    const GstGpuFraming *fallback, GstGpuSettings *settings, GError **error)
{
  /* Each round reverts one bad value. */
  for (;;) {
    g_autoptr (GError) problem = NULL;

    g_mutex_lock (&controls->lock);
    if (gst_gpu_framing_check_or_revert (&controls->settings.framing, in, fallback, &problem)) {
      gst_gpu_settings_clear (settings);
      *settings = gst_gpu_settings_copy (&controls->settings, NULL);
    }
    g_mutex_unlock (&controls->lock);

    if (!problem)
      return TRUE;
    if (!fallback) {
      g_propagate_error (error, g_steal_pointer (&problem));
      return FALSE;
    }
    gst_gpu_report_bad_value (controls->element, problem);
  }
}
