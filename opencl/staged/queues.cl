// The windows of a tile that are still alive, in one queue for each bank of local memory.
//
// Neighbouring work-items take windows from neighbouring queues, and read the same offsets from them. So
// their loads never conflict, however scattered the survivors are.

// A stage reads one set of lengths, fills the next, and clears the third for the stage after.
typedef struct {
    uint of_stage[3][BANKS];
} Lengths;

// The windows of a lane group lie one in each bank. So in a bank's queue, the index of the lane group is
// enough to identify a window, and it fits a byte.
static WORKSPACE uchar* queue_entry(const Group* group, uint stage, uint slot, uint bank) {
    return byte_area(group) + (stage % 2 * group->level.layout.groups + slot) * BANKS + bank;
}

static void clear_queues(local Lengths* lengths, uint stage) {
    if (item_index() < BANKS) lengths->of_stage[stage % 3][item_index()] = 0;
}

static void push(const Group* group, local Lengths* lengths, uint stage, Position at) {
    const uint bank = window_offset(group, at) % BANKS;
    const uint slot = atomic_inc(&lengths->of_stage[stage % 3][bank]);
    *queue_entry(group, stage, slot, bank) = (at.row << group->level.layout.group_shift) + at.column / BANKS;
}

static Position queued(const Group* group, uint stage, uint slot, uint bank) {
    const uint lane_group = *queue_entry(group, stage, slot, bank), row = lane_group >> group->level.layout.group_shift;
    const uint first_column = (lane_group - (row << group->level.layout.group_shift)) * BANKS;
    return (Position){first_column + (bank - window_offset(group, (Position){0, row})) % BANKS, row};
}

static uint count_queued(local const Lengths* lengths, uint stage) {
    uint count = 0;
    for (uint bank = 0; bank < BANKS; bank++) count += lengths->of_stage[stage % 3][bank];
    return count;
}

// Counting through the queues one after another.
static Position nth_queued(const Group* group, local const Lengths* lengths, uint stage, uint rank) {
    uint bank = 0;
    for (; rank >= lengths->of_stage[stage % 3][bank]; bank++) rank -= lengths->of_stage[stage % 3][bank];
    return queued(group, stage, rank, bank);
}
