// A whole warp's fast sums for one window, with a node for each lane.
// src/models/haar/cuda/lanes.rs lays the nodes out so that their loads seldom conflict.
#pragma once
#include "rules.cuh"

// An iterator over the sums of one stage after another. It always holds the next round, so that
// loading a round from global memory overlaps the work on the round before.
template <typename Memory>
struct LaneWalk {
    struct Node {
        uint4 offsets, operands, outcomes;
    };

    const LaneNodes* round;
    Node ahead;

    __device__ void move_to(const LaneNodes* next) {
        round = next;
        ahead = {__ldg(round->offsets + lane_index()), __ldg(round->operands + lane_index()),
                 __ldg(round->outcomes + lane_index())};
    }

    __device__ float next_sum(typename Memory::Address table, float norm) {
        for (float sum = 0;;) {
            const Node node = ahead;
            move_to(round + 1);
            sum += leaf(node, table, norm);
            if (node.operands.z >> 24) return warp_sum(sum);
        }
    }

    // Every node of a tree is tested at once. A vote then tells each lane whether its node is
    // reached.
    __device__ static float leaf(Node node, typename Memory::Address table, float norm) {
        const auto [offsets, operands, outcomes] = node;
        const u32 pairs[] = {offsets.x, offsets.y, offsets.z, offsets.w, operands.z};
        const u32 weights[] = {operands.x, operands.y, operands.z >> 16};
        u32 feature = 0;
#pragma unroll
        for (u32 term = 0; term < TERMS; term++) {
            feature += Memory::load(Memory::at_half(table, pairs[term / 2], term % 2)) *
                       i8(weights[term / 4] >> term % 4 * 8);
        }
        const bool goes_left = float(int(feature)) * norm < __uint_as_float(operands.w);
        const bool is_reached = (__ballot_sync(ALL_LANES, goes_left) & outcomes.z) == outcomes.w;
        return is_reached ? __uint_as_float(goes_left ? outcomes.x : outcomes.y) : 0;
    }
};
