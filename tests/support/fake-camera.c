/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Both spellings of each call are defined here, so the headers must not rename or inline them. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include "support/fake-camera.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define PATH "/dev/video0"
#define SLOT_SIZE (1 << 20)
#define MAX_BUFFERS 8
#define FRAME_TIME 2000 /* microseconds */

#define NEXT(name) ((__typeof__ (&(name))) dlsym (RTLD_NEXT, #name))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
  ino_t inode; /* of the file that stands for the device, and holds the mmap buffers */
  unsigned memory, count, sequence;
  struct v4l2_buffer buffers[MAX_BUFFERS];
  int exported[MAX_BUFFERS]; /* a buffer's own file, or 0 */
  unsigned queue[MAX_BUFFERS], n_queued;
  struct v4l2_pix_format format;
  int is_still; /* the frame came from a file */
  unsigned char frame[SLOT_SIZE];
} camera;

/* Reads the frame and the format that FAKE_CAMERA gives, and says whether they are usable. */
static int
load_still (const char *setting)
{
  struct v4l2_pix_format *format = &camera.format;
  unsigned *const numbers[] = { &format->width, &format->height, &format->bytesperline,
    &format->quantization };

  if (strlen (setting) < 4)
    return 0;
  format->pixelformat = v4l2_fourcc (setting[0], setting[1], setting[2], setting[3]);

  char *rest = (char *) setting + 4;
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    *numbers[i] = (unsigned) strtoul (rest, &rest, 10);

  FILE *file = fopen (rest + strspn (rest, " "), "re");
  if (!file)
    return 0;
  format->sizeimage = (unsigned) fread (camera.frame, 1, sizeof camera.frame, file);
  const int is_whole = feof (file);
  fclose (file);
  return is_whole;
}

static int
choose_format (void)
{
  const char *setting = getenv ("FAKE_CAMERA");

  camera.format = (struct v4l2_pix_format){ CAMERA_WIDTH, CAMERA_HEIGHT, V4L2_PIX_FMT_YUYV,
    V4L2_FIELD_NONE, 2 * CAMERA_WIDTH, 2 * CAMERA_WIDTH * CAMERA_HEIGHT, V4L2_COLORSPACE_SRGB };
  camera.is_still = setting != NULL;
  return !setting || load_still (setting);
}

static int
file_new (off_t size)
{
  const int fd = memfd_create ("camera", MFD_CLOEXEC);

  return ftruncate (fd, size) == 0 ? fd : -1;
}

static ino_t
inode_of (int fd)
{
  struct statx info;

  return statx (fd, "", AT_EMPTY_PATH, STATX_INO, &info) == 0 ? info.stx_ino : 0;
}

static int
open_any (int (*next) (const char *, int, ...), const char *path, int flags, mode_t mode)
{
  if (strcmp (path, PATH) != 0)
    return next (path, flags, mode);

  pthread_mutex_lock (&lock);
  const int fd = choose_format () ? file_new ((off_t) MAX_BUFFERS * SLOT_SIZE) : -1;
  camera.inode = inode_of (fd);
  camera.sequence = 0;
  pthread_mutex_unlock (&lock);
  return fd;
}

#define DEFINE_OPEN(name) \
  int name (const char *path, int flags, ...) \
  { \
    va_list args; \
    va_start (args, flags); \
    const mode_t mode = __OPEN_NEEDS_MODE (flags) ? va_arg (args, mode_t) : 0; \
    va_end (args); \
    return open_any (NEXT (name), path, flags, mode); \
  }

DEFINE_OPEN (open)
DEFINE_OPEN (open64)

/* To stat(), it is the character device that every system has. */
static const char *
disguise (const char *path)
{
  return strcmp (path, PATH) == 0 ? "/dev/null" : path;
}

int
stat (const char *path, struct stat *info)
{
  return fstatat (AT_FDCWD, disguise (path), info, 0);
}

int
stat64 (const char *path, struct stat64 *info)
{
  return fstatat64 (AT_FDCWD, disguise (path), info, 0);
}

/* What stat() is in programs built for glibc before 2.33. */

int __xstat (int version, const char *path, struct stat *info);
int __xstat64 (int version, const char *path, struct stat64 *info);

int
__xstat (int version, const char *path, struct stat *info)
{
  return stat (path, info);
}

int
__xstat64 (int version, const char *path, struct stat64 *info)
{
  return stat64 (path, info);
}

