// Decodes all pieces of a scan at once.
//
// A Huffman decoder that starts at the wrong bit soon falls in step (Klein and Wiseman, 2003). So
// each thread starts from a guessed state, and decodes again whenever the piece before it ends in
// another state than it assumed. Once no thread has to, all the states are right.
#pragma once
#include "huffman.cuh"

// The number of pieces that one thread block decodes. It equals `GROUP` in
// src/media/jpeg/cuda/abi.rs.
constexpr u32 GROUP = 256;
// Data that never falls in step is decoded one piece after another. Past this many such rounds the
// CPU would be quicker, so the file is refused.
constexpr u32 MAX_SERIAL_ROUNDS = 256;
// No 8-bit image has a coefficient of even half this size.
constexpr int MAX_COEFFICIENT = 4095;

struct Group {
    CodeTable tables[6];
    // The state in which each piece is thought to start, and then the one in which the last ends.
    u64 starts[GROUP + 1];
    // The totals before each piece, and then those after the last.
    Totals totals[GROUP + 1];
    bool has_restart[GROUP + 1];
    u32 index, serial_rounds;
};

// The start and the result of a thread's latest walk.
struct Attempt {
    u64 start = 0;
    Totals totals;
};

// Repeats the walks until each starts where the one before it ends. Returns the number of rounds,
// which is at most GROUP.
__device__ inline u32 synchronise(const Scan& scan, Group& group, Piece piece, Attempt& attempt) {
    for (u32 rounds = 0;; rounds++) {
        __syncthreads();
        const u64 start =
            piece.begins_interval ? State{piece.start}.pack() : group.starts[threadIdx.x];
        if (!__syncthreads_or(start != attempt.start)) return rounds;
        if (start == attempt.start) continue;
        State state = State::unpack(start);
        attempt = {start, {}};
        walk(scan, group.tables, piece.end, state, attempt.totals, [](u32, u32, int) {});
        group.starts[threadIdx.x + 1] = state.pack();
    }
}

// Waits until the previous group has published `state`. Groups are numbered as they begin, so that
// group is already running, and it never waits for a later one.
__device__ inline u64 wait_for(const volatile u64& state) {
    while (state == 0) {
    }
    __threadfence();
    return state;
}

// Computes the prefix sums of the totals, from `group.totals[0]` on. A restart marker sets the DC
// sums back to zero.
__device__ inline void add_up(Group& group, Totals totals, bool has_restart) {
    const u32 own = threadIdx.x + 1;
    for (u32 distance = 1;; distance *= 2) {
        group.totals[own] = totals;
        group.has_restart[own] = has_restart;
        __syncthreads();
        if (distance > GROUP) return;
        if (distance <= own) {
            const Totals before = group.totals[own - distance];
            totals = has_restart ? Totals{totals.x + before.x, totals.y, totals.z, totals.w}
                                 : Totals{totals.x + before.x, totals.y + before.y,
                                          totals.z + before.z, totals.w + before.w};
            has_restart |= group.has_restart[own - distance];
        }
        __syncthreads();
    }
}

// Walks a piece for the last time, from its true `state`, and stores the coefficients. Returns
// whether the piece is free of damage.
__device__ inline bool write_coefficients(const Scan& scan, const Group& group, Piece piece,
                                          State state) {
    const Geometry& geometry = scan.geometry;
    const u32 mcu_blocks = geometry.luma_blocks() + geometry.components - 1;
    const u32 kept = geometry.kept_blocks();
    Totals totals = group.totals[threadIdx.x];
    if (piece.begins_interval) totals = {totals.x};
    // Every block stores its DC coefficient, so `mcu` can advance at the first such store of each
    // MCU.
    u32 mcu = totals.x / mcu_blocks - (state.block_in_mcu == 0 && state.coefficient == 0);
    bool is_in_range = true;
    const bool is_sound = walk(
        scan, group.tables, piece.end, state, totals, [&](u32 block, u32 coefficient, int value) {
            mcu += block == 0 && coefficient == 0;
            is_in_range &= value >= -MAX_COEFFICIENT && value <= MAX_COEFFICIENT;
            if (block < kept && mcu < geometry.mcus()) {
                scan.coefficients[(mcu * kept + block) * BLOCK + coefficient] = value;
            }
        });
    const bool ends_with_its_data = totals.x == piece.blocks_at_end && state.coefficient == 0 &&
                                    state.bit <= (piece.end + 7) / 8 * 8;
    return is_sound && is_in_range && (piece.blocks_at_end == 0 || ends_with_its_data);
}

// Each thread block decodes one group of pieces.
extern "C" __global__ void __launch_bounds__(GROUP) decode_entropy(const Scan scan) {
    __shared__ Group group;
    const bool is_first = threadIdx.x == 0;
    if (is_first) group.index = atomicAdd(&scan.status->groups_begun, 1);
    for (u32 at = threadIdx.x;
         at < 2 * scan.geometry.components * sizeof(CodeTable) / sizeof(uint4); at += GROUP) {
        reinterpret_cast<uint4*>(group.tables)[at] =
            reinterpret_cast<const uint4*>(scan.tables)[at];
    }
    __syncthreads();
    const u32 index = group.index * GROUP + threadIdx.x;
    const Piece piece = index < scan.piece_count ? scan.pieces[index] : Piece{0, 0, true, 0};
    // The host fills in the handover that comes before the first group.
    const volatile Handover& before = scan.handovers[group.index];
    volatile Handover& after = scan.handovers[group.index + 1];

    Attempt attempt;
    group.starts[threadIdx.x] = State{piece.start}.pack();
    synchronise(scan, group, piece, attempt);

    // A group's end seldom depends on its start, so this second synchronisation is nearly always
    // the last that has any work.
    if (is_first) {
        after.likely_end = group.starts[GROUP];
        group.starts[0] = wait_for(before.likely_end);
    }
    synchronise(scan, group, piece, attempt);

    if (is_first) {
        const u64 start = wait_for(before.certain_end);
        group.totals[0] = {before.totals.x, before.totals.y, before.totals.z, before.totals.w};
        group.has_restart[0] = true;
        group.serial_rounds = before.serial_rounds;
        if (group.serial_rounds <= MAX_SERIAL_ROUNDS) group.starts[0] = start;
    }
    const u32 rounds = synchronise(scan, group, piece, attempt);
    add_up(group, attempt.totals, piece.begins_interval);
    if (is_first) {
        const Totals totals = group.totals[GROUP];
        after.totals.x = totals.x;
        after.totals.y = totals.y;
        after.totals.z = totals.z;
        after.totals.w = totals.w;
        after.serial_rounds = group.serial_rounds + rounds;
        __threadfence();
        after.certain_end = group.starts[GROUP];
    }

    if (group.serial_rounds > MAX_SERIAL_ROUNDS ||
        !write_coefficients(scan, group, piece, State::unpack(attempt.start))) {
        scan.status->is_refused = true;
    }
}
