// A work-group runs the cascade over one tile: the first stage on every window, then a work-item
// for each survivor while there are many, then a team for each.
//
// A window that is a close call goes on as if it had passed. Nearly all such windows clearly fail a
// later stage.

#define MAX_ROWS 128
#define LARGEST_TEAM 32
// With fewer windows than this, teams that read a stage's nodes from memory are quicker even than
// its generated code.
#define FEW_WINDOWS 40

// What a work-group keeps in local memory wherever its workspace is.
typedef struct {
    Lengths lengths;
    // For each row, 1 more than the column of the window that needs a skip check, or 0. The bit
    // `HAD_CLOSE_CALL` is set too if any window of the row was a close call.
    uint notes[MAX_ROWS];
} State;
#define HAD_CLOSE_CALL 0x100u

static void keep_unless_rejected(const Group* group, local State* state, List next, Position at,
                                 Verdict verdict) {
    if (verdict == CLOSE_CALL) atomic_or(&state->notes[at.row], HAD_CLOSE_CALL);
    if (verdict != REJECTED) push(group, &state->lengths, next, at);
}

// The first stage's verdicts for one row. That stage runs on every window and needs no list, so
// they borrow the memory that its list would have.
static WORKSPACE uchar* first_verdicts(const Group* group, uint row) {
    return (WORKSPACE uchar*)survivors(group, 0) + (row << group->level.layout.group_shift) * BANKS;
}

static void first_stage(const Group* group, Stage stage) {
    FOR_EACH(column, group->tile.columns, row, group->tile.rows) {
        const Window window = measure_window(group, (Position){column, row});
        first_verdicts(group, row)[column] =
            window.deviation == FLAT ? NOT_TRIED
                                     : judge(group, stage, window, first_sum(group, stage, window));
    }
}

// Applies the skip rule of src/models/haar/plain_view.rs. If the run of rejections before a window
// ends in a close call, or reaches the tile's left edge, its length is not known, and the host must
// find out.
static void keep_unskipped(const Group* group, local State* state, List next) {
    FOR_EACH(column, group->tile.columns, row, group->tile.rows) {
        WORKSPACE const uchar* verdicts = first_verdicts(group, row);
        if (verdicts[column] == REJECTED || verdicts[column] == NOT_TRIED) continue;
        bool is_kept = true;
        if (!IS_INTEGRAL) {
            uint start = column;
            while (start > 0 && verdicts[start - 1] == REJECTED) start--;
            const bool leaves_tile = start == 0 && group->tile.x > 0;
            if (leaves_tile) atomic_or(&state->notes[row], column + 1);
            is_kept = leaves_tile || (start > 0 && verdicts[start - 1] == CLOSE_CALL) ||
                      (column - start) % 2 == 0;
        }
        if (is_kept || verdicts[column] == CLOSE_CALL) {
            keep_unless_rejected(group, state, next, (Position){column, row}, verdicts[column]);
        }
    }
}

static void stage_by_items(const Group* group, local State* state, List list, List next,
                           Stage stage) {
    const uint end = own_end(&state->lengths, list);
    for (uint rank = item_index(); rank < end; rank += item_count()) {
        const Position at = survivor(group, list, rank);
        const Window window = window_at(group, at);
        keep_unless_rejected(
            group, state, next, at,
            judge(group, stage, window, later_sum(group, list.stage, stage, window)));
    }
}

// Runs a stage that is neither the first nor the last on its `count` windows. If there are
// work-items to spare, a team shares out each window's trees. Neighbouring work-items are of
// different teams, so that they read the same nodes.
static void later_stage(const Group* group, local State* state, local float* shares, List list,
                        List next, Stage stage, uint count) {
    const bool is_by_items = list.is_dealt || 2 * count > item_count() ||
                             (list.stage < GENERATED_STAGES && count >= FEW_WINDOWS);
    const uint team_size = is_by_items ? 0 : min(item_count() / count, (uint)LARGEST_TEAM);
    const uint member = item_index() / count;
    Position at;
    if (is_by_items) stage_by_items(group, state, list, next, stage);
    if (member < team_size) {
        at = survivor(group, list, item_index() % count);
        shares[item_index()] = fast_sum(group, stage, window_at(group, at), member, team_size);
    }
    wait_for_group();
    if (member < team_size && member == 0) {
        float sum = 0;
        for (uint other = 0; other < team_size; other++) {
            sum += shares[item_index() + other * count];
        }
        keep_unless_rejected(group, state, next, at,
                             judge(group, stage, window_at(group, at), sum));
    }
}

// The last stage's sum is the score, so it is always wanted exactly. `hits` is a `List` of
// src/compute/opencl/list.rs.
static void report(const Group* group, local const State* state, Stage stage, Position at,
                   global Hit* hits, uint capacity) {
    long score;
    const Verdict verdict = judge_exactly(group, stage, window_at(group, at), &score);
    if (verdict == REJECTED) return;
    const uint index = atomic_inc((volatile global uint*)hits), note = state->notes[at.row];
    if (index >= capacity) return;
    const Tile tile = group->tile;
    hits[1 + index] = (Hit){tile.x + at.column * group->level.step,
                            tile.y + at.row * group->level.step,
                            tile.level,
                            (note & ~HAD_CLOSE_CALL) == at.column + 1,
                            verdict == CLOSE_CALL || note & HAD_CLOSE_CALL,
                            score};
}

kernel void scan(Job job, global const Tile* restrict tiles, global const Level* restrict levels,
                 global const uint2* restrict taps, global const float* restrict flat_deviations,
                 global const Stage* restrict stages, global const Corners* restrict corners,
                 global const uint4* restrict operands, global const uint2* restrict branches,
                 global const uchar* restrict pixels, global const uint* restrict sums,
                 global const ulong* restrict squares, WORKSPACE uint* workspaces,
                 local float* shares, global Hit* hits, uint capacity) {
    local State state;
    const Tile tile = tiles[job.first_tile + get_group_id(0)];
    const Level level = levels[tile.level];
    const Group group = {
        job,
        tile,
        level,
        workspaces + (IS_IN_LOCAL_MEMORY ? 0 : get_group_id(0) * job.workspace_words),
        pixels,
        sums,
        squares,
        taps + level.first_column + tile.x,
        taps + level.first_row + tile.y,
        flat_deviations + 256 * tile.level,
        corners,
        operands,
        branches,
    };

    clear_survivors(&state.lengths, 1);
    clear_survivors(&state.lengths, 2);
    for (uint row = item_index(); row < MAX_ROWS; row += item_count()) state.notes[row] = 0;
    build_integrals(&group);
    wait_for_group();
    first_stage(&group, stages[0]);
    wait_for_group();
    List list = next_list(&group, 0, tile.columns * tile.rows);
    keep_unskipped(&group, &state, list);
    wait_for_group();

    uint count = count_survivors(&state.lengths, list);
    while (list.stage + 1 < job.stage_count && count > 0) {
        List next = next_list(&group, list.stage, count);
        clear_survivors(&state.lengths, list.stage + 2);
        later_stage(&group, &state, shares, list, next, stages[list.stage], count);
        wait_for_group();
        list = next;
        count = count_survivors(&state.lengths, list);
    }
    for (uint rank = item_index(); rank < count; rank += item_count()) {
        report(&group, &state, stages[job.stage_count - 1], survivor(&group, list, rank), hits,
               capacity);
    }
}