static int
describe (unsigned request, void *arg)
{
  const struct v4l2_fract interval = { 1, 30 };

  switch (request) {
    case VIDIOC_QUERYCAP:
      *(struct v4l2_capability *) arg = (struct v4l2_capability){ "fake", "Fake camera", "none",
        .capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING };
      return 0;
    case VIDIOC_ENUMINPUT:
      ((struct v4l2_input *) arg)->type = V4L2_INPUT_TYPE_CAMERA;
      return ((struct v4l2_input *) arg)->index == 0 ? 0 : EINVAL;
    case VIDIOC_G_INPUT:
      *(int *) arg = 0;
      return 0;
    case VIDIOC_ENUM_FMT:
      ((struct v4l2_fmtdesc *) arg)->pixelformat = camera.format.pixelformat;
      return ((struct v4l2_fmtdesc *) arg)->index == 0 ? 0 : EINVAL;
    case VIDIOC_ENUM_FRAMESIZES: {
      struct v4l2_frmsizeenum *size = arg;
      size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
      size->discrete = (struct v4l2_frmsize_discrete){ camera.format.width, camera.format.height };
      return size->index == 0 ? 0 : EINVAL;
    }
    case VIDIOC_ENUM_FRAMEINTERVALS: {
      struct v4l2_frmivalenum *entry = arg;
      entry->type = V4L2_FRMIVAL_TYPE_DISCRETE;
      entry->discrete = interval;
      return entry->index == 0 ? 0 : EINVAL;
    }
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
    case VIDIOC_TRY_FMT:
      ((struct v4l2_format *) arg)->fmt.pix = camera.format;
      return 0;
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
      ((struct v4l2_streamparm *) arg)->parm.capture =
          (struct v4l2_captureparm){ V4L2_CAP_TIMEPERFRAME, .timeperframe = interval };
      return 0;
    case VIDIOC_QUERYCTRL:
    case VIDIOC_G_CTRL:
      return EINVAL;
    default:
      return ENOTTY;
  }
}

static int
request_buffers (struct v4l2_requestbuffers *request)
{
  if (request->memory != V4L2_MEMORY_MMAP && request->memory != V4L2_MEMORY_USERPTR)
    return EINVAL;

  camera.memory = request->memory;
  camera.count = request->count = request->count < MAX_BUFFERS ? request->count : MAX_BUFFERS;
  camera.n_queued = 0;
  for (unsigned i = 0; i < MAX_BUFFERS; i++) {
    if (camera.exported[i])
      close (camera.exported[i]);
    camera.exported[i] = 0;
    camera.buffers[i] =
        (struct v4l2_buffer){ i, V4L2_BUF_TYPE_VIDEO_CAPTURE, .field = V4L2_FIELD_NONE,
          .memory = camera.memory, .m.offset = i * SLOT_SIZE, .length = camera.format.sizeimage };
  }
  return 0;
}

static int
export_buffer (struct v4l2_exportbuffer *request)
{
  if (request->index >= camera.count)
    return EINVAL;
  if (!camera.exported[request->index])
    camera.exported[request->index] = file_new (SLOT_SIZE);
  request->fd = dup (camera.exported[request->index]);
  return 0;
}

static int
capture (int fd, struct v4l2_buffer *result)
{
  const unsigned size = camera.format.sizeimage;

  if (camera.n_queued == 0)
    return EAGAIN;

  const unsigned index = camera.queue[0];
  memmove (camera.queue, camera.queue + 1, --camera.n_queued * sizeof *camera.queue);
  *result = camera.buffers[index];
  result->bytesused = size;
  result->sequence = camera.sequence++;

  for (unsigned at = 0; at < size && !camera.is_still; at++)
    camera.frame[at] = camera_byte (result->sequence, at);
  if (camera.memory == V4L2_MEMORY_USERPTR) {
    memcpy ((void *) result->m.userptr, camera.frame, size);
    return 0;
  }

  const int own = camera.exported[index];
  return pwrite (own ? own : fd, camera.frame, size, own ? 0 : result->m.offset) == size ? 0 : EIO;
}

static int
answer (int fd, unsigned request, void *arg)
{
  struct v4l2_buffer *buffer = arg;

  switch (request) {
    case VIDIOC_REQBUFS:
      return request_buffers (arg);
    case VIDIOC_EXPBUF:
      return export_buffer (arg);
    case VIDIOC_QUERYBUF:
      if (buffer->index >= camera.count)
        return EINVAL;
      *buffer = camera.buffers[buffer->index];
      return 0;
    case VIDIOC_QBUF:
      if (buffer->index >= camera.count || camera.n_queued == camera.count)
        return EINVAL;
      if (camera.memory == V4L2_MEMORY_USERPTR)
        camera.buffers[buffer->index].m.userptr = buffer->m.userptr;
      camera.queue[camera.n_queued++] = buffer->index;
      buffer->flags |= V4L2_BUF_FLAG_QUEUED;
      return 0;
    case VIDIOC_DQBUF:
      return capture (fd, buffer);
    case VIDIOC_STREAMOFF:
      camera.n_queued = 0;
      return 0;
    case VIDIOC_STREAMON:
    case VIDIOC_S_INPUT:
      return 0;
    default:
      return describe (request, arg);
  }
}

int
ioctl (int fd, unsigned long request, ...)
{
  va_list args;

  va_start (args, request);
  void *arg = va_arg (args, void *);
  va_end (args);

  if (_IOC_TYPE (request) != 'V')
    return NEXT (ioctl) (fd, request, arg);
  if ((unsigned) request == VIDIOC_DQBUF)
    usleep (FRAME_TIME);

  pthread_mutex_lock (&lock);
  const int error = inode_of (fd) == camera.inode ? answer (fd, (unsigned) request, arg) : ENOTTY;
  pthread_mutex_unlock (&lock);

  if (error)
    errno = error;
  return error ? -1 : 0;
}
