/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "storage/thread-group.h"

struct _GstGpuThreadGroup {
  GFunc work;
  gpointer user_data;
  GPtrArray *threads;
  GMutex lock;
  GCond added;
  GQueue jobs;
  gboolean quit;
};

static gpointer
take_job (GstGpuThreadGroup *group)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&group->lock);

  while (!group->quit && g_queue_is_empty (&group->jobs))
    g_cond_wait (&group->added, &group->lock);
  return g_queue_pop_head (&group->jobs);
}

static gpointer
run (gpointer data)
{
  GstGpuThreadGroup *group = data;

  for (gpointer job; (job = take_job (group));)
    group->work (job, group->user_data);
  return NULL;
}

GstGpuThreadGroup *
gst_gpu_thread_group_new (const gchar *name, guint count, GFunc work, gpointer user_data)
{
  GstGpuThreadGroup *group = g_new (GstGpuThreadGroup, 1);

  *group =
      (GstGpuThreadGroup){ .work = work, .user_data = user_data, .threads = g_ptr_array_new () };
  g_mutex_init (&group->lock);
  g_cond_init (&group->added);
  for (GThread *thread;
       group->threads->len < count && (thread = g_thread_try_new (name, run, group, NULL));)
    g_ptr_array_add (group->threads, thread);
  return group;
}

void
gst_gpu_thread_group_free (GstGpuThreadGroup *group)
{
  g_mutex_lock (&group->lock);
  group->quit = TRUE;
  g_cond_broadcast (&group->added);
  g_mutex_unlock (&group->lock);

  for (guint i = 0; i < group->threads->len; i++)
    g_thread_join (group->threads->pdata[i]);
  g_ptr_array_unref (group->threads);
  g_cond_clear (&group->added);
  g_mutex_clear (&group->lock);
  g_free (group);
}

void
gst_gpu_thread_group_add (GstGpuThreadGroup *group, gpointer job)
{
  if (group->threads->len == 0) {
    group->work (job, group->user_data);
    return;
  }

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&group->lock);
  g_queue_push_tail (&group->jobs, job);
  g_cond_signal (&group->added);
}
