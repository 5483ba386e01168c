// The scan with a block for each tile, and the tile in shared memory.
#include "pyramid.cuh"
#include "skips.cuh"

struct SharedMemory {
    using Address = u32;
    using Corners = uint2;  // Four offsets of 16 bits.

    __device__ static Address address(const u32* entry) { return __cvta_generic_to_shared(entry); }
    __device__ static u32 load(Address address) {
        return *static_cast<const u32*>(__cvta_shared_to_generic(address));
    }

    // A dot product picks the offset, scales it to bytes and adds it, all in one instruction.
    __device__ static Address at_half(Address from, u32 pair, u32 half) {
        return __dp2a_lo(pair, u32(sizeof(u32)) << half * 8, from);
    }
    __device__ static Address at(Address from, Corners corners, u32 i) {
        return at_half(from, i < 2 ? corners.x : corners.y, i % 2);
    }
};

extern "C" __global__ __launch_bounds__(MAX_THREADS, 2) void scan(const Program program,
                                                                  const Job job) {
    extern __shared__ __align__(8) u32 workspace[];
    scan_tile<SharedMemory>(program, job, blockIdx.x, workspace);
}

extern "C" __global__ void settle_skips(const Program program, const Job job) {
    extern __shared__ __align__(8) u32 workspace[];
    settle_hits<SharedMemory>(program, job, workspace);
}
