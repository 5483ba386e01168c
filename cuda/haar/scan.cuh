// A block runs the cascade over one tile: the first stage on every window, then a thread for each
// survivor while there are many, then a warp for each.
#pragma once
#include "queues.cuh"
#include "rules.cuh"

constexpr u32 MAX_THREADS = 512;
constexpr u32 MAX_ROWS = 128;
constexpr u8 NO_COLUMN = 255;

// What a block keeps in shared memory wherever its workspace is.
struct BlockState {
    Counts counts;
    // In each row, the window that needs a skip check, or `NO_COLUMN`.
    u8 unchecked_column[MAX_ROWS];
};
// The state may take half of `STATE_BYTES` in src/models/haar/gpu/layout.rs.
static_assert(sizeof(BlockState) <= 1024);

// `Windows` has all that depends on the pyramid. Besides the `rules` and their fast sums, it has:
//   Survivors           Where the windows wait between stages, such as `Queues`.
//   prepare()           Makes the tile's tables.
//   try_at(at, window)  Sets `window`, unless that is flat or beyond the end of its row.
//   keep(at, window)    Stores what `survivor_at(at)` needs to give the window again.
//   sums_by_warp(first, window)  A function for a whole warp, which gives each later stage's sum.
template <typename Windows, u32 STEP>
struct Scan {
    using Window = typename Windows::Window;

    const Block<STEP>& block;
    BlockState& state;
    const u32 tile_index;
    const Program& program = block.program;
    const typename Windows::Survivors survivors{block, state.counts};
    const Windows windows{block};

    __device__ void report(Position at, double score) const {
        const Tile& tile = block.tile;
        const bool needs_skip_check = state.unchecked_column[at.row] == at.column;
        block.job.hits.append({tile.x + at.column * STEP, tile.y + at.row * STEP, tile_index,
                               tile.level, needs_skip_check, false, score});
    }

    __device__ bool passes(const Stage& stage, Window window, float fast_sum) const {
        // One thread's fast sum is in f32 and in order, which for NCV is exact.
        if (is_ncv() || !is_near_threshold(stage, fast_sum)) return fast_sum >= stage.threshold;
        return windows.rules.exact_sum(stage, window) >= stage.threshold;
    }

    // A warp goes along each row, which lets it apply the skip rule
    // (src/models/haar/plain_view.rs). `run` counts the rejected windows just left of this one.
    // If they reach the tile's left edge, the count is incomplete, so the window is kept and marked
    // for `settle_skips` to check.
    __device__ void first_stage() const {
        const Stage stage = program.stages[0];
        const u32 lane = lane_index();
        for (u32 row = warp_index(); row < block.tile.rows; row += warp_count()) {
            u32 run_so_far = 0;
            for (u32 column = lane; column - lane < block.tile.columns; column += WARP) {
                Window window;
                const bool is_tried = windows.try_at({column, row}, window);
                const bool is_alive =
                    is_tried && passes(stage, window, windows.first_sum(stage, window));

                const u32 unrejected = __ballot_sync(ALL_LANES, is_alive || !is_tried || is_ncv());
                const u32 to_the_left = unrejected & lanes_before();
                const u32 run = lane + (to_the_left ? __clz(to_the_left) - WARP : run_so_far);
                run_so_far = __clz(unrejected) + (unrejected ? 0 : run_so_far);
                const bool needs_skip_check = run == column && block.tile.x > 0 && !is_ncv();
                if (is_alive && (needs_skip_check || run % 2 == 0)) {
                    if (needs_skip_check) state.unchecked_column[row] = column;
                    windows.keep({column, row}, window);
                    survivors.push(1, {column, row});
                }
            }
        }
    }

    __device__ void stage_by_threads(u32 index) const {
        const Stage stage = program.stages[index];
        survivors.share_among_threads(index, [&](Position at) {
            const Window window = windows.survivor_at(at);
            if (passes(stage, window, windows.later_sum(index, stage, window))) {
                survivors.push(index + 1, at);
            }
        });
    }

    __device__ void finish_by_warp(Position at, u32 first) const {
        const Window window = windows.survivor_at(at);
        const u32 last = program.stage_count - 1;
        auto next_sum = windows.sums_by_warp(min(first, last), window);
        for (u32 index = min(first, last);; index++) {
            const Stage stage = program.stages[index];
            // The last stage's sum is the score, so it is always wanted exactly.
            const float fast_sum = index == last ? stage.threshold : next_sum(stage);
            if (is_near_threshold(stage, fast_sum)) {
                const double sum = windows.rules.exact_sum_by_warp(stage, window);
                if (!(sum >= stage.threshold)) return;
                if (index < last) continue;
                if (lane_index() == 0) report(at, sum);
                return;
            }
            if (fast_sum < stage.threshold) return;
        }
    }

    __device__ void run() const {
        survivors.clear(1);
        survivors.clear(2);
        if (threadIdx.x == 0) state.counts.taken = 0;
        if (threadIdx.x < MAX_ROWS) state.unchecked_column[threadIdx.x] = NO_COLUMN;
        windows.prepare();
        __syncthreads();
        first_stage();
        __syncthreads();

        u32 index = 1;
        for (; index + 1 < program.stage_count; index++) {
            if (survivors.are_sparse(index)) break;
            survivors.clear(index + 2);
            stage_by_threads(index);
            __syncthreads();
        }
        survivors.share_among_warps(index, [&](Position at) { finish_by_warp(at, index); });
    }
};
