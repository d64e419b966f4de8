/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Plays the driver's part for OpenGL's textures on a cpu device, with GL's own calls. It refuses
 * what the driver does, and fails the test if it is called off the GL thread. */
#pragma once

#include "device/cpu.h"

void fake_textures_install (GstGpuDevice *device);

/* How many textures have been registered, and how many of them still are. */
int fake_textures_count_registered (void);
int fake_textures_count_alive (void);
