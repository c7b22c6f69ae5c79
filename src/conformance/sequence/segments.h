// The lengths that all cases over ragged batches use. Their first three sizes are the segments, the
// longest length, and the width. Their first operand holds the lengths.
#pragma once

#include "conformance/reference.h"

// The first segment is the longest, the second is empty, and the others vary.
static inline int32_t segment_length(const sb_problem *p, int64_t segment) {
    int64_t longest = p->spec->size[1];
    return (int32_t)(segment == 0 ? longest : (segment - 1) * (segment + 13) % (longest + 1));
}

// Returns the number of rows.
static inline int64_t declare_lengths(sb_problem *p) {
    sb_declare_indices(p, "lengths", 0, 1, p->spec->size)->prescribed = segment_length;
    int64_t rows = 0;
    for (int64_t s = 0; s < p->spec->size[0]; s++)
        rows += segment_length(p, s);
    return rows;
}

static inline sb_status with_segments(sb_context *context, const sb_tensor *t, const sb_problem *p,
                                      sb_status (*work)(sb_context *, const sb_tensor *,
                                                        const sb_problem *, const sb_segments *)) {
    sb_segments *segments = NULL;
    TRY(sb_segments_create(&segments, context, ints(p, 0), p->spec->size[0]));
    sb_status status = work(context, t, p, segments);
    sb_segments_destroy(segments);
    return status;
}
