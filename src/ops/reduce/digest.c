// Hashes of tensors, computed on the device: the 128-bit digest and the quicker fingerprint.
#include "schedule/reduce/digest.h"
#include "schedule/elementwise/copy.h"
#include "schedule/layout.h"

#include <stdio.h>

// Returns x as dense 32-bit words. A narrower element is widened, and a wider one is two words.
static sb_tensor words_of(sb_call *call, sb_tensor x) {
    size_t size = sb_element_size(x.dtype);
    if (size < sizeof(uint32_t)) {
        sb_dtype dtype = sb_dtype_is(x.dtype, TYPE_KIND_FLOAT) ? SB_FLOAT32 : SB_INT32;
        sb_tensor wide = sb_scratch(call, dtype, x.rank, x.shape);
        sb_run_cast(call, wide, x);
        return wide;
    }
    x = sb_dense_input(call, x);
    if (size == sizeof(uint32_t))
        return x;
    return sb_tensor_wrap(x.buffer, 2 * x.offset, SB_INT32, SB_SHAPE(2 * sb_element_count(x)));
}

sb_status sb_tensor_digest(sb_context *context, sb_digest *digest, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_tensor_digest");
    sb_require(&call, digest != NULL, "the output is NULL");
    sb_check(&call, "x", x, x.dtype, SB_IN);
    if (!sb_call_ok(&call) || !digest)
        return sb_call_end(&call);
    int64_t n = sb_element_count(x);
    // The count goes in, because a last short block is padded with zeros.
    uint32_t words[4] = {(uint32_t)n, (uint32_t)(n >> 32), 0, 0};
    sb_tensor sums = sb_scratch(&call, SB_INT32, SB_SHAPE(4));
    sb_upload(&call, sums, words);
    sb_run_digest(&call, sums, words_of(&call, x));
    sb_download(&call, words, sums);
    snprintf(digest->hex, sizeof digest->hex, "%08x%08x%08x%08x", words[0], words[1], words[2],
             words[3]);
    return sb_call_end(&call);
}

sb_status sb_fingerprints(sb_context *context, sb_tensor y, const sb_tensor *tensors, int count) {
    sb_call call = sb_call_begin(context, "sb_fingerprints");
    sb_require(&call, count >= 0, "the count is %d", count);
    sb_require(&call, tensors || count == 0, "tensors is NULL");
    sb_check(&call, "y", y, SB_INT32, SB_OUT);
    sb_check_shape(&call, "y", y, SB_SHAPE(count, 2));
    const int outputs = call.operand_count;
    for (int i = 0; tensors && i < count && sb_call_ok(&call); i++) {
        char name[32];
        snprintf(name, sizeof name, "tensors[%d]", i);
        sb_check(&call, name, tensors[i], tensors[i].dtype, SB_IN);
        call.operand_count = outputs; // a call has room for only a few operands
    }
    const sb_tensor sums = sb_dense_output(&call, y);
    sb_run_fill(&call, sums, 0);
    for (int i = 0; tensors && i < count && sb_call_ok(&call); i++) {
        const uint64_t mark = sb_scratch_mark(&call);
        sb_run_fingerprint(&call, sb_select(sums, 0, i), words_of(&call, tensors[i]));
        sb_scratch_release(&call, mark);
    }
    sb_commit_output(&call, y, sums);
    return sb_call_end(&call);
}
