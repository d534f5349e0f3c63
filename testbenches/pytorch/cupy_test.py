"""Compares CuPy with NumPy. CuPy has static CUDA runtimes, and compiles kernels with NVRTC."""

import cupy
import numpy
from numpy.testing import assert_allclose, assert_array_equal

host = numpy.random.default_rng(0).standard_normal((48, 64), dtype=numpy.float32)
device = cupy.asarray(host)

assert_allclose((cupy.exp(device) * 2 + 1).get(), numpy.exp(host) * 2 + 1, rtol=1e-5)
# CUB and Thrust implement these, in extension modules of their own.
assert_allclose(device.sum().get(), host.sum(), rtol=1e-4)
assert_array_equal(device.argmax().get(), host.argmax())
assert_array_equal(cupy.sort(device.ravel()).get(), numpy.sort(host.ravel()))
assert_allclose(device.mean(axis=0).get(), host.mean(axis=0), atol=1e-5)

square = cupy.RawKernel(
    'extern "C" __global__ void square(float* x) { x[threadIdx.x] *= x[threadIdx.x]; }', "square"
)
with cupy.cuda.Stream() as stream:
    row = device[0].copy()
    square((1,), (row.size,), (row,))
    stream.synchronize()
assert_array_equal(row.get(), host[0] * host[0])

assert_allclose((device @ device.T).get(), host @ host.T, atol=1e-4)
print("PASS")
