/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The least that a conversion can do: read every input byte and write every output byte. */
extern "C" __global__ void
touch (const uint4 *in, unsigned n_in, uint4 *out, unsigned n_out)
{
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

  if (i >= n_out)
    return;

  uint4 value = make_uint4 (i, i, i, i);
  for (unsigned j = i; j < n_in; j += n_out) {
    const uint4 read = in[j];
    value = make_uint4 (value.x ^ read.x, value.y ^ read.y, value.z ^ read.z, value.w ^ read.w);
  }
  out[i] = value;
}
