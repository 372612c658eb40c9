"""Blurs an image with a linear sampler on the first OpenCL device, and prints a checksum and the launch's seconds."""

import time

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void blur(read_only image2d_t from, write_only image2d_t to) {
  const sampler_t smooth = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
  int2 at = (int2)(get_global_id(0), get_global_id(1));
  float4 sum = 0;
  for (int k = 0; k < 4; k++) sum += read_imagef(from, smooth, convert_float2(at + (int2)(k & 1, k >> 1)));
  write_imagef(to, at, sum / 4);
}
"""
SIDE = 128

context = cl.create_some_context(interactive=False)
queue, kernel = cl.CommandQueue(context), cl.Program(context, SOURCE).build(cache_dir=False).blur
pixels = np.random.default_rng(1).integers(256, size=(SIDE, SIDE, 4), dtype=np.uint8)
source, target = (cl.image_from_array(context, pixels, 4, mode, norm_int=True) for mode in "rw")
kernel.set_args(source, target)
start = time.perf_counter()
cl.enqueue_nd_range_kernel(queue, kernel, (SIDE, SIDE), (16, 16)).wait()
seconds = time.perf_counter() - start
cl.enqueue_copy(queue, pixels, target, origin=(0, 0), region=(SIDE, SIDE))
print(round(pixels.mean()), seconds)
