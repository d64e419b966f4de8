/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "support/reference-deinterlace.h"

#include <math.h>

typedef struct {
  const Picture *const *present;
  int c, x, y, height;
} Place;

/* The sample that lies @t fields later and @dy rows lower. */
static double
at (const Place *place, int t, int dy)
{
  const Picture *const *present = place->present;
  const Picture *frame = present[t] ? present[t] : present[-t] ? present[-t] : present[0];
  int y = place->y + dy;

  g_assert (frame);
  while (y < 0)
    y += 2;
  while (y >= place->height)
    y -= 2;
  return picture_at (frame, place->c, place->x, y);
}

/* The mean of the samples that lie so far before and after, and so far above and below. */
static double
mean (const Place *p, int t, int dy)
{
  return (at (p, -t, -dy) + at (p, -t, dy) + at (p, t, -dy) + at (p, t, dy)) / 4;
}

/* The mean absolute difference between two fields, @dy rows above and below. */
static double
change (const Place *p, int from, int to, int dy)
{
  return (fabs (at (p, from, -dy) - at (p, to, -dy)) + fabs (at (p, from, dy) - at (p, to, dy))) /
      2;
}

static double
interpolate (const Place *p)
{
  const Picture *const *f = p->present;

  if (!(f[-1] && f[1]) && !((f[-1] || f[1]) && (f[-2] || f[2])))
    return mean (p, 0, 1);

  const double high = 2 * (mean (p, 1, 0) - mean (p, 1, 2));
  const double motion = change (p, -2, 0, 1) + change (p, 0, 2, 1) + 0.85 * change (p, -1, 1, 0) +
      0.72 * change (p, -1, 1, 2);
  const double detail = 0.69 * fabs (at (p, 0, -1) - at (p, 0, 1)) + 0.77 * fabs (high);
  const double k = motion > 0 ? motion * motion / (motion * motion + detail * detail) : 0;
  const double temporal = mean (p, 1, 0) + 0.194 * (mean (p, 0, 1) - mean (p, 2, 1));
  const double spatial = 1.138 * mean (p, 0, 1) - 0.138 * mean (p, 0, 3) + 0.171 * (1 - k) * high;

  return (1 - k) * temporal + k * spatial;
}

Difference
reference_compare_field (const FieldReference *reference, const Picture *actual)
{
  Difference worst = { 0 };
  Place p = { .present = &reference->frames[2] };

  for (p.c = 0; p.c < actual->n_components; p.c++) {
    p.height = actual->height[p.c];
    for (p.y = 0; p.y < p.height; p.y++) {
      for (p.x = 0; p.x < actual->width[p.c]; p.x++) {
        const int code = picture_at (actual, p.c, p.x, p.y), most = (1 << actual->depth[p.c]) - 1;
        double error = code == at (&p, 0, 0) ? 0 : INFINITY;

        if (p.height > 1 && p.y % 2 != reference->is_bottom)
          error = fabs (code - fmin (fmax (interpolate (&p), 0), most));
        if (error > worst.largest)
          worst = (Difference){ .largest = error, .c = p.c, .x = p.x, .y = p.y };
      }
    }
  }
  return worst;
}
