// The fast sums of the first `GENERATED_STAGES` stages, as straight-line code. The host puts a case
// for each stage and step in place of the two markers: see src/models/haar/opencl/source.rs.
//
// The table is volatile, or a compiler would keep every entry that is ever used again in a
// register, and run out of them.

#define CASE(stage, step) (2 * (stage) + (step))

// A Haar node's test, with both sides divided by the magnitude of its `threshold`. So one tolerance
// serves for all nodes, and it is enough to keep in `nearest` the smallest distance of any feature
// from its limit.
static bool is_under(float feature, float threshold, Window window, float* nearest) {
    if (threshold == 0) return feature < 0;
    const float limit = threshold < 0 ? -window.deviation : window.deviation;
    const float excess = fma(feature, 1 / fabs(threshold), -limit);
    *nearest = fmin(*nearest, fabs(excess));
    return excess < 0;
}

static float first_sum(const Group* group, Stage stage, Window window) {
    if (GENERATED_STAGES == 0) return fast_sum(group, stage, window, 0, 1);
    INTEGRAL const volatile uint* table = window.table;
    float sum = 0, nearest = INFINITY;
    switch (CASE(0, group->level.step)) {
        // FIRST_STAGE
    }
    return nearest > window.tolerance * window.deviation ? sum : NAN;
}

static float later_sum(const Group* group, uint index, Stage stage, Window window) {
    if (index >= GENERATED_STAGES) return fast_sum(group, stage, window, 0, 1);
    INTEGRAL const volatile uint* table = window.table;
    float sum = 0, nearest = INFINITY;
    switch (CASE(index, group->level.step)) {
        // LATER_STAGES
    }
    return nearest > window.tolerance * window.deviation ? sum : NAN;
}
