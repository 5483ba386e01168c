// What the host and the kernels exchange. src/media/jpeg/cuda/abi.rs has the same structs.
#pragma once
#include "../common/warp.cuh"

constexpr u32 BLOCK = 64;  // The coefficients of 8x8 samples.

// What a Huffman code stands for: bits 0 to 4 are the length of code and value together, 5 to 8
// that of the value, and the rest how many coefficients it moves on.
using Symbol = u16;
constexpr u32 END_OF_BLOCK = 64, INVALID = 127;  // As moves.
constexpr u32 SHORT_BITS = 10;

struct alignas(16) CodeTable {
    Symbol by_prefix[1 << SHORT_BITS];  // 0 for a longer code.
    // Of the longer codes, by their length less 11: the first 16 bits that are too high to begin
    // one, and what to add to one for its index.
    u32 ends[6];
    int offsets[6];
    Symbol by_index[256];
};
static_assert(sizeof(CodeTable) == 2608);

// The data that one thread decodes: every code that begins in these bits.
struct alignas(16) Piece {
    u32 start, end;
    u32 begins_interval;
    // The blocks that must be complete, if it ends a restart interval or the scan. Otherwise 0.
    u32 blocks_at_end;
};
static_assert(sizeof(Piece) == 16);

// What a group of pieces tells the next. It is zero at first.
struct alignas(16) Handover {
    u64 likely_end, certain_end;  // Packed `State`s.
    uint4 totals;
    u32 serial_rounds, unused[3];
};
static_assert(sizeof(Handover) == 48);

struct Status {
    u32 groups_begun, is_refused;
};
static_assert(sizeof(Status) == 8);

// An MCU has the luma's blocks, row by row, and then one for each chroma component if there are
// any.
struct Geometry {
    u32 width, height;
    u32 mcu_columns, mcu_rows;
    u32 luma_columns, luma_rows;  // Of blocks in an MCU.
    u32 components;
    u32 channels;  // The components that are wanted: 1 or all.

    __device__ u32 luma_blocks() const { return luma_columns * luma_rows; }
    __device__ u32 kept_blocks() const { return luma_blocks() + channels - 1; }
    __device__ u32 mcus() const { return mcu_columns * mcu_rows; }

    // The planes of samples follow each other, in whole MCUs.
    __device__ u32 pitch(u32 component) const {
        return 8 * mcu_columns * (component == 0 ? luma_columns : 1);
    }
    __device__ u32 plane(u32 component) const {
        return component == 0 ? 0 : (luma_blocks() + component - 1) * mcus() * BLOCK;
    }
};
static_assert(sizeof(Geometry) == 32);

struct Scan {
    const u32* data;  // Without stuffing or markers.
    const Piece* pieces;
    const CodeTable* tables;  // For each component, DC and then AC.
    Handover* handovers;
    Status* status;
    short* coefficients;  // Zeros at first. Each MCU's kept blocks, in zigzag order.
    u64 piece_count;
    Geometry geometry;
};
static_assert(sizeof(Scan) == 88);
