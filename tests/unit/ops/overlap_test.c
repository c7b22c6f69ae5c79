// With an output on top of another operand, every op either refuses or gives its usual results.
#include "support.h"

TestSuite(overlap, .init = open_context, .fini = close_context);

enum { OPERANDS = COUNT_OF(((sb_problem *)NULL)->operands), PAIRS_PER_OUTPUT = 6 };

// A record lists what the ops of a case wrote, in order.
typedef struct record {
    int count;
    struct {
        const char *op, *operand;
        cl_mem buffer;
        sb_digest digest;
    } writes[64];
} record;

static sb_status note_write(void *user, const char *op, const char *operand, sb_tensor result) {
    record *r = user;
    if (!sb_is_present(result) || r->count == (int)COUNT_OF(r->writes))
        return SB_OK;
    r->writes[r->count].op = op;
    r->writes[r->count].operand = operand;
    r->writes[r->count].buffer = result.buffer;
    return sb_tensor_digest(context, &r->writes[r->count++].digest, result);
}

static sb_status run_recorded(record *r, const sb_problem *p, const sb_tensor *views) {
    for (int i = 0; i < p->operand_count; i++)
        if (sb_is_present(views[i]) && p->operands[i].role != SB_OUTPUT)
            OK(sb_write(context, views[i], p->operands[i].data, sb_array_bytes(&p->operands[i])));
    r->count = 0;
    sb_context_observe(context, note_write, r);
    sb_status status = p->spec->op->run(context, views, p);
    sb_context_observe(context, NULL, NULL);
    sb_finish(context); // Later ops may have met overwritten indices.
    return status;
}

// Returns the number of writes up to the end of the first call that writes the memory. Later calls
// may read what that call overwrote.
static int writes_until(const record *r, cl_mem memory) {
    int first = 0;
    while (first < r->count && r->writes[first].buffer != memory)
        first++;
    int end = first < r->count ? first + 1 : first;
    while (end < r->count && strcmp(r->writes[end].op, r->writes[first].op) == 0 &&
           strcmp(r->writes[end].operand, r->writes[first].operand) != 0)
        end++;
    return end;
}

static int accepted, refused;

static void check_pair(const sb_problem *p, const record *disjoint, sb_tensor *views, int output,
                       int other, int shift) {
    const sb_tensor own = views[output];
    views[output].buffer = views[other].buffer;
    views[output].offset = shift;
    record got;
    sb_status status = run_recorded(&got, p, views);
    views[output] = own;
    int expected = writes_until(disjoint, own.buffer);
    cr_assert(got.count >= expected || status == SB_ERROR_ARGUMENT, "%s", p->name);
    ++*(got.count >= expected ? &accepted : &refused);
    for (int w = 0; w < expected && w < got.count; w++)
        cr_expect_str_eq(got.writes[w].digest.hex, disjoint->writes[w].digest.hex,
                         "%s, with %s %d after %s: %s of %s", p->name, p->operands[output].name,
                         shift, p->operands[other].name, got.writes[w].operand, got.writes[w].op);
}

static void check_case(const sb_case *spec) {
    unsigned seed = seed_of(spec);
    sb_problem p;
    cr_assert(sb_problem_create(&p, spec));
    // Room counts elements of the largest type, so that any operand fits in any other's buffer.
    int64_t room = 1;
    for (int i = 0; i < p.operand_count; i++)
        room = p.operands[i].count >= room ? p.operands[i].count + 1 : room;
    sb_tensor views[OPERANDS] = {0};
    int outputs[OPERANDS], output_count = 0;
    for (int i = 0; i < p.operand_count; i++) {
        sb_tensor form = p.operands[i].form;
        if (!sb_is_present(form))
            continue;
        OK(sb_tensor_create(context, &views[i], SB_INT64, SB_SHAPE(room)));
        views[i] = sb_tensor_wrap(views[i].buffer, 0, form.dtype, form.rank, form.shape);
        if (p.operands[i].role == SB_OUTPUT)
            outputs[output_count++] = i;
    }
    record disjoint;
    OK(run_recorded(&disjoint, &p, views));
    for (int pair = 0; pair < PAIRS_PER_OUTPUT * output_count; pair++) {
        int output = outputs[pair % output_count], other = rand_r(&seed) % p.operand_count;
        if (other != output && sb_is_present(views[other]))
            check_pair(&p, &disjoint, views, output, other, rand_r(&seed) % 2);
    }
    for (int i = 0; i < p.operand_count; i++)
        sb_tensor_release(context, &views[i]);
    sb_problem_destroy(&p);
}

Test(overlap, every_case_is_refused_or_right) {
    for (const sb_family *const *family = tested_families(); *family; family++)
        for (size_t i = 0; i < (*family)->count; i++)
            if (!((*family)->cases[i].flags & SB_LARGE))
                check_case(&(*family)->cases[i]);
    if (tested_families() == sb_families)
        cr_expect(accepted > 500 && refused > 500, "%d and %d", accepted, refused);
}
