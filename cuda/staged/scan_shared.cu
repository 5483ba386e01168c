// The scan with a block for each tile, and the tile in shared memory.
#include "scan.cuh"

struct SharedMemory {
    using Corners = ushort4;

    __device__ static u32 address(Window window) { return __cvta_generic_to_shared(window.table); }

    __device__ static float generated_first(u32 which, Window window) {
        float sum;
        asm volatile("// FIRST_STAGE %0 %1 %2 %3" : "=f"(sum) : "r"(which), "r"(address(window)), "f"(window.norm));
        return sum;
    }

    __device__ static float generated_later(u32 which, Window window) {
        float sum;
        asm volatile("// LATER_STAGES %0 %1 %2 %3" : "=f"(sum) : "r"(which), "r"(address(window)), "f"(window.norm));
        return sum;
    }
};

extern "C" __global__ __launch_bounds__(MAX_THREADS, 2) void scan(const Program program, const Job job) {
    extern __shared__ __align__(8) u32 workspace[];
    scan_tile<SharedMemory>(program, job, blockIdx.x, workspace);
}
