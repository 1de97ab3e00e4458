// All that a kernel may ask of the hardware. The CPU model replaces this one header.
#pragma once

#include "gemmgen/ptx_math.cuh"
#include "gemmgen/ptx_memory.cuh"
#include "gemmgen/ptx_mma.cuh"
#include "gemmgen/ptx_sync.cuh"
#include "gemmgen/ptx_tma.cuh"
#include "gemmgen/ptx_wgmma.cuh"
