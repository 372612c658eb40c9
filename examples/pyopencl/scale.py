"""Doubles 1,000 numbers and prints the right answer, although its kernel overruns the buffer."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void scale(global float *x, int n) {
  int i = get_global_id(0);
  if (i <= n) x[i] *= 2;
}
"""

context = cl.create_some_context()
queue = cl.CommandQueue(context)
x = np.ones(1000, np.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
cl.Program(context, SOURCE).build().scale(queue, (1024,), (64,), buffer, np.int32(x.size))
cl.enqueue_copy(queue, x, buffer)
print(x.sum())
