/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "controls.h"
#include "base/messages.h"
#include "process/parsers/file.h"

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
    const GstGpuFraming *now = &controls->settings.framing;
    return memcmp (&before.crop, &now->crop, sizeof now->crop) != 0 ||
        before.direction != now->direction || before.black_level != now->black_level ||
        before.white_level != now->white_level;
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
  /* Each pass of the loop reverts one bad value, until the framing suits the input. */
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

typedef struct {
  GstGpuDevice *device;
  GstGpuStats *stats;
  GstGpuSettings settings;

  GThread *thread;
  gint done; /* atomic */
  GstGpuProgram *program;
  GError *error;
} Build;

struct _GstGpuKernelSlot {
  GstElement *element;
  gboolean is_strict; /* for the next update */

  Build build;            /* the latest */
  GstGpuProgram *program; /* the latest that compiled */
  GstGpuSettings bound;   /* what was last tried with it; its custom field is what runs */
  gboolean is_bound;
};

GstGpuKernelSlot *
gst_gpu_kernel_slot_new (
    GstElement *element, const GstGpuElementQueue *element_queue, gboolean is_first_frame)
{
  GstGpuKernelSlot *slot = g_new0 (GstGpuKernelSlot, 1);

  slot->element = element;
  slot->is_strict = is_first_frame;
  slot->build.device = g_object_ref (gst_gpu_context_get_device (element_queue->context));
  slot->build.stats = gst_gpu_stats_ref (element_queue->stats);
  return slot;
}

void
gst_gpu_kernel_slot_free (GstGpuKernelSlot *slot)
{
  Build *build = &slot->build;

  g_clear_pointer (&build->thread, g_thread_join);
  g_clear_pointer (&build->program, gst_gpu_program_unref);
  g_clear_error (&build->error);
  gst_gpu_settings_clear (&build->settings);
  gst_gpu_settings_clear (&slot->bound);
  g_clear_pointer (&slot->program, gst_gpu_program_unref);
  gst_gpu_stats_unref (build->stats);
  g_object_unref (build->device);
  g_free (slot);
}

static gpointer
run_build (gpointer data)
{
  Build *build = data;
  const GstGpuSource *file = build->settings.kernel_location, *text = build->settings.kernel_source;
  gboolean has_compiled = FALSE;

  if (file && text)
    gst_gpu_refuse (&build->error, "kernel-source is set too.");
  else
    build->program =
        gst_gpu_program_new (build->device, file ? file : text, &has_compiled, &build->error);

  g_autofree gchar *shown = g_filename_display_name (file ? file->name : "");
  g_prefix_error (&build->error, "Cannot use kernel-%s%s. ", file ? "location=" : "source", shown);
  gst_gpu_stats_add (build->stats, GST_GPU_STAT_KERNELS_COMPILED, has_compiled);
  g_atomic_int_set (&build->done, TRUE);
  return NULL;
}

static gboolean
have_same_source (const GstGpuSettings *a, const GstGpuSettings *b)
{
  return a->kernel_location == b->kernel_location && a->kernel_source == b->kernel_source;
}

/* Takes the result of the build, unless @settings ask for other source by now. */
static gboolean
finish_build (GstGpuKernelSlot *slot, const GstGpuSettings *settings, GError **error)
{
  Build *build = &slot->build;

  g_clear_pointer (&build->thread, g_thread_join);
  g_autoptr (GstGpuProgram) program = g_steal_pointer (&build->program);
  g_autoptr (GError) failure = g_steal_pointer (&build->error);
  if (!have_same_source (&build->settings, settings))
    return TRUE;

  if (failure) {
    g_propagate_error (error, g_steal_pointer (&failure));
    return FALSE;
  }
  g_clear_pointer (&slot->program, gst_gpu_program_unref);
  slot->program = g_steal_pointer (&program);
  slot->is_bound = FALSE;
  return TRUE;
}

static gboolean
follow_source (GstGpuKernelSlot *slot, const GstGpuSettings *settings, GError **error)
{
  const gboolean has_source = settings->kernel_location || settings->kernel_source;
  Build *build = &slot->build;

  if (!has_source) {
    g_clear_pointer (&slot->program, gst_gpu_program_unref);
    gst_gpu_settings_clear (&slot->bound);
  }
  if (!build->thread && !have_same_source (&build->settings, settings)) {
    gst_gpu_settings_clear (&build->settings);
    build->settings = gst_gpu_settings_copy (settings, NULL);
    build->done = FALSE;
    if (has_source &&
        !(build->thread = gst_gpu_thread_new ("gpu-compile", run_build, build, error))) {
      gst_gpu_settings_clear (&build->settings);
      return FALSE;
    }
  }
  return !build->thread || !(slot->is_strict || g_atomic_int_get (&build->done)) ||
      finish_build (slot, settings, error);
}

/* Applies changed parameters to the running kernel. Parameters that change while new source
 * compiles are kept for the new kernel. */
static gboolean
follow_values (GstGpuKernelSlot *slot, const GstGpuSettings *settings, GError **error)
{
  GstGpuSettings *bound = &slot->bound;

  if (!slot->program || !have_same_source (&slot->build.settings, settings) || slot->build.thread ||
      (slot->is_bound && bound->kernel_params == settings->kernel_params &&
          bound->kernel_data == settings->kernel_data))
    return TRUE;

  GstGpuCustom *fresh =
      gst_gpu_custom_new (slot->program, settings->kernel_params, settings->kernel_data, error);
  GstGpuCustom *custom = fresh ? fresh : g_steal_pointer (&bound->custom);
  gst_gpu_settings_clear (bound);
  *bound = gst_gpu_settings_copy (settings, NULL);
  bound->custom = custom;
  slot->is_bound = TRUE;
  return fresh != NULL;
}

gboolean
gst_gpu_kernel_slot_update (GstGpuKernelSlot *slot, GstGpuSettings *settings, GError **error)
{
  g_autoptr (GError) problem = NULL;

  if (!follow_source (slot, settings, &problem) || !follow_values (slot, settings, &problem)) {
    if (slot->is_strict) {
      /* Forget what was tried, so that the next frame compiles again and reports the same error. */
      gst_gpu_settings_clear (&slot->build.settings);
      g_propagate_error (error, g_steal_pointer (&problem));
      return FALSE;
    }
    gst_gpu_report_bad_value (slot->element, problem);
  }

  slot->is_strict = FALSE;
  settings->custom = slot->bound.custom ? g_atomic_rc_box_acquire (slot->bound.custom) : NULL;
  return TRUE;
}
