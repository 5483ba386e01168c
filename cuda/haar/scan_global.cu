// The scan for windows too large for shared memory. Each block has a workspace in global memory,
// and takes its tiles in a grid-stride loop.
#include "pyramid.cuh"
#include "skips.cuh"

struct GlobalMemory {
    using Address = u64;
    using Corners = uint4;

    __device__ static Address address(const u32* entry) { return __cvta_generic_to_global(entry); }
    __device__ static u32 load(Address address) {
        return *static_cast<const u32*>(__cvta_global_to_generic(address));
    }

    __device__ static Address at_half(Address from, u32 pair, u32 half) {
        return from + u16(pair >> half * 16) * sizeof(u32);
    }
    __device__ static Address at(Address from, Corners corners, u32 i) {
        const u32 offsets[] = {corners.x, corners.y, corners.z, corners.w};
        return from + offsets[i] * sizeof(u32);
    }
};

extern "C" __global__ __launch_bounds__(MAX_THREADS, 1) void scan(const Program program,
                                                                  const Job job) {
    u32* const workspace = job.workspaces + u64(blockIdx.x) * program.workspace_words;
    for (u32 index = blockIdx.x; index < job.tile_count; index += gridDim.x) {
        scan_tile<GlobalMemory>(program, job, index, workspace);
        __syncthreads();
    }
}

extern "C" __global__ void settle_skips(const Program program, const Job job) {
    settle_hits<GlobalMemory>(program, job,
                              job.workspaces + u64(blockIdx.x) * program.workspace_words);
}
