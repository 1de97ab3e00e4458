// All that kernels need of cuda_runtime.h. nvcc would parse the whole of it, with much of the C++
// library, for each architecture of each kernel, which is a fifth of the build. So
// compile_kernels.sh defines its include guard, and includes this instead.
#pragma once

#include <cuda_runtime_api.h>
#include <device_launch_parameters.h>

extern "C" {
__device__ __device_builtin__ void __syncthreads();
__device__ __device_builtin__ unsigned __byte_perm(unsigned, unsigned, unsigned);
__device__ __device_builtin__ unsigned __float_as_uint(float);
__device__ __device_builtin__ float __uint_as_float(unsigned);
__device__ __device_builtin__ int __float_as_int(float);
__device__ __device_builtin__ float __int_as_float(int);
__device__ __device_builtin__ float __fadd_rn(float, float);
__device__ __device_builtin__ float __fmul_rn(float, float);
__device__ __device_builtin__ float fmaf(float, float, float);
__device__ __device_builtin__ float fabsf(float);
__device__ __device_builtin__ float tanhf(float);
__device__ __device_builtin__ float erff(float);
__device__ __device_builtin__ float expf(float);
__device__ __device_builtin__ float logf(float);
__device__ __device_builtin__ float sqrtf(float);
__device__ __device_builtin__ float rsqrtf(float);
__device__ __device_builtin__ float powf(float, float);
}

#include <sm_20_intrinsics.h>
#include <sm_30_intrinsics.h>
