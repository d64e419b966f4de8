/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells ThreadSanitizer about the synchronisation inside GLib and GStreamer, which are not
 * instrumented and do not use pthread locks. Suppressing those libraries instead would hide every
 * race that has one of them on its stack. Linked into each test program of such a build. */
#include <dlfcn.h>
#include <gst/gst.h>

void __tsan_acquire (void *address);
void __tsan_release (void *address);

#define NEXT(name) \
  ({ \
    static void *next_; \
    if (!__atomic_load_n (&next_, __ATOMIC_RELAXED)) \
      __atomic_store_n (&next_, dlsym (RTLD_NEXT, #name), __ATOMIC_RELAXED); \
    (__typeof__ (&(name))) __atomic_load_n (&next_, __ATOMIC_RELAXED); \
  })

void
g_mutex_lock (GMutex *mutex)
{
  NEXT (g_mutex_lock) (mutex);
  __tsan_acquire (mutex);
}

gboolean
g_mutex_trylock (GMutex *mutex)
{
  const gboolean locked = NEXT (g_mutex_trylock) (mutex);

  if (locked)
    __tsan_acquire (mutex);
  return locked;
}

void
g_mutex_unlock (GMutex *mutex)
{
  __tsan_release (mutex);
  NEXT (g_mutex_unlock) (mutex);
}

void
g_cond_wait (GCond *cond, GMutex *mutex)
{
  __tsan_release (mutex);
  NEXT (g_cond_wait) (cond, mutex);
  __tsan_acquire (mutex);
}

gboolean
g_cond_wait_until (GCond *cond, GMutex *mutex, gint64 end)
{
  __tsan_release (mutex);
  const gboolean signalled = NEXT (g_cond_wait_until) (cond, mutex, end);
  __tsan_acquire (mutex);
  return signalled;
}

#undef g_once_init_enter
#undef g_once_init_leave

gboolean
g_once_init_enter (volatile void *location)
{
  const gboolean first = NEXT (g_once_init_enter) (location);

  __tsan_acquire ((void *) location);
  return first;
}

void
g_once_init_leave (volatile void *location, gsize value)
{
  __tsan_release ((void *) location);
  NEXT (g_once_init_leave) (location, value);
}

/* Drops a reference that is not the last, with atomics that the sanitizer sees. */
static gboolean
drop_spare_reference (gint *refs)
{
  gint count = __atomic_load_n (refs, __ATOMIC_ACQUIRE);

  while (count > 1) {
    if (__atomic_compare_exchange_n (
            refs, &count, count - 1, TRUE, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      return TRUE;
  }
  __tsan_release (refs); /* for a buffer's next user, if a pool takes it back */
  return FALSE;
}

/* A buffer drops its memories inside the library. Whoever has let go of the buffer is done with
 * them before their data is destroyed. */
__attribute__ ((no_sanitize_thread)) static void
release_memories (GstBuffer *buffer)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    for (GstMemory *memory = gst_buffer_peek_memory (buffer, i); memory; memory = memory->parent)
      __tsan_release (&memory->mini_object.priv_pointer);
  }
}

static void
acquire_if_dying (gpointer unused, GstMiniObject *object)
{
  if (g_atomic_int_get (&object->refcount) == 0)
    __tsan_acquire (&object->priv_pointer);
}

/* The weak reference is notified before @destroy is called. */
void
gst_mini_object_set_qdata (
    GstMiniObject *object, GQuark quark, gpointer data, GDestroyNotify destroy)
{
  if (destroy && object->type == GST_TYPE_MEMORY)
    gst_mini_object_weak_ref (object, acquire_if_dying, NULL);
  NEXT (gst_mini_object_set_qdata) (object, quark, data, destroy);
}

/* A dispose function runs before that, and looks the data up. */
gpointer
gst_mini_object_get_qdata (GstMiniObject *object, GQuark quark)
{
  acquire_if_dying (NULL, object);
  return NEXT (gst_mini_object_get_qdata) (object, quark);
}

void
gst_mini_object_unref (GstMiniObject *object)
{
  if (GST_IS_BUFFER (object))
    release_memories (GST_BUFFER (object));
  if (!drop_spare_reference (&object->refcount))
    NEXT (gst_mini_object_unref) (object);
}

void
g_object_unref (gpointer object)
{
  if (!drop_spare_reference ((gint *) &((GObject *) object)->ref_count))
    NEXT (g_object_unref) (object);
}

static _Thread_local GDestroyNotify clear_box;

static void
acquire_and_clear_box (gpointer box)
{
  __tsan_acquire (box);
  if (clear_box)
    clear_box (box);
}

void
g_atomic_rc_box_release_full (gpointer box, GDestroyNotify clear)
{
  __tsan_release (box);
  clear_box = clear;
  NEXT (g_atomic_rc_box_release_full) (box, acquire_and_clear_box);
}

gboolean
gst_mini_object_is_writable (const GstMiniObject *object)
{
  const gboolean writable = NEXT (gst_mini_object_is_writable) (object);

  __tsan_acquire ((void *) &object->refcount);
  return writable;
}

GstFlowReturn
gst_buffer_pool_acquire_buffer (
    GstBufferPool *pool, GstBuffer **buffer, GstBufferPoolAcquireParams *params)
{
  const GstFlowReturn flow = NEXT (gst_buffer_pool_acquire_buffer) (pool, buffer, params);

  if (flow == GST_FLOW_OK)
    __tsan_acquire (&GST_MINI_OBJECT (*buffer)->refcount);
  return flow;
}

/* The last reference is often dropped inside the library, which then frees the object. */
static void
acquire_references (gpointer memory)
{
  G_STATIC_ASSERT (offsetof (GstMiniObject, refcount) == offsetof (GObject, ref_count));

  if (memory)
    __tsan_acquire ((char *) memory + offsetof (GstMiniObject, refcount));
}

void (g_free) (gpointer memory)
{
  acquire_references (memory);
  NEXT (g_free) (memory);
}

/* A GObject lies after its private data, on a multiple of 16 bytes. */
void
g_slice_free1 (gsize size, gpointer memory)
{
  for (gsize offset = 0; memory && offset < size; offset += 16)
    acquire_references ((char *) memory + offset);
  NEXT (g_slice_free1) (size, memory);
}

gboolean
g_object_replace_qdata (GObject *object, GQuark quark, gpointer old, gpointer data,
    GDestroyNotify destroy, GDestroyNotify *old_destroy)
{
  __tsan_release (&object->qdata);
  return NEXT (g_object_replace_qdata) (object, quark, old, data, destroy, old_destroy);
}

gpointer
g_object_get_qdata (GObject *object, GQuark quark)
{
  gpointer data = NEXT (g_object_get_qdata) (object, quark);

  __tsan_acquire (&object->qdata);
  return data;
}

void
g_async_queue_push (GAsyncQueue *queue, gpointer data)
{
  __tsan_release (data);
  NEXT (g_async_queue_push) (queue, data);
}

static gpointer
received (gpointer data)
{
  if (data)
    __tsan_acquire (data);
  return data;
}

gpointer
g_async_queue_try_pop (GAsyncQueue *queue)
{
  return received (NEXT (g_async_queue_try_pop) (queue));
}

gpointer
g_async_queue_timeout_pop (GAsyncQueue *queue, guint64 timeout)
{
  return received (NEXT (g_async_queue_timeout_pop) (queue, timeout));
}

typedef struct {
  GFunc func;
  gpointer user_data;
} PoolFunc;

static void
run_pool_func (gpointer data, gpointer wrapped)
{
  const PoolFunc *pool_func = wrapped;

  received (data);
  pool_func->func (data, pool_func->user_data);
}

GThreadPool *
g_thread_pool_new (
    GFunc func, gpointer user_data, gint max_threads, gboolean exclusive, GError **error)
{
  PoolFunc *wrapped = g_memdup2 (&(PoolFunc){ func, user_data }, sizeof (PoolFunc));

  return NEXT (g_thread_pool_new) (run_pool_func, wrapped, max_threads, exclusive, error);
}

gboolean
g_thread_pool_push (GThreadPool *pool, gpointer data, GError **error)
{
  __tsan_release (data);
  return NEXT (g_thread_pool_push) (pool, data, error);
}

/* A GAsyncQueue frees its list node, and the table of quarks compares its names, under locks that
 * GLib takes without calling the above. Fontconfig shares its caches through atomics, and
 * the C library frees the thread-local variables of a thread that has ended. */
const char *__tsan_default_suppressions (void);

const char *
__tsan_default_suppressions (void)
{
  return "race:^g_queue_pop_tail$\nrace:^g_str_equal$\nrace:libfontconfig.so\n"
         "race:_dl_deallocate_tls\n";
}
