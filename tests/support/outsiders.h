/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Elements that are written as an outsider would write them, with only the public API. They work on
 * GRAY8 frames on a cpu device.
 *
 *   testfilter     a GstGpuFilter that adds "add" to each pixel, and scales if "scales" is 1
 *   testinplace    the same in place
 *   testplain      a plain GstBaseTransform that does the same into a new buffer
 *   testplainip    the same in place
 *   testmix        a GstGpuAggregator that averages its inputs
 *   testvideomix   a GstGpuVideoAggregator that does the same
 *
 * The first two ask for the window of "past" and "future", and make "outputs" frames of each. With
 * any of those set, the first row starts with the first pixel of each frame from two before to two
 * after, or 0 where there is none, and then the output's index. With "fail" at 1 they fail with a
 * message, and at 2 without. The mixers take the first pixel of each input, and fill the output. */
#pragma once

void register_outsiders (void);
