// What every generated kernel includes.
#pragma once

#include "gemmgen/copy.cuh"
#include "gemmgen/layout.cuh"
#include "gemmgen/patch.cuh"
#include "gemmgen/ptx.cuh"
#include "gemmgen/steps.cuh"
