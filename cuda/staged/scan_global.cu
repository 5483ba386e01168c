// The scan for windows too large for shared memory. Each block has a workspace in global memory,
// and takes every so many tiles.
#include "scan.cuh"

struct GlobalMemory {
    using Corners = uint4;

    __device__ static u64 address(Window window) { return __cvta_generic_to_global(window.table); }

    __device__ static float generated_first(u32 which, Window window) {
        float sum;
        asm volatile("// FIRST_STAGE %0 %1 %2 %3" : "=f"(sum) : "r"(which), "l"(address(window)), "f"(window.norm));
        return sum;
    }

    __device__ static float generated_later(u32 which, Window window) {
        float sum;
        asm volatile("// LATER_STAGES %0 %1 %2 %3" : "=f"(sum) : "r"(which), "l"(address(window)), "f"(window.norm));
        return sum;
    }
};

extern "C" __global__ __launch_bounds__(MAX_THREADS, 1) void scan(const Program program, const Job job) {
    u32* const workspace = job.workspaces + u64(blockIdx.x) * program.workspace_words;
    for (u32 index = blockIdx.x; index < job.tile_count; index += gridDim.x) {
        scan_tile<GlobalMemory>(program, job, index, workspace);
        __syncthreads();
    }
}
