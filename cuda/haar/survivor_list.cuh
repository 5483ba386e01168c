// The windows of a tile that are still alive, in one list. It has the interface of `Queues`.
//
// Neighbours stay together in it, so a warp's loads from a whole view's integral share cache lines.
#pragma once
#include "queues.cuh"

struct SurvivorList {
    // With no more windows than this, it is quicker to give each window a warp.
    static constexpr u32 FEW = 128;

    const Block<1>& block;
    Counts& counts;

    __device__ uchar2& entry(u32 stage, u32 slot) const {
        return reinterpret_cast<uchar2*>(
            block.bytes())[stage % 2 * block.layout.groups * WARP + slot];
    }

    __device__ u32& length(u32 stage) const { return counts.of_stage[stage % 3][0]; }

    __device__ void clear(u32 stage) const {
        if (threadIdx.x == 0) length(stage) = 0;
    }

    // The compiler joins a warp's additions into one, and gives its lanes slots in their order.
    __device__ void push(u32 stage, Position at) const {
        entry(stage, atomicAdd(&length(stage), 1)) = make_uchar2(at.column, at.row);
    }

    __device__ Position at(u32 stage, u32 slot) const {
        return {entry(stage, slot).x, entry(stage, slot).y};
    }

    template <typename Visit>
    __device__ void share_among_threads(u32 stage, Visit visit) const {
        for (u32 slot = threadIdx.x, count = length(stage); slot < count; slot += blockDim.x) {
            visit(at(stage, slot));
        }
    }

    __device__ bool are_sparse(u32 stage) const { return length(stage) <= FEW; }

    template <typename Visit>
    __device__ void share_among_warps(u32 stage, Visit visit) const {
        for (u32 slot; (slot = counts.take_for_warp()) < length(stage);) visit(at(stage, slot));
    }
};
