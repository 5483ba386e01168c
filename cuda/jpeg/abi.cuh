// What the host and the kernels exchange. src/media/jpeg/cuda/abi.rs has the same structs.
#pragma once
#include "../common/warp.cuh"

// The number of samples, and of coefficients, in a block of 8x8.
constexpr u32 BLOCK = 64;

// The meaning of a Huffman code. Bits 0 to 4 are the length of the code and its value together,
// bits 5 to 8 the length of the value, and the rest the number of coefficients by which it
// advances.
using Symbol = u16;
// Special values for the number of coefficients by which a symbol advances.
constexpr u32 END_OF_BLOCK = 64, INVALID = 127;
// Codes of up to this many bits are found with one table look-up.
constexpr u32 SHORT_BITS = 10;

struct alignas(16) CodeTable {
    // The symbols of the short codes, indexed by the next SHORT_BITS bits. A longer code has 0.
    Symbol by_prefix[1 << SHORT_BITS];
    // These two are for the longer codes, and are indexed by length minus 11. `ends` has the first
    // 16-bit number that is too high to begin with a code of that length, and `offsets` has what to
    // add to such a code to get its place in `by_index`.
    u32 ends[6];
    int offsets[6];
    Symbol by_index[256];
};
static_assert(sizeof(CodeTable) == 2608);

// The data that one thread decodes: every code that begins in these bits.
struct alignas(16) Piece {
    u32 start, end;
    u32 begins_interval;
    // The number of blocks that must be complete after this piece, if it ends a restart interval or
    // the scan. Otherwise it is 0.
    u32 blocks_at_end;
};
static_assert(sizeof(Piece) == 16);

// What a group of pieces passes on to the next group. All fields are zero at first.
struct alignas(16) Handover {
    u64 likely_end, certain_end;  // These are packed `State`s.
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
    u32 luma_columns, luma_rows;  // The luma's blocks in an MCU, across and down.
    u32 components;
    u32 channels;  // The number of components that are wanted: 1 or all.

    __device__ u32 luma_blocks() const { return luma_columns * luma_rows; }
    __device__ u32 kept_blocks() const { return luma_blocks() + channels - 1; }
    __device__ u32 mcus() const { return mcu_columns * mcu_rows; }

    // The planes of samples follow each other in memory, each padded to whole MCUs.
    __device__ u32 pitch(u32 component) const {
        return 8 * mcu_columns * (component == 0 ? luma_columns : 1);
    }
    __device__ u32 plane(u32 component) const {
        return component == 0 ? 0 : (luma_blocks() + component - 1) * mcus() * BLOCK;
    }
};
static_assert(sizeof(Geometry) == 32);

struct Scan {
    const u32* data;  // The coded data, without stuffing or markers.
    const Piece* pieces;
    const CodeTable* tables;  // The DC table and then the AC table of each component.
    Handover* handovers;
    Status* status;
    // The wanted blocks of each MCU, with coefficients in zigzag order. They must be zero at first.
    short* coefficients;
    u64 piece_count;
    Geometry geometry;
};
static_assert(sizeof(Scan) == 88);
