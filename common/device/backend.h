/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a kind of device implements. Private to this folder. */
#pragma once

#include "device/types.h"

typedef struct _GstGpuStream GstGpuStream;
typedef struct _GstGpuEvent GstGpuEvent;
typedef struct _GstGpuCode GstGpuCode;

typedef enum {
  GST_GPU_EVENT_PLAIN,
  GST_GPU_EVENT_WAKING, /* interrupts the host when it is reached */
  GST_GPU_EVENT_TIMED,
  GST_GPU_N_EVENT_KINDS,
} GstGpuEventKind;

struct _GstGpuDeviceClass {
  GObjectClass parent_class;

  /* As the functions of device.h. */
  guint8 *(*alloc) (GstGpuDevice *device, GstGpuHeap heap, gsize size, GError **error);
  guint8 *(*alloc_shareable) (GstGpuDevice *device, gsize size, int *fd, GError **error);
  guint8 *(*import) (GstGpuDevice *device, int fd, gsize size, GError **error);
  void (*free) (GstGpuDevice *device, GstGpuHeap heap, guint8 *address);
  gboolean (*free_stalls) (GstGpuDevice *device, GstGpuHeap heap, gsize size);
  guint8 *(*pin) (
      GstGpuDevice *device, guint8 *host, gsize size, gboolean read_only, GError **error);
  void (*unpin) (GstGpuDevice *device, guint8 *host);
  const GstGpuKernel *(*load) (GstGpuDevice *device, const GstGpuKernelCode *code, GError **error);

  /* Both or neither are set. */
  void (*enter) (GstGpuDevice *device);
  void (*leave) (GstGpuDevice *device);

  /* As the functions for modules in device.h. All or none are set. */
  gboolean (*get_target) (GstGpuDevice *device, GstGpuTarget *target, GError **error);
  GstGpuCode *(*code_new) (GstGpuDevice *device, gconstpointer image, GError **error);
  void (*code_free) (GstGpuDevice *device, GstGpuCode *code);
  const GstGpuKernel *(*code_find) (GstGpuDevice *device, GstGpuCode *code, const gchar *name);
  GBytes *(*code_read) (GstGpuDevice *device, GstGpuCode *code, const gchar *name);

  /* A stream runs its work in order, and independently of other streams. */
  GstGpuStream *(*stream_new) (GstGpuDevice *device, const gchar *name, GError **error);
  void (*stream_free) (GstGpuDevice *device, GstGpuStream *stream);
  /* Returns when none of the stream's work can touch memory any more, whether it ran or failed. */
  void (*stream_finish) (GstGpuDevice *device, GstGpuStream *stream);

  gboolean (*copy) (
      GstGpuDevice *device, GstGpuStream *stream, const GstGpuCopy *copy, GError **error);
  gboolean (*clear) (
      GstGpuDevice *device, GstGpuStream *stream, guint8 *address, gsize size, GError **error);
  gboolean (*launch) (
      GstGpuDevice *device, GstGpuStream *stream, const GstGpuLaunch *launch, GError **error);
  gboolean (*record) (
      GstGpuDevice *device, GstGpuStream *stream, GstGpuEvent *event, GError **error);
  /* Waits for the event's latest recording; a later one does not affect the wait. */
  gboolean (*wait) (GstGpuDevice *device, GstGpuStream *stream, GstGpuEvent *event, GError **error);

  /* As the functions for foreign streams in queue.h. @event has been recorded, or is to be. */
  gboolean (*foreign_wait) (
      GstGpuDevice *device, gpointer stream, GstGpuEvent *event, GError **error);
  gboolean (*foreign_record) (
      GstGpuDevice *device, gpointer stream, GstGpuEvent *event, GError **error);
  /* Both or neither are set. */
  gboolean (*is_capturing) (GstGpuDevice *device, gpointer stream);
  gboolean (*attach_to_graph) (
      GstGpuDevice *device, gpointer stream, GDestroyNotify notify, gpointer data);
  gboolean (*adopt) (GstGpuDevice *device, guint8 *address, gsize size, GError **error);
  void (*disown) (GstGpuDevice *device, guint8 *address, gsize size); /* may be NULL */
  gpointer (*get_cuda_context) (GstGpuDevice *device);                /* may be NULL */

  /* Whether one side of a copy is in host memory. May be slow. */
  gboolean (*is_on_host) (GstGpuDevice *device, const guint8 *address);

  GstGpuEvent *(*event_new) (GstGpuDevice *device, GstGpuEventKind kind, GError **error);
  void (*event_free) (GstGpuDevice *device, GstGpuEvent *event);
  /* Says whether the event's latest recording has been reached. */
  gboolean (*event_poll) (
      GstGpuDevice *device, GstGpuEvent *event, gboolean *reached, GError **error);
  /* Sleeps until it has. Only for an event that wakes. */
  gboolean (*event_sync) (GstGpuDevice *device, GstGpuEvent *event, GError **error);
  /* The nanoseconds between two timed events that have been reached; negative if @to was first. */
  gboolean (*event_interval) (
      GstGpuDevice *device, GstGpuEvent *from, GstGpuEvent *to, gint64 *interval);
};

static inline GstGpuWork
gst_gpu_work_of_copy (gboolean from_host, gboolean to_host)
{
  if (from_host == to_host)
    return GST_GPU_WORK_COMPUTE;
  return from_host ? GST_GPU_WORK_UPLOAD : GST_GPU_WORK_DOWNLOAD;
}

GstGpuDevice *gst_gpu_cpu_device_open (guint index, GError **error);
GstGpuDevice *gst_gpu_cuda_device_open (guint index, GError **error);

/* The number of the GPU with this @id, or -1. */
gint gst_gpu_cuda_device_find (const gchar *id);

/* For a backend, while it opens. A device that sets no id is known by its name. */
void gst_gpu_device_set_id (GstGpuDevice *device, const gchar *id);
void gst_gpu_device_describe (
    GstGpuDevice *device, const gchar *model, gboolean shares_host_memory);
void gst_gpu_device_set_textures (GstGpuDevice *device, const GstGpuTextures *textures);
void gst_gpu_device_set_shared (GstGpuDevice *device);

/* Events are costly to create, so the device keeps those that no fence uses. */
GstGpuEvent *gst_gpu_device_take_event (GstGpuDevice *device, GstGpuEventKind kind, GError **error);
void gst_gpu_device_return_event (GstGpuDevice *device, GstGpuEvent *event, GstGpuEventKind kind);
