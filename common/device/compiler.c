/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/compiler.h"

#include <glib/gstdio.h>
#include <string.h>
#include <utime.h>

#include "device/nvrtc.h"
#include "device/toolkit.h"

#define DIGEST_SIZE 64
#define LONGEST_LOG 4000

/* A cache entry is the image's SHA-256 in hexadecimal, and then the image. */
static GBytes *
read_entry (const gchar *path)
{
  g_autofree gchar *entry = NULL;
  gsize size;

  if (!g_file_get_contents (path, &entry, &size, NULL) || size <= DIGEST_SIZE)
    return NULL;

  g_autoptr (GBytes) image = g_bytes_new (entry + DIGEST_SIZE, size - DIGEST_SIZE);
  g_autofree gchar *digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, image);
  if (memcmp (entry, digest, DIGEST_SIZE) != 0)
    return NULL;

  /* An entry's time is that of its last use. */
  g_utime (path, NULL);
  return g_steal_pointer (&image);
}

typedef struct {
  gchar *path;
  gint64 size, time;
} CacheFile;

static gint
compare_newest_first (gconstpointer a, gconstpointer b)
{
  const gint64 first = ((const CacheFile *) a)->time, second = ((const CacheFile *) b)->time;

  return (first < second) - (first > second);
}

/* If another process is about to use an entry that is removed here, it just compiles that again. */
static void
trim_cache (const gchar *folder)
{
  g_autoptr (GDir) dir = g_dir_open (folder, 0, NULL);
  g_autoptr (GArray) files = g_array_new (FALSE, FALSE, sizeof (CacheFile));
  gint64 total = 0;

  for (const gchar *name; dir && (name = g_dir_read_name (dir));) {
    g_autofree gchar *path = g_build_filename (folder, name, NULL);
    GStatBuf status;

    if (g_lstat (path, &status) == 0)
      g_array_append_vals (files,
          &(CacheFile){
              .path = g_steal_pointer (&path), .size = status.st_size, .time = status.st_mtime },
          1);
  }

  g_array_sort (files, compare_newest_first);
  for (guint i = 0; i < files->len; i++) {
    const CacheFile *file = &g_array_index (files, CacheFile, i);

    total += file->size;
    if (total > GST_GPU_KERNEL_CACHE_LIMIT)
      g_unlink (file->path);
    g_free (file->path);
  }
}

