// The windows of a tile that are still alive. A stage reads one list, and fills the other.
//
// A long list is dealt into a queue for each bank of local memory, as in cuda/haar/queues.cuh, so
// that the loads of neighbouring work-items never conflict. A short list is stored without gaps.

// A stage that starts with at least this many windows deals its survivors into queues.
#define MANY_WINDOWS 200

// A stage reads one set of lengths, counts up the next, and clears the third for the stage after.
typedef struct {
    uint of_list[3];
    uint of_queue[3][BANKS];
} Lengths;

// The windows that come to one stage.
typedef struct {
    uint stage;
    bool is_dealt;
} List;

// The list that a `stage` of `count` windows fills. The last stage takes one without gaps.
static List next_list(const Group* group, uint stage, uint count) {
    return (List){stage + 1,
                  !IS_FEATURES && count >= MANY_WINDOWS && stage + 2 < group->job.stage_count};
}

static WORKSPACE uchar2* survivors(const Group* group, uint stage) {
    return (WORKSPACE uchar2*)byte_area(group) + stage % 2 * group->level.layout.groups * BANKS;
}

static uint count_survivors(local const Lengths* lengths, List list) {
    return lengths->of_list[list.stage % 3];
}

// Where this work-item's part of the list ends.
static uint own_end(local const Lengths* lengths, List list) {
    return list.is_dealt ? BANKS * lengths->of_queue[list.stage % 3][item_index() % BANKS]
                         : count_survivors(lengths, list);
}

static void clear_survivors(local Lengths* lengths, uint stage) {
    if (item_index() == 0) lengths->of_list[stage % 3] = 0;
    if (item_index() < BANKS) lengths->of_queue[stage % 3][item_index()] = 0;
}

static void push(const Group* group, local Lengths* lengths, List list, Position at) {
    const uint bank = window_offset(group, at) % BANKS;
    uint rank = atomic_inc(&lengths->of_list[list.stage % 3]);
    if (list.is_dealt) rank = BANKS * atomic_inc(&lengths->of_queue[list.stage % 3][bank]) + bank;
    survivors(group, list.stage)[rank] = (uchar2)(at.column, at.row);
}

static Position survivor(const Group* group, List list, uint rank) {
    const uchar2 entry = survivors(group, list.stage)[rank];
    return (Position){entry.x, entry.y};
}
