/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trace/chrome.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "util/io.h"

#define MOST_BUFFERED (16 << 20)
#define HOST 1
#define DEVICE 2
#define HEAD \
  "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n" \
  "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,\"args\":{\"name\":\"threads\"}},\n" \
  "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":2,\"args\":{\"name\":\"device queues\"}}"
#define TAIL "\n]}\n"

/* A thread of GStreamer's pool changes its name with each task, so the name is read again after
 * this many nanoseconds. */
#define NAME_LIFE 1000000000

struct _GstGpuChrome {
  gchar *path;
  int fd;       /* -1 after a failure */
  guint64 size; /* without the tail */
  gint64 origin;

  GMutex lock;
  GString *text;
  guint64 n_lost, n_arrows;
  guint named_queues[256]; /* by the low bits of the id */
};

GstGpuChrome *
gst_gpu_chrome_new (const gchar *path, GError **error)
{
  /* Opening a pipe would wait for its reader. */
  const int fd = open (path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0666);

  if (fd < 0) {
    gst_gpu_fail_on_file (error, GST_GPU_ERROR_WRITE, "write", path);
    return NULL;
  }

  GstGpuChrome *chrome = g_new (GstGpuChrome, 1);
  *chrome = (GstGpuChrome){
    .path = g_strdup (path), .fd = fd, .origin = gst_gpu_now (), .text = g_string_new (HEAD)
  };
  g_mutex_init (&chrome->lock);
  return chrome;
}

static void
append_name (GString *text, const gchar *name)
{
  g_autofree gchar *valid = g_utf8_make_valid (name, -1);

  g_string_append (text, "\"name\":\"");
  for (const gchar *c = valid; *c; c++) {
    if ((guchar) *c < ' ' || *c == '"' || *c == '\\')
      g_string_append_printf (text, "\\u%04x", *c);
    else
      g_string_append_c (text, *c);
  }
  g_string_append_c (text, '"');
}

/* In microseconds, with a point whatever the locale. */
static void
append_time (GString *text, const gchar *key, gint64 time)
{
  gchar field[48];

  time = MAX (time, 0);
  g_snprintf (field, sizeof field, "\"%s\":%" G_GINT64_FORMAT ".%03d,", key, time / 1000,
      (int) (time % 1000));
  g_string_append (text, field);
}

static void
open_event (GString *text, gchar phase, const gchar *category, int process, guint track)
{
  gchar start[96];

  g_snprintf (start, sizeof start, ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%u,", phase,
      category, process, track);
  g_string_append (text, start);
}

static void
name_track (GString *text, int process, guint track, const gchar *name)
{
  open_event (text, 'M', "__metadata", process, track);
  g_string_append (text, "\"name\":\"thread_name\",\"args\":{");
  append_name (text, name);
  g_string_append (text, "}}");
}

/* Leaves the event open for more fields. */
static void
open_slice (GstGpuChrome *chrome, int process, guint track, const gchar *category,
    const gchar *name, gint64 start, gint64 end)
{
  open_event (chrome->text, 'X', category, process, track);
  append_time (chrome->text, "ts", start - chrome->origin);
  append_time (chrome->text, "dur", end - start);
  append_name (chrome->text, name);
}

/* Called with the lock held. */
static gboolean
has_room (GstGpuChrome *chrome)
{
  chrome->n_lost += chrome->text->len >= MOST_BUFFERED;
  return chrome->text->len < MOST_BUFFERED;
}

void
gst_gpu_chrome_add_slice (
    GstGpuChrome *chrome, const gchar *category, const gchar *name, gint64 start, gint64 end)
{
  static _Thread_local gint64 named_at;
  static _Thread_local guint thread;
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&chrome->lock);

  if (!has_room (chrome))
    return;

  if (!thread || end - named_at > NAME_LIFE) {
    gchar thread_name[32] = "";

    named_at = end;
    thread = (guint) gettid ();
    pthread_getname_np (pthread_self (), thread_name, sizeof thread_name);
    name_track (chrome->text, HOST, thread, thread_name);
  }
  open_slice (chrome, HOST, thread, category, name, start, end);
  g_string_append_c (chrome->text, '}');
}

static void
add_arrow_end (GstGpuChrome *chrome, gchar phase, int process, guint track, gint64 time)
{
  open_event (chrome->text, phase, "arrow", process, track);
  append_time (chrome->text, "ts", time - chrome->origin);
  g_string_append_printf (chrome->text,
      "\"name\":\"submit\",\"bp\":\"e\",\"id\":%" G_GUINT64_FORMAT "}", chrome->n_arrows);
}

void
gst_gpu_chrome_add_work (GstGpuChrome *chrome, const GstGpuTimedWork *work)
{
  static const gchar *const categories[GST_GPU_N_WORK] = { "upload", "compute", "download" };
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&chrome->lock);
  guint *named = &chrome->named_queues[work->queue_id % G_N_ELEMENTS (chrome->named_queues)];

  if (!has_room (chrome))
    return;

  if (*named != work->queue_id) {
    g_autofree gchar *name = g_strdup_printf ("%s on %s", work->queue_name, work->device_name);

    *named = work->queue_id;
    name_track (chrome->text, DEVICE, work->queue_id, name);
  }

  open_slice (
      chrome, DEVICE, work->queue_id, categories[work->kind], work->name, work->start, work->end);
  g_string_append_printf (chrome->text, ",\"args\":{\"bytes\":%" G_GSIZE_FORMAT, work->size);
  if (work->since)
    g_string_append_printf (chrome->text, ",\"frame\":%" G_GUINT64_FORMAT, work->task.frame);
  g_string_append_printf (chrome->text, ",\"timer\":\"%s\"}}", work->is_exact ? "cupti" : "events");

  chrome->n_arrows++;
  add_arrow_end (chrome, 's', HOST, (guint) work->thread, work->submitted);
  add_arrow_end (chrome, 'f', DEVICE, work->queue_id, work->start);
}

gboolean
gst_gpu_chrome_flush (GstGpuChrome *chrome, GError **error)
{
  g_mutex_lock (&chrome->lock);
  g_autoptr (GString) text = chrome->text;
  chrome->text = g_string_sized_new (text->len);
  g_mutex_unlock (&chrome->lock);

  if (chrome->fd < 0 || text->len == 0)
    return TRUE;

  g_string_append (text, TAIL);
  if (gst_gpu_write_all (chrome->fd, text->str, text->len, chrome->size)) {
    chrome->size += text->len - strlen (TAIL);
    return TRUE;
  }

  /* What was written before stays readable. */
  gst_gpu_fail_on_file (error, GST_GPU_ERROR_WRITE, "write", chrome->path);
  if (chrome->size > 0 && ftruncate (chrome->fd, (off_t) chrome->size) == 0)
    gst_gpu_write_all (chrome->fd, TAIL, strlen (TAIL), chrome->size);
  close (chrome->fd);
  chrome->fd = -1;
  return FALSE;
}

guint64
gst_gpu_chrome_take_lost (GstGpuChrome *chrome)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&chrome->lock);
  const guint64 n_lost = chrome->n_lost;

  chrome->n_lost = 0;
  return n_lost;
}
