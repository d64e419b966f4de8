/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels' peer. Each function queues its work on a 4K frame with the default layout. */
#pragma once

#include <glib.h>

typedef void (*NppCall) (const guint8 *src, guint8 *dst);

/* The ways that NPP has to do the benchmark's row @name, up to a NULL. */
const NppCall *npp_find (const gchar *name);

void npp_open (int gpu);

/* Spins until the queued work has ended. */
void npp_finish (void);
