/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "memory/budget.h"

#include <string.h>
#include <unistd.h>

#include "util/error.h"

static struct {
  GMutex lock;
  gboolean ready;
  guint64 limit;
  guint64 used[2];
} budget;

gboolean
gst_gpu_parse_size (const gchar *text, guint64 *size)
{
  static const gchar units[] = "KMG";
  const gsize n_digits = strspn (text, "0123456789");
  g_autofree gchar *digits = g_strndup (text, n_digits);
  const gchar *suffix = text + n_digits;
  guint shift = 0;

  if (*suffix) {
    const gchar *unit = strchr (units, g_ascii_toupper (*suffix));
    if (!unit || suffix[1])
      return FALSE;
    shift = 10 * (guint) (unit - units + 1);
  }
  if (!g_ascii_string_to_unsigned (digits, 10, 0, G_MAXUINT64 >> shift, size, NULL))
    return FALSE;
  *size <<= shift;
  return TRUE;
}

static guint64
lowest_limit_on_path (const gchar *mount, const gchar *cgroup, const gchar *file)
{
  g_autofree gchar *path = g_strdup (cgroup);
  guint64 lowest = G_MAXUINT64;

  for (gchar *end = path + strlen (path); end; end = strrchr (path, '/')) {
    *end = '\0';
    g_autofree gchar *name = g_build_filename (mount, path, file, NULL);
    g_autofree gchar *text = NULL;
    guint64 limit;

    if (g_file_get_contents (name, &text, NULL, NULL) &&
        gst_gpu_parse_size (g_strstrip (text), &limit))
      lowest = MIN (lowest, limit);
  }
  return lowest;
}

guint64
gst_gpu_cgroup_memory_limit (const gchar *root, const gchar *cgroups)
{
  g_auto (GStrv) lines = g_strsplit (cgroups, "\n", -1);
  g_autofree gchar *version_1 = g_build_filename (root, "memory", NULL);
  guint64 lowest = G_MAXUINT64;

  for (gchar **line = lines; *line; line++) {
    g_auto (GStrv) fields = g_strsplit (*line, ":", 3);
    guint64 limit = G_MAXUINT64;

    if (g_strv_length (fields) < 3)
      continue;
    if (g_str_equal (fields[1], ""))
      limit = lowest_limit_on_path (root, fields[2], "memory.max");
    else if (g_str_equal (fields[1], "memory"))
      limit = lowest_limit_on_path (version_1, fields[2], "memory.limit_in_bytes");
    lowest = MIN (lowest, limit);
  }
  return lowest;
}

static guint64
usable_memory (void)
{
  const guint64 installed = (guint64) sysconf (_SC_PHYS_PAGES) * (guint64) sysconf (_SC_PAGESIZE);
  g_autofree gchar *cgroups = NULL;

  if (!g_file_get_contents ("/proc/self/cgroup", &cgroups, NULL, NULL))
    return installed;

  const guint64 allowed = gst_gpu_cgroup_memory_limit ("/sys/fs/cgroup", cgroups);
  return MIN (installed, allowed);
}

gboolean
gst_gpu_budget_init (GError **error)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&budget.lock);
  const gchar *text = g_getenv ("GST_GPU_PINNED_LIMIT");

  if (budget.ready)
    return TRUE;

  if (!text || !*text) {
    budget.limit = usable_memory () / 4;
  } else if (!gst_gpu_parse_size (text, &budget.limit)) {
    g_set_error (error, GST_GPU_ERROR, GST_GPU_ERROR_SETTINGS,
        "GST_GPU_PINNED_LIMIT is \"%s\". Give a whole number of bytes with an optional K, M or G, "
        "such as 512M.",
        text);
    return FALSE;
  }
  budget.ready = TRUE;
  return TRUE;
}

guint64
gst_gpu_budget_get_limit (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&budget.lock);

  return budget.limit;
}

void
gst_gpu_budget_set_limit (guint64 limit)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&budget.lock);

  budget.limit = limit;
  budget.ready = TRUE;
}

guint64
gst_gpu_budget_get_used (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&budget.lock);

  return budget.used[GST_GPU_BUDGET_FRAMES] + budget.used[GST_GPU_BUDGET_STAGING];
}

static gsize
ring_size (guint64 limit)
{
  return MIN (limit / 4, GST_GPU_LARGEST_RING) / GST_GPU_SMALLEST_RING * GST_GPU_SMALLEST_RING;
}

gsize
gst_gpu_budget_get_ring_size (void)
{
  return ring_size (gst_gpu_budget_get_limit ());
}

gboolean
gst_gpu_budget_take (GstGpuBudgetUse use, gsize size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&budget.lock);
  guint64 staging = budget.used[GST_GPU_BUDGET_STAGING];

  if (use == GST_GPU_BUDGET_FRAMES)
    staging = MAX (staging, ring_size (budget.limit));

  const guint64 taken = budget.used[GST_GPU_BUDGET_FRAMES] + staging;
  if (taken > budget.limit || size > budget.limit - taken)
    return FALSE;

  budget.used[use] += size;
  return TRUE;
}

void
gst_gpu_budget_give_back (GstGpuBudgetUse use, gsize size)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&budget.lock);

  budget.used[use] -= size;
}
