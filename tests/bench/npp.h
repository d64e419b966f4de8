/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernels' peer. Each function queues its work on a 4K frame with the default layout. */
#pragma once

#include <glib.h>

typedef void (*NppCall) (const guint8 *src, guint8 *dst);

#ifdef HAVE_NPP

/* Returns whether the benchmark was built with NPP. */
gboolean npp_open (int gpu);

/* The ways that NPP has to do the benchmark's row @name, up to a NULL. */
const NppCall *npp_find (const gchar *name);

#else

#define npp_open(gpu) FALSE
#define npp_find(name) ((const NppCall[]){ NULL })

#endif
