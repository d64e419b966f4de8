/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "device/link.h"

/* How many copies may overtake each other. Enough for the engine always to have the next one. */
#define SLACK 8
/* How many copies may be with the driver before the next one waits on the host. */
#define BACKLOG 64
/* Enough to reach back past every copy that some hundred streams have in flight. */
#define HISTORY 1024

typedef struct {
  GstGpuFence *ready, *done;
} Turn;

/* An obstacle is a fence that a queue waits for besides its copy's input. It holds up every later
 * copy on that queue too. */
typedef struct {
  const GstGpuQueue *queue; /* only ever compared */
  GstGpuFence *fence;
} Obstacle;

struct _GstGpuLink {
  GMutex lock;
  Turn turns[HISTORY];
  guint next;
  GArray *obstacles; /* usually empty */
};

static void
obstacle_clear (gpointer obstacle)
{
  gst_gpu_fence_unref (((Obstacle *) obstacle)->fence);
}

GstGpuLink *
gst_gpu_link_new (void)
{
  GstGpuLink *link = g_new0 (GstGpuLink, 1);

  g_mutex_init (&link->lock);
  link->obstacles = g_array_new (FALSE, FALSE, sizeof (Obstacle));
  g_array_set_clear_func (link->obstacles, obstacle_clear);
  return link;
}

static void
turn_clear (const Turn *turn)
{
  gst_gpu_fence_unref (turn->ready);
  gst_gpu_fence_unref (turn->done);
}

void
gst_gpu_link_free (GstGpuLink *link)
{
  for (guint i = 0; i < HISTORY; i++)
    turn_clear (&link->turns[i]);
  g_array_unref (link->obstacles);
  g_mutex_clear (&link->lock);
  g_free (link);
}

/* Returns one that has not ended, or NULL, and forgets those that have. Called with the lock held.
 */
static GstGpuFence *
find_obstacle (GstGpuLink *link, const GstGpuQueue *queue)
{
  for (guint i = link->obstacles->len; i-- > 0;) {
    const Obstacle *obstacle = &g_array_index (link->obstacles, Obstacle, i);

    if (obstacle->queue != queue)
      continue;
    if (!gst_gpu_fence_has_ended (obstacle->fence))
      return obstacle->fence;
    g_array_remove_index_fast (link->obstacles, i);
  }
  return NULL;
}

/* The end of a copy at least @least_age turns old whose input is ready, or NULL. The search stops
 * at a copy on @own, which may be NULL. */
static GstGpuFence *
find_predecessor (GstGpuLink *link, guint least_age, const GstGpuQueue *own)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&link->lock);

  /* The search goes back in growing steps, because asking the driver about a fence takes time. */
  for (guint age = least_age; age <= HISTORY; age += age / 4) {
    const Turn *turn = &link->turns[(link->next - age) % HISTORY];

    if (!turn->done || gst_gpu_fence_get_queue (turn->done) == own)
      break;
    if (gst_gpu_fence_has_ended (turn->ready) &&
        !find_obstacle (link, gst_gpu_fence_get_queue (turn->done)))
      return gst_gpu_fence_ref (turn->done);
  }
  return NULL;
}

gboolean
gst_gpu_link_wait_turn (GstGpuLink *link, GstGpuQueue *queue, GError **error)
{
  g_autoptr (GstGpuFence) backlog = find_predecessor (link, BACKLOG, NULL);

  /* A failure of that copy is ignored here, because its own stream reports it. */
  gst_gpu_fence_wait (backlog, NULL);

  g_autoptr (GstGpuFence) predecessor = find_predecessor (link, SLACK, queue);
  return gst_gpu_queue_wait (queue, predecessor, error);
}

void
gst_gpu_link_add_obstacle (GstGpuLink *link, const GstGpuQueue *queue, GstGpuFence *fence)
{
  if (!fence || gst_gpu_fence_get_queue (fence) == queue || gst_gpu_fence_has_ended (fence))
    return;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&link->lock);
  for (guint i = link->obstacles->len; i-- > 0;) {
    if (gst_gpu_fence_has_ended (g_array_index (link->obstacles, Obstacle, i).fence))
      g_array_remove_index_fast (link->obstacles, i);
  }
  g_array_append_vals (
      link->obstacles, &(Obstacle){ .queue = queue, .fence = gst_gpu_fence_ref (fence) }, 1);
}

static GstGpuFence *
ref_obstacle (GstGpuLink *link, const GstGpuQueue *queue)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&link->lock);
  GstGpuFence *fence = find_obstacle (link, queue);

  return fence ? gst_gpu_fence_ref (fence) : NULL;
}

void
gst_gpu_link_wait_for_obstacles (GstGpuLink *link, const GstGpuQueue *queue)
{
  for (GstGpuFence *fence; (fence = ref_obstacle (link, queue)); gst_gpu_fence_unref (fence))
    gst_gpu_fence_wait (fence, NULL);
}

void
gst_gpu_link_add (GstGpuLink *link, GstGpuFence *ready, GstGpuFence *done)
{
  g_mutex_lock (&link->lock);
  Turn *place = &link->turns[link->next++ % HISTORY];
  Turn oldest = *place;
  *place =
      (Turn){ .ready = ready ? gst_gpu_fence_ref (ready) : NULL, .done = gst_gpu_fence_ref (done) };
  g_mutex_unlock (&link->lock);

  turn_clear (&oldest);
}
