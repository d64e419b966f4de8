/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/fake-cufile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "storage/cufile.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define SECTOR 4096
#define STATUS(code) ((GstGpuCufileStatus){ code })

FakeCufile fake_cufile;

GstGpuCufileStatus
cuFileDriverOpen (void)
{
  return STATUS (0);
}

GstGpuCufileStatus
cuFileDriverGetProperties (GstGpuCufileProperties *properties)
{
  properties->driver_major = fake_cufile.has_driver ? 2 : 0;
  properties->features = fake_cufile.has_p2pdma ? GST_GPU_CUFILE_HAS_P2PDMA : 0;
  properties->controls = fake_cufile.allows_compat ? GST_GPU_CUFILE_ALLOWS_COMPAT : 0;
  return STATUS (0);
}

GstGpuCufileStatus
cuFileHandleRegister (gpointer *handle, GstGpuCufileDescription *description)
{
  *handle = GINT_TO_POINTER (description->handle.fd);
  g_atomic_int_add (&fake_cufile.n_handles, fake_cufile.handle_error == 0);
  return STATUS (fake_cufile.handle_error);
}

void
cuFileHandleDeregister (gpointer handle)
{
  g_atomic_int_add (&fake_cufile.n_handles, -1);
}

GstGpuCufileStatus
cuFileBufRegister (const void *base, size_t size, int flags)
{
  g_atomic_int_add (&fake_cufile.n_buffers, fake_cufile.buffer_error == 0);
  return STATUS (fake_cufile.buffer_error);
}

GstGpuCufileStatus
cuFileBufDeregister (const void *base)
{
  g_atomic_int_add (&fake_cufile.n_buffers, -1);
  return STATUS (0);
}

static ssize_t
move (gboolean writes, int fd, guint8 *base, size_t size, off_t in_file, off_t in_buffer)
{
  g_atomic_int_inc (&fake_cufile.n_calls);
  g_atomic_int_add (
      &fake_cufile.n_unaligned, (size | in_file) % MAX (fake_cufile.alignment, SECTOR) != 0);
  if (fake_cufile.io_error) {
    errno = fake_cufile.io_error;
    return fake_cufile.io_error > 5000 ? -fake_cufile.io_error : -1;
  }

  size = fake_cufile.most_bytes ? MIN (size, fake_cufile.most_bytes) : size;
  guint8 *bounce = aligned_alloc (SECTOR, (size / SECTOR + 1) * SECTOR);
  const ssize_t count = writes ? pwrite (fd, memcpy (bounce, base + in_buffer, size), size, in_file)
                               : pread (fd, bounce, size, in_file);
  if (!writes && count > 0)
    memcpy (base + in_buffer, bounce, count);
  free (bounce);
  return count;
}

ssize_t
cuFileRead (gpointer handle, void *base, size_t size, off_t in_file, off_t in_buffer)
{
  return move (FALSE, GPOINTER_TO_INT (handle), base, size, in_file, in_buffer);
}

ssize_t
cuFileWrite (gpointer handle, void *base, size_t size, off_t in_file, off_t in_buffer)
{
  return move (TRUE, GPOINTER_TO_INT (handle), base, size, in_file, in_buffer);
}
