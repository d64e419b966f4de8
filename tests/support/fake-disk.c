/* SPDX-License-Identifier: LGPL-2.1-or-later */
#undef _FORTIFY_SOURCE
#include "support/fake-disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

FakeDisk fake_disk;

static int
refuse (int cause)
{
  errno = cause;
  return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp) */
int
open (const char *path, int flags, ...)
{
  va_list args;

  va_start (args, flags);
  /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
  const int mode = flags & O_CREAT ? va_arg (args, int) : 0;
  va_end (args);
  return flags & O_DIRECT && fake_disk.refuses_direct
      ? refuse (EINVAL)
      : (int) syscall (SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t
pwrite (int fd, const void *data, size_t size, off_t offset)
{
  /* With O_DIRECT a count cannot end just anywhere. */
  const off_t needed = fcntl (fd, F_GETFL) & O_DIRECT ? (off_t) size : 1;

  if (fake_disk.capacity && offset + needed > fake_disk.capacity)
    return refuse (ENOSPC);
  return syscall (SYS_pwrite64, fd, data,
      fake_disk.capacity ? MIN (size, (size_t) (fake_disk.capacity - offset)) : size, offset);
}

/* On tmpfs, this is where a mapping learns that there is no room. */
int
madvise (void *address, size_t size, int advice)
{
  return fake_disk.capacity ? refuse (EFAULT) : (int) syscall (SYS_madvise, address, size, advice);
}

/* ThreadSanitizer calls this while it starts, before instrumented code can run. */
__attribute__ ((no_sanitize_thread)) int
getpagesize (void)
{
  return fake_disk.page_size ? fake_disk.page_size : (int) sysconf (_SC_PAGESIZE);
}

int
ftruncate (int fd, off_t size)
{
  g_usleep (fake_disk.delay);
  return (int) syscall (SYS_ftruncate, fd, size);
}

int
fsync (int fd)
{
  g_usleep (fake_disk.delay);
  g_atomic_int_inc (&fake_disk.n_syncs);
  return fake_disk.fails_sync ? refuse (EIO) : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,cert-dcl50-cpp) */
