/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What gpudeinterlace should compute, in double precision. It follows docs/deinterlace.md. */
#pragma once

#include "support/reference.h"

typedef struct {
  /* The frames that hold five fields in a row, with the present one in the middle. Those that the
   * stream lacks are NULL. */
  const Picture *frames[5];
  gboolean is_bottom;
} FieldReference;

/* Compares every sample of @actual with the reference. The field's own rows must be exact, so any
 * difference in them counts as infinite. */
Difference reference_compare_field (const FieldReference *reference, const Picture *actual);
