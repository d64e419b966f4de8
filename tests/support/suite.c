/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/suite.h"

#include <ftw.h>
#include <glib/gstdio.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* GLib abandons a table that its constructor allocated, so leaks count only from main() on. */
__attribute__ ((used, section (".preinit_array"))) static void (*const before_all) (
    void) = __lsan_disable;
#define start_counting_leaks __lsan_enable
#else
#define start_counting_leaks() ((void) 0)
#endif

/* The exit status that meson reports as a skip. */
#define SKIPPED 77

/* In seconds. What a failed test leaves running can hang the exit. */
#define PATIENCE 30

static GstGpuContext *context;
static gboolean is_partial;

static struct {
  GstGpuContext *context;
  GMutex lock;
  GCond opened;
  gint closed; /* a GstGpuWork, or -1 */
  gint n_delays;
} mock;

GstGpuContext *
suite_context (void)
{
  return context;
}

GstGpuDevice *
mock_device (void)
{
  if (!mock.context)
    mock.context = gst_gpu_context_get (MOCK, NULL);
  return gst_gpu_context_get_device (mock.context);
}

static void
delay (GstGpuWork work, gpointer most)
{
  /* Relaxed, and with no lock, so that it orders nothing in ThreadSanitizer's eyes. */
  const guint n = (guint) __atomic_add_fetch (&mock.n_delays, 1, __ATOMIC_RELAXED);

  g_usleep ((n * 2654435761u >> 8) % GPOINTER_TO_UINT (most));
}

void
mock_delay_at_random (guint most)
{
  gst_gpu_cpu_device_set_hook (mock_device (), delay, GUINT_TO_POINTER (most));
}

static void
wait_at_gate (GstGpuWork work, gpointer unused)
{
  g_mutex_lock (&mock.lock);
  while (mock.closed == (gint) work)
    g_cond_wait (&mock.opened, &mock.lock);
  g_mutex_unlock (&mock.lock);
}

static void
set_gate (gint closed)
{
  g_mutex_lock (&mock.lock);
  mock.closed = closed;
  g_cond_broadcast (&mock.opened);
  g_mutex_unlock (&mock.lock);
}

void
mock_close_gate (GstGpuWork work)
{
  set_gate ((gint) work);
  gst_gpu_cpu_device_set_hook (mock_device (), wait_at_gate, NULL);
}

void
mock_open_gate (void)
{
  set_gate (-1);
}

static void
close_mock (void)
{
  mock_open_gate ();
  if (mock.context) {
    /* A thread that has posted its last message may still be letting go. */
    wait_until (g_atomic_int_get (&G_OBJECT (mock.context)->ref_count) == 1);
    gst_clear_object (&mock.context);
  }
}

/* Directly, because the registry's helper program cannot load one that was built with a sanitizer.
 */
static gboolean
load_plugin (const gchar *program, GError **error)
{
  g_autofree gchar *folder = g_path_get_dirname (program);
  g_autofree gchar *path = g_build_filename (folder, "..", "plugins", "libgstgpu.so", NULL);
  g_autoptr (GstPlugin) plugin = gst_plugin_load_file (path, error);

  return plugin != NULL;
}

void
skip_unless (gboolean has_it, const gchar *needs)
{
  if (has_it)
    return;

  g_print ("This needs %s.\n", needs);
  g_rmdir (g_get_user_cache_dir ());
  exit (SKIPPED);
}

gboolean
can_run (gboolean has_it, const gchar *needs)
{
  if (!has_it) {
    g_print ("# not run: some tests need %s\n", needs);
    is_partial = TRUE;
  }
  return has_it;
}

gboolean
is_on_gpu (void)
{
  return g_str_has_prefix (gst_gpu_context_get_device_name (context), "cuda");
}

void
skip_without_gpu (void)
{
  skip_unless (is_on_gpu (), "a GPU");
}

gboolean
has_element (const gchar *name)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (name);

  return factory != NULL;
}

gboolean
is_soaking (void)
{
  return g_strcmp0 (g_getenv ("GST_GPU_SOAK"), "1") == 0;
}

static int
remove_entry (const char *path, const struct stat *status, int type, struct FTW *place)
{
  return remove (path);
}

int
main (int argc, char **argv)
{
  start_counting_leaks ();

  g_autofree gchar *name = g_path_get_basename (argv[0]);
  g_autoptr (GError) error = NULL;

  /* CUDA does not survive a fork, and takes long to start. */
  g_setenv ("CK_FORK", "no", TRUE);
  /* Each result at once, because a test that fails can leave a thread that never ends. */
  g_setenv ("CK_TAP_LOG_FILE_NAME", "-", FALSE);
  g_setenv ("GST_GPU_DEVICE", "cpu", FALSE);
  g_autofree gchar *cache = g_dir_make_tmp ("gst-gpu-cache-XXXXXX", NULL);
  g_setenv ("XDG_CACHE_HOME", cache, TRUE);
  gst_check_init (&argc, &argv);
  g_log_set_always_fatal (G_LOG_LEVEL_WARNING | G_LOG_LEVEL_CRITICAL);

  if (load_plugin (argv[0], &error))
    context = gst_gpu_context_get (g_getenv ("GST_GPU_DEVICE"), &error);
  if (!context) {
    g_printerr ("%s\n", error->message);
    return 1;
  }

  Suite *suite = suite_create (name);
  TCase *tests = tcase_create ("general");
  suite_add_tcase (suite, tests);
  tcase_add_checked_fixture (tests, NULL, close_mock);
  add_tests (tests);

  const int n_failed = gst_check_run_suite (suite, name, argv[0]);
  gst_object_unref (context);
  nftw (cache, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  if (n_failed > 0) {
    alarm (PATIENCE);
    return 1;
  }
  return is_partial ? SKIPPED : 0;
}
