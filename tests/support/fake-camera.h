/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A V4L2 camera at /dev/video0, for a program that is linked with this library or has it in
 * LD_PRELOAD. It has the mmap, dmabuf and userptr modes, and touches no real device.
 *
 * It gives the moving YUY2 picture below, unless the variable FAKE_CAMERA holds
 * "FOURCC WIDTH HEIGHT BYTES-PER-LINE QUANTIZATION PATH". Then each frame is the bytes of that
 * file.
 */
#pragma once

#define CAMERA_WIDTH 320
#define CAMERA_HEIGHT 240

/* Byte @at of frame @number. */
static inline unsigned char
camera_byte (unsigned number, unsigned at)
{
  const unsigned x = at / 2 % CAMERA_WIDTH;
  const unsigned y = at / 2 / CAMERA_WIDTH;

  if (at % 2 == 0)
    return (unsigned char) (48 + (x + 3 * number) % 160);
  return (unsigned char) (at % 4 == 1 ? 64 + y / 2 : 192 - x / 3);
}
