// Markers in the PTX that the host replaces before the driver compiles it.
// src/models/haar/cuda/source.rs does that, and has an example.
#pragma once
#include "abi.cuh"

// These two flags become constants, so the code for other kinds of cascade is dropped.
__device__ inline bool is_lbp() {
    u32 flag;
    asm("mov.u32 %0, IS_LBP;" : "=r"(flag));
    return flag;
}

__device__ inline bool is_ncv() {
    u32 flag;
    asm("mov.u32 %0, IS_NCV;" : "=r"(flag));
    return flag;
}

// The fast sum of one of the first `Program::generated_stages` stages, for the window at `table`.
template <u32 STEP>
__device__ inline float generated_first_stage(u64 table, float norm) {
    float sum;
    asm volatile("// FIRST_STAGE %1 %0 %2 %3" : "=f"(sum) : "n"(STEP), "l"(table), "f"(norm));
    return sum;
}

template <u32 STEP>
__device__ inline float generated_later_stage(u32 index, u64 table, float norm) {
    float sum;
    asm volatile("// LATER_STAGE %1 %0 %2 %3 %4"
                 : "=f"(sum)
                 : "n"(STEP), "l"(table), "f"(norm), "r"(index - 1));
    return sum;
}
