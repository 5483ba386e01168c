// Builds a tile's integrals. No pyramid exists: each work-group resizes the pixels that it needs.

// Work-items go across in lane groups, which share out the rows.
#define FOR_EACH(x, width, y, height)                            \
    for (uint x = item_index() % BANKS; x < (width); x += BANKS) \
        for (uint y = item_index() / BANKS; y < (height); y += item_count() / BANKS)

static WORKSPACE uint* entry(const Group* group, uint x, uint y) {
    return group->workspace + y * group->level.layout.pitch + column_offset(group, x);
}

static void resize(const Group* group) {
    FOR_EACH(x, tile_width(group), y, tile_height(group)) {
        byte_area(group)[y * group->level.layout.pitch + x] = blend(
            group->pixels, group->job.width, group->job.height, group->columns[x], group->rows[y]);
    }
}

static void sum_down(const Group* group, uint x) {
    const uint pitch = group->level.layout.pitch;
    WORKSPACE const uchar* pixels = byte_area(group) + x;
    WORKSPACE uint* column = entry(group, x + 1, 0);
    column[0] = 0;
    PREFIX_SUMS(uint, y, tile_height(group), 0, pixels[y * pitch], column[(y + 1) * pitch]);
}

static void sum_across(const Group* group, uint y) {
    *entry(group, 0, y) = 0;
    PREFIX_SUMS(uint, x, tile_width(group), 0, *entry(group, x + 1, y), *entry(group, x + 1, y));
}

static uint square(const Group* group, uint x, uint y) {
    const uint pixel = byte_area(group)[y * group->level.layout.pitch + x];
    return pixel * pixel;
}

// What the sum of `span` squares down a column gains by moving from `y` to the next row.
static uint gain_down(const Group* group, uint x, uint y, uint span) {
    return square(group, x, y + span) - square(group, x, y);
}

// For each row of windows, sums the squares in the part of this column that its norm rectangles
// cross.
static void squares_down(const Group* group, uint x) {
    const uint step = group->level.step, span = group->job.window_height - 2;
    uint topmost = 0;
    for (uint y = 1; y <= span; y++) topmost += square(group, x, y);
    norm_row(group, 0)[x] = topmost;
    PREFIX_SUMS(uint, row, group->tile.rows - 1u, topmost,
                gain_down(group, x, row * step + 1, span) +
                    (step == 2 ? gain_down(group, x, row * step + 2, span) : 0),
                norm_row(group, row + 1)[x]);
}

static uint gain_across(WORKSPACE const uint* line, uint x, uint span) {
    return line[x + span] - line[x];
}

// This works in place: each window's sum is stored to the left of everything that later windows
// read.
static void squares_across(const Group* group, uint row) {
    const uint step = group->level.step, span = group->job.window_width - 2;
    WORKSPACE uint* line = norm_row(group, row);
    uint leftmost = 0;
    for (uint x = 1; x <= span; x++) leftmost += line[x];
    line[0] = leftmost;
    PREFIX_SUMS(uint, column, group->tile.columns - 1u, leftmost,
                gain_across(line, column * step + 1, span) +
                    (step == 2 ? gain_across(line, column * step + 2, span) : 0),
                line[column + 1]);
}

// Builds the upright integral, with a work-item for each column and then one for each row.
// Meanwhile, other work-items sum the squares.
static void integrate(const Group* group) {
    const uint width = tile_width(group), height = tile_height(group);
    const uint after_columns = (width + BANKS - 1) / BANKS * BANKS;
    const uint after_rows = (height + BANKS) / BANKS * BANKS;
    for (uint i = item_index(); i < after_columns + (IS_LBP ? 0 : width); i += item_count()) {
        if (i < width) sum_down(group, i);
        if (i >= after_columns) squares_down(group, i - after_columns);
    }
    wait_for_group();
    for (uint i = item_index(); i < after_rows + (IS_LBP ? 0 : group->tile.rows);
         i += item_count()) {
        if (i <= height) sum_across(group, i);
        if (i >= after_rows) squares_across(group, i - after_rows);
    }
}

static uint row_sum(const Group* group, int x, int y) {
    return y == 0 ? 0 : *entry(group, x, y) - *entry(group, x, y - 1);
}

// Builds the tilted integral as `tilt` in src/models/haar/integrals.rs does, with a work-item for
// each diagonal.
static void tilt(const Group* group) {
    const int width = tile_width(group), height = tile_height(group);
    const int tilted = group->level.layout.tilted;
    const int diagonals = tilted ? width + height + 1 : 0;
    for (int diagonal = item_index(); diagonal < diagonals; diagonal += item_count()) {
        uint rising = 0;
        for (int y = 0, x = diagonal; y <= height && x >= 0; y++, x--) {
            rising += row_sum(group, min(x, width), y);
            if (x <= width) entry(group, x, y)[tilted] = rising;
        }
    }
    wait_for_group();
    for (int diagonal = item_index(); diagonal < diagonals; diagonal += item_count()) {
        uint falling = 0;
        for (int y = 0, x = diagonal - height; y <= height && x <= width; y++, x++) {
            if (x > 0) entry(group, x, y)[tilted] -= falling += row_sum(group, x - 1, y);
        }
    }
}

// Where entry (x, y) of the tile is in the whole view's integrals.
static size_t view_offset(const Group* group, uint x, uint y) {
    return (size_t)group->rows[y].x * (group->job.width + 1) + group->columns[x].x;
}

static void build_integrals(const Group* group) {
    if (IS_INTEGRAL) {
        FOR_EACH(x, tile_width(group) + 1, y, tile_height(group) + 1) {
            *entry(group, x, y) = group->sums[view_offset(group, x, y)];
        }
    }
    if (IS_IMAGE) {
        resize(group);
        wait_for_group();
        integrate(group);
        wait_for_group();
        tilt(group);
    }
}
