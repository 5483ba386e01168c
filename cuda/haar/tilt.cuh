// Builds a tilted integral as `tilt` in src/models/haar/integrals.rs does, with a thread for each
// diagonal. All threads must finish `add_rising` before any starts `subtract_falling`.
//
// `upright(x, y)` gives an entry of the upright integral, and `tilted(x, y)` a reference to an
// entry of the tilted one.
#pragma once
#include "../common/integers.cuh"

template <typename Upright>
__device__ inline u32 row_sum(Upright upright, int x, int y) {
    return y == 0 ? 0 : upright(x, y) - upright(x, y - 1);
}

template <typename Upright, typename Tilted>
__device__ inline void add_rising(int diagonal, int width, int height, Upright upright,
                                  Tilted tilted) {
    u32 rising = 0;
    for (int y = 0, x = diagonal; y <= height && x >= 0; y++, x--) {
        rising += row_sum(upright, min(x, width), y);
        if (x <= width) tilted(x, y) = rising;
    }
}

template <typename Upright, typename Tilted>
__device__ inline void subtract_falling(int diagonal, int width, int height, Upright upright,
                                        Tilted tilted) {
    u32 falling = 0;
    for (int y = 0, x = diagonal - height; y <= height && x <= width; y++, x++) {
        if (x > 0) tilted(x, y) -= falling += row_sum(upright, x - 1, y);
    }
}
