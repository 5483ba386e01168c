// One thread's walk through the Huffman codes of a piece.
#pragma once
#include "abi.cuh"

// All that a decoder needs to resume at a place in the data.
struct State {
    u32 bit, block_in_mcu, coefficient;

    // A packed state is never zero, so zero can mean that none has been published.
    __device__ u64 pack() const {
        return u64(bit) << 32 | 1 << 16 | block_in_mcu << 8 | coefficient;
    }
    __device__ static State unpack(u64 packed) {
        return {u32(packed >> 32), u32(packed >> 8) & 255, u32(packed) & 255};
    }
};

// `x` counts the complete blocks. `y`, `z` and `w` each sum the DC differences of one component.
using Totals = uint4;

// A reader that loads at most three words past the last bit that it is moved to.
struct BitReader {
    const u32* next;
    u32 first, second, ahead, used;

    __device__ static u32 big_endian(u32 word) { return __byte_perm(word, 0, 0x0123); }

    __device__ BitReader(const u32* data, u32 bit) : next(data + bit / 32 + 3), used(bit % 32) {
        first = big_endian(__ldg(next - 3));
        second = big_endian(__ldg(next - 2));
        ahead = __ldg(next - 1);
    }

    __device__ u32 peek() const { return __funnelshift_l(second, first, used); }

    __device__ void skip(u32 bits) {
        used += bits;
        if (used < 32) return;
        used -= 32;
        first = second;
        second = big_endian(ahead);
        ahead = __ldg(next++);
    }
};

// Looks up the code that `bits` begin with. Even an invalid one takes a bit, so a walk always ends.
__device__ inline u32 symbol_at(const CodeTable& table, u32 bits) {
    if (const u32 symbol = table.by_prefix[bits >> (32 - SHORT_BITS)]) return symbol;
    u32 longer = 0;
#pragma unroll
    for (u32 length = 0; length < 6; length++) longer += bits >> 16 >= table.ends[length];
    if (longer == 6) return INVALID << 9 | 1;
    return table.by_index[u8(table.offsets[longer] + (bits >> (31 - SHORT_BITS - longer)))];
}

// Moves `state` to the first code at or after `end`, and adds to `totals`. Calls
// `store(block_in_mcu, coefficient, value)` for each DC coefficient, and for each AC coefficient
// that is not zero. A walk from a guessed state may meet nonsense, and goes on regardless. Returns
// whether all the codes were valid.
template <typename Store>
__device__ inline bool walk(const Scan& scan, const CodeTable* tables, u32 end, State& state,
                            Totals& totals, Store store) {
    const u32 luma_blocks = scan.geometry.luma_blocks();
    const u32 mcu_blocks = luma_blocks + scan.geometry.components - 1;
    BitReader reader(scan.data, state.bit);
    bool is_sound = true;
    while (state.bit < end) {
        const u32 component = max(state.block_in_mcu + 1, luma_blocks) - luma_blocks;
        const u32 bits = reader.peek();
        const bool is_dc = state.coefficient == 0;
        const u32 symbol = symbol_at(tables[2 * component + !is_dc], bits);
        const u32 length = symbol & 31, size = symbol >> 5 & 15, advance = symbol >> 9;
        reader.skip(length);
        state.bit += length;
        state.coefficient += advance;

        const u32 mask = (1 << size) - 1, stored = bits >> (32 - length) & mask;
        u32 value = 2 * stored > mask ? stored : stored - mask;
        if (is_dc) {
            value = component == 0   ? totals.y += value
                    : component == 1 ? totals.z += value
                                     : totals.w += value;
        }
        if ((is_dc || size > 0) && state.coefficient <= BLOCK) {
            store(state.block_in_mcu, state.coefficient - 1, int(value));
        }

        if (state.coefficient >= BLOCK) {
            is_sound &= advance == END_OF_BLOCK || (state.coefficient == BLOCK && size > 0);
            state.coefficient = 0;
            state.block_in_mcu = state.block_in_mcu + 1 == mcu_blocks ? 0 : state.block_in_mcu + 1;
            totals.x++;
        }
    }
    return is_sound;
}
