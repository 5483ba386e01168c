// Evaluates a cascade on one window, as src/models/haar/rules.rs does, but leaves close calls open.

typedef enum { REJECTED, PASSED, CLOSE_CALL, NOT_TRIED } Verdict;

static Corners corners_of(const Group* group, uint node, uint rect) {
    return group->corners[group->level.first_corners + rect * group->job.node_count + node];
}

static float rect_sum(Window window, Corners at) {
    const uint sum = RECT_SUM(window.table, at.x, at.y, at.z, at.w);
    return IS_FEATURES ? (float)as_int(sum) : (float)sum;
}

// Lowers `clearance` to below 0 if the test is a close call.
static bool is_under_threshold(const Group* group, uint node, Window window, float* clearance) {
    const float4 haar =
        as_float4(group->operands[(IS_FEATURES ? group->level.first_operands : 0) + node]);
    const float first = haar.x * rect_sum(window, corners_of(group, node, 0));
    const float second = haar.y * rect_sum(window, corners_of(group, node, 1));
    const float both = first + second, limit = haar.w * window.deviation;
    float feature = both, error = window.tolerance * fabs(limit);
    const Corners third = corners_of(group, node, 2);
    if (third.x | third.y) {  // A missing rectangle is all zeros.
        feature += haar.z * rect_sum(window, third);
        if (IS_FEATURES) {
            // OpenCV adds in f64, and the third term may cancel the rest. Knuth's two-sum recovers
            // what the first addition lost. OpenCV's own addition loses no more than that, and at
            // most one f64 rounding.
            const float rounded_second = both - first;
            const float lost = (first - (both - rounded_second)) + (second - rounded_second);
            feature += lost;
            error += 2 * fmin(fabs(lost), 0x1p-53f * fabs(both));
        }
    }
    *clearance = fmin(*clearance, fabs(feature - limit) - error);
    return feature < limit;
}

// The sums of the three cells' columns, from the top of the window down to one line of the grid.
static uint3 strips(INTEGRAL const uint* line, Corners columns) {
    const uint4 at = (uint4)(line[columns.x], line[columns.y], line[columns.z], line[columns.w]);
    return at.yzw - at.xyz;
}

static bool has_listed_pattern(const Group* group, uint node, Window window) {
    const Corners columns = corners_of(group, node, 0), rows = corners_of(group, node, 1);
    const uint3 second = strips(window.table + rows.y, columns);
    const uint3 third = strips(window.table + rows.z, columns);
    const uint3 top = second - strips(window.table + rows.x, columns), middle = third - second;
    const uint3 bottom = strips(window.table + rows.w, columns) - third;
    const uint centre = middle.y;
    const uint word = (top.x >= centre) << 2 | (top.y >= centre) << 1 | (top.z >= centre);
    const uint shift = (middle.z >= centre) << 4 | (bottom.z >= centre) << 3 |
                       (bottom.y >= centre) << 2 | (bottom.x >= centre) << 1 | (middle.x >= centre);
    return ((global const uint*)group->operands)[node * 8 + word] >> shift & 1;
}

static float leaf(const Group* group, uint root, Window window, float* clearance) {
    uint branch = LINK | root;
    do {
        const uint node = branch & ~LINK;
        const uint2 branches = group->branches[node];
        const bool goes_left = IS_LBP ? has_listed_pattern(group, node, window)
                                      : is_under_threshold(group, node, window, clearance);
        branch = goes_left ? branches.x : branches.y;
    } while ((branch & LINK) == LINK);
    return as_float(branch);
}

// The sum in f32 of every `stride`th tree from `first` on. It is NaN if a test is a close call.
static float fast_sum(const Group* group, Stage stage, Window window, uint first, uint stride) {
    float sum = 0, clearance = 0;
    for (uint tree = first; tree < stage.trees; tree += stride) {
        sum += leaf(group, stage.first_root + tree, window, &clearance);
    }
    return clearance < 0 ? NAN : sum;
}

// Judges by exactly the sum that OpenCV or NCV computes, and leaves that sum in `score`. NCV adds
// in f32. OpenCV adds in f64, which rounds nothing that fits the stage's fixed point.
static Verdict judge_exactly(const Group* group, Stage stage, Window window, long* score) {
    float sum = 0, clearance = 0;
    *score = 0;
    if (stage.unit == 0) return CLOSE_CALL;
    for (uint tree = 0; tree < stage.trees; tree++) {
        const float value = leaf(group, stage.first_root + tree, window, &clearance);
        sum += value;
        *score = IS_INTEGRAL ? (long)(sum * stage.unit) : *score + (long)(value * stage.unit);
    }
    return clearance < 0 ? CLOSE_CALL : *score >= stage.limit ? PASSED : REJECTED;
}

// The fast `sum` decides, unless it is near the threshold or NaN.
static Verdict judge(const Group* group, Stage stage, Window window, float sum) {
    if (fabs(sum - stage.threshold) > stage.margin) {
        return sum > stage.threshold ? PASSED : REJECTED;
    }
    long score;
    return judge_exactly(group, stage, window, &score);
}
