/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/crew.h"

struct _GstGpuCrew {
  GFunc work;
  gpointer user_data;
  GPtrArray *threads;
  GMutex lock;
  GCond added;
  GQueue jobs;
  gboolean quit;
};

static gpointer
take_job (GstGpuCrew *crew)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&crew->lock);

  while (!crew->quit && g_queue_is_empty (&crew->jobs))
    g_cond_wait (&crew->added, &crew->lock);
  return g_queue_pop_head (&crew->jobs);
}

static gpointer
run (gpointer data)
{
  GstGpuCrew *crew = data;

  for (gpointer job; (job = take_job (crew));)
    crew->work (job, crew->user_data);
  return NULL;
}

GstGpuCrew *
gst_gpu_crew_new (const gchar *name, guint count, GFunc work, gpointer user_data)
{
  GstGpuCrew *crew = g_new (GstGpuCrew, 1);

  *crew = (GstGpuCrew){ work, user_data, g_ptr_array_new () };
  g_mutex_init (&crew->lock);
  g_cond_init (&crew->added);
  for (guint i = 0; i < count; i++)
    g_ptr_array_add (crew->threads, g_thread_new (name, run, crew));
  return crew;
}

void
gst_gpu_crew_free (GstGpuCrew *crew)
{
  g_mutex_lock (&crew->lock);
  crew->quit = TRUE;
  g_cond_broadcast (&crew->added);
  g_mutex_unlock (&crew->lock);

  for (guint i = 0; i < crew->threads->len; i++)
    g_thread_join (crew->threads->pdata[i]);
  g_ptr_array_unref (crew->threads);
  g_cond_clear (&crew->added);
  g_mutex_clear (&crew->lock);
  g_free (crew);
}

void
gst_gpu_crew_add (GstGpuCrew *crew, gpointer job)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&crew->lock);

  g_queue_push_tail (&crew->jobs, job);
  g_cond_signal (&crew->added);
}
