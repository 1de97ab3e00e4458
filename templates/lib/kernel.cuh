// What every generated kernel includes.
#pragma once

#include "gemmgen/copy.cuh"
#include "gemmgen/fragments.cuh"
#include "gemmgen/groups.cuh"
#include "gemmgen/guard.cuh"
#include "gemmgen/layout.cuh"
#include "gemmgen/panel_copy.cuh"
#include "gemmgen/patch.cuh"
#include "gemmgen/ptx.cuh"
#include "gemmgen/scales.cuh"
#include "gemmgen/steps.cuh"
#include "gemmgen/sums.cuh"
#include "gemmgen/swapped_patch.cuh"
#include "gemmgen/weights.cuh"
