// For each `i` below `count`, stores in `place` the sum of `start` and every `value` so far. Both
// are expressions in `i`. Loads are batched by hand: a compiler keeps them in order, since for all
// it knows they read what was just stored.
#define BATCH 8
#define PREFIX_SUMS(type, i, count, start, value, place)                                   \
    do {                                                                                   \
        type total = (start), values[BATCH];                                               \
        uint first = 0;                                                                    \
        for (; first + BATCH <= (count); first += BATCH) {                                 \
            for (uint n = 0, i = first; n < BATCH; n++, i++) values[n] = (value);          \
            for (uint n = 0, i = first; n < BATCH; n++, i++) (place) = total += values[n]; \
        }                                                                                  \
        for (uint i = first; i < (count); i++) (place) = total += (value);                 \
    } while (0)
