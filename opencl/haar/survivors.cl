// The windows of a tile that are still alive. A stage reads one list, and fills the other.

// A stage reads one length, counts up the next, and clears the third for the stage after.
typedef struct {
    uint of_stage[3];
} Lengths;

static WORKSPACE uchar2* survivors(const Group* group, uint stage) {
    return (WORKSPACE uchar2*)byte_area(group) + stage % 2 * group->level.layout.groups * BANKS;
}

static uint count_survivors(local const Lengths* lengths, uint stage) {
    return lengths->of_stage[stage % 3];
}

static void clear_survivors(local Lengths* lengths, uint stage) {
    if (item_index() == 0) lengths->of_stage[stage % 3] = 0;
}

static void push(const Group* group, local Lengths* lengths, uint stage, Position at) {
    survivors(group, stage)[atomic_inc(&lengths->of_stage[stage % 3])] =
        (uchar2)(at.column, at.row);
}

static Position survivor(const Group* group, uint stage, uint index) {
    const uchar2 entry = survivors(group, stage)[index];
    return (Position){entry.x, entry.y};
}
