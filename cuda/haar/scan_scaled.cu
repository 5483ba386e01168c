// The scan with scaled features: src/models/haar/scaling.rs. Windows read the whole view's
// integrals, so a block keeps only its survivors in shared memory. A tile's x and y count windows,
// not pixels.
#include "scan.cuh"
#include "survivor_list.cuh"

struct ScaledTests {
    struct Window {
        const u32* table;  // The integral, from the window's top left corner.
        double deviation;
    };

    const Program& program;
    const uint4* corners;
    const float4* haar;

    __device__ bool goes_left(u32 node, Window window) const {
        const float4 operands = __ldg(haar + node);
        const auto rect = [&](u32 index) {
            return __ldg(corners + (index * program.node_count + node));
        };
        const auto sum = [&](uint4 at) {
            return float(int(__ldg(window.table + at.x) - __ldg(window.table + at.y) -
                             __ldg(window.table + at.z) + __ldg(window.table + at.w)));
        };
        const float first = operands.x * sum(rect(0)), second = operands.y * sum(rect(1));
        double feature = double(first) + second;
        if (operands.z != 0) {
            // A weight without a rectangle says that the stage adds in f32.
            const uint4 third = rect(2);
            feature = third.x | third.y ? feature + operands.z * sum(third) : first + second;
        }
        return feature < operands.w * window.deviation;
    }
};

struct ScaledWindows {
    using Window = ScaledTests::Window;
    using Survivors = SurvivorList;

    const Block<1>& block;
    const Program& program = block.program;
    const u32 nodes_before = block.tile.level * program.node_count;
    const Rules<ScaledTests> rules{
        {program, static_cast<const uint4*>(block.layout.corners) + 3 * nodes_before,
         program.haar + nodes_before}};

    __device__ void prepare() const {}

    // The window with these indices in its level.
    __device__ Window in_level(u32 column, u32 row) const {
        const ScaledLevel& level = program.levels[block.tile.level];
        const u32 corner = __double2uint_rn(row * block.tile.down) * (block.job.width + 1) +
                           __double2uint_rn(column * block.tile.across);
        const auto total = [&](const auto* table) {
            const auto entry = [&](u32 i) { return __ldg(table + corner + level.norm_rect[i]); };
            return entry(0) - entry(1) - entry(2) + entry(3);
        };
        const double mean = int(total(block.job.sums)) * level.per_pixel;
        const double variance = total(block.job.squares) * level.per_pixel - mean * mean;
        return {block.job.sums + corner, variance < 0 ? 1 : sqrt(variance)};
    }

    __device__ bool try_at(Position at, Window& window) const {
        if (at.column < block.tile.columns) window = survivor_at(at);
        return at.column < block.tile.columns;
    }

    // Shared memory is worth more as cache, so the deviation is worked out again for each stage.
    __device__ void keep(Position, Window) const {}
    __device__ Window survivor_at(Position at) const {
        return in_level(block.tile.x + at.column, block.tile.y + at.row);
    }

    __device__ float first_sum(const Stage& stage, Window window) const {
        return rules.fast_sum(stage, window);
    }
    __device__ float later_sum(u32, const Stage& stage, Window window) const {
        return rules.fast_sum(stage, window);
    }
    __device__ auto sums_by_warp(u32, Window window) const {
        return [=](const Stage& stage) { return rules.fast_sum_by_warp(stage, window); };
    }
};

extern "C" __global__ __launch_bounds__(MAX_THREADS, 2) void scan(const Program program,
                                                                  const Job job) {
    extern __shared__ __align__(8) u32 workspace[];
    __shared__ BlockState state;
    const Tile tile = job.tiles[blockIdx.x];
    Scan<ScaledWindows, 1>{{program, job, tile, workspace}, state, blockIdx.x}.run();
}

// Applies the skip rule to the marked hits. A thread for each goes left until the run of rejections
// ends.
extern "C" __global__ void settle_skips(const Program program, const Job job) {
    for (u32 index = thread_index(); index < job.hits.count(); index += gridDim.x * blockDim.x) {
        Hit& hit = job.hits[index];
        if (!hit.needs_skip_check) continue;
        const Block<1> block{program, job, job.tiles[hit.tile], nullptr};
        const ScaledWindows windows{block};
        const Stage stage = program.stages[0];
        u32 run = 0;
        while (run < hit.x &&
               !(windows.rules.exact_sum(stage, windows.in_level(hit.x - 1 - run, hit.y)) >=
                 stage.threshold))
            run++;
        hit.is_skipped = run % 2 == 1;
    }
}