/* A failure to write the cache is ignored, since it only means compiling again. */
static void
write_entry (const gchar *path, GBytes *image)
{
  g_autofree gchar *folder = g_path_get_dirname (path);
  g_autofree gchar *digest = g_compute_checksum_for_bytes (G_CHECKSUM_SHA256, image);
  g_autoptr (GString) entry = g_string_new (digest);
  g_autoptr (GError) error = NULL;

  g_string_append_len (entry, g_bytes_get_data (image, NULL), (gssize) g_bytes_get_size (image));
  g_mkdir_with_parents (folder, 0700);
  if (!g_file_set_contents_full (
          path, entry->str, (gssize) entry->len, G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
    g_debug ("cannot cache a kernel: %s", error->message);
  trim_cache (folder);
}

static void
add_to_key (GChecksum *key, const gchar *text)
{
  g_checksum_update (key, (const guchar *) text, (gssize) strlen (text) + 1);
}

static gchar *
find_entry (const GstGpuNvrtc *nvrtc, const GstGpuJob *job, const gchar *const *options)
{
  g_autoptr (GChecksum) key = g_checksum_new (G_CHECKSUM_SHA256);

  add_to_key (key, nvrtc->identity);
  add_to_key (key, job->source.name);
  add_to_key (key, job->source.text);
  for (; *options; options++)
    add_to_key (key, *options);
  for (const GstGpuText *header = job->headers; header->name; header++)
    add_to_key (key, header->text);
  return g_build_filename (
      g_get_user_cache_dir (), "gst-gpu", "kernels", g_checksum_get_string (key), NULL);
}

/* Machine code if NVRTC knows the GPU, and else the newest PTX that the GPU can take. */
static gchar *
choose_architecture (const GstGpuNvrtc *nvrtc, int wanted)
{
  int count = 0, best = 0;

  nvrtc->GetNumSupportedArchs (&count);
  g_autofree int *known = g_new0 (int, count);
  nvrtc->GetSupportedArchs (known);
  for (int i = 0; i < count; i++)
    best = known[i] <= wanted ? MAX (best, known[i]) : best;
  return best == wanted || best == 0 ? g_strdup_printf ("-arch=sm_%d", wanted)
                                     : g_strdup_printf ("-arch=compute_%d", best);
}

static GBytes *
fetch (gpointer program, int (*get_size) (gpointer, size_t *), int (*get) (gpointer, char *))
{
  size_t size = 0;

  get_size (program, &size);
  gchar *data = g_malloc0 (size + 1);
  if (size > 0)
    get (program, data);
  return g_bytes_new_take (data, size + 1);
}

static GBytes *
run (const GstGpuNvrtc *nvrtc, const GstGpuJob *job, const gchar *const *options, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  g_autoptr (GPtrArray) texts = g_ptr_array_new ();
  gpointer program = NULL;
  GBytes *image = NULL;

  for (const GstGpuText *header = job->headers; header->name; header++) {
    g_ptr_array_add (names, (gpointer) header->name);
    g_ptr_array_add (texts, (gpointer) header->text);
  }

  int result = nvrtc->CreateProgram (&program, job->source.text, job->source.name, (int) names->len,
      (const char *const *) texts->pdata, (const char *const *) names->pdata);
  if (result == 0)
    result = nvrtc->CompileProgram (program, (int) g_strv_length ((gchar **) options), options);

  if (result != 0) {
    g_autoptr (GBytes) log = fetch (program, nvrtc->GetProgramLogSize, nvrtc->GetProgramLog);
    const gchar *text = g_bytes_get_data (log, NULL);
    g_autofree gchar *valid = g_utf8_make_valid (text, (gssize) strnlen (text, LONGEST_LOG));

    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS, "It does not compile:\n%s",
        g_strchomp (valid));
  } else if (g_str_has_prefix (options[0], "-arch=sm_")) {
    image = fetch (program, nvrtc->GetCUBINSize, nvrtc->GetCUBIN);
  } else {
    image = fetch (program, nvrtc->GetPTXSize, nvrtc->GetPTX);
  }
  nvrtc->DestroyProgram (&program);
  return image;
}

gboolean
gst_gpu_compiler_get_any_target (GstGpuTarget *target)
{
  /* A GPU that is newer than NVRTC gets its newest PTX, and so every feature. */
  *target = (GstGpuTarget){ .architecture = G_MAXINT, .cuda_version = GST_GPU_NEWEST_TOOLKIT };
  return gst_gpu_nvrtc_get (target->cuda_version, NULL) != NULL;
}

GBytes *
gst_gpu_compile (const GstGpuJob *job, gboolean *was_cached, GError **error)
{
  const GstGpuNvrtc *nvrtc = gst_gpu_nvrtc_get (job->target.cuda_version, error);

  *was_cached = FALSE;
  if (!nvrtc)
    return NULL;

  g_autofree gchar *architecture = choose_architecture (nvrtc, job->target.architecture);
  /* The user's helper functions need no __device__, and the one message is the error. */
  const gchar *const options[] = { architecture, "-std=c++17", "-default-device", "-lineinfo", "-w",
    NULL };
  g_autofree gchar *path = job->reads_files ? NULL : find_entry (nvrtc, job, options);
  GBytes *image = path ? read_entry (path) : NULL;

  *was_cached = image != NULL;
  if (!image && (image = run (nvrtc, job, options, error)) && path)
    write_entry (path, image);
  return image;
}
