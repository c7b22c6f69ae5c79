// Reads the declarations of a PTX module, and the code of one kernel and of all functions.
#include "ptx/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A declaration follows a state space, as in ".param .align 8 .b8 name[64]".
typedef struct declaration {
    char name[TOKEN_SIZE];
    size_t element_size, size, alignment;
    ptx_parameter_kind kind;
} declaration;

// The alignment in a pointer's declaration is that of what it points to.
static declaration parse_declaration(parser *p) {
    declaration d = {.kind = PTX_VALUE};
    type element = {0};
    while (p->token[0] == '.') {
        if (accept(p, ".align"))
            d.alignment = take_number(p);
        else if (accept(p, ".ptr"))
            d.kind = PTX_BUFFER;
        else if (accept(p, ".shared"))
            d.kind = PTX_SHARED_POINTER;
        else if (read_type(&element, p->token + 1) || is_at(p, ".global") || is_at(p, ".const"))
            advance(p);
        else
            refuse(p, "unknown type or qualifier", p->token);
    }
    take_word(p, d.name);
    d.size = d.element_size = element.bits / 8;
    if (d.size == 0)
        refuse(p, "no type for", d.name);
    if (!d.alignment || d.kind != PTX_VALUE)
        d.alignment = d.element_size;
    if (accept(p, "[")) {
        d.size *= take_number(p);
        expect(p, "]");
    }
    return d;
}

// Returns the offset in a region of which *used bytes were taken.
static size_t reserve(size_t *used, const declaration *d) {
    const size_t offset = (*used + d->alignment - 1) / d->alignment * d->alignment;
    *used = offset + d->size;
    return offset;
}

static variable declare_variable(parser *p, const declaration *d, uint64_t address) {
    return declare(p, d->name, SYMBOL_VARIABLE)->variable = (variable){address, d->size};
}

static variable declare_private(parser *p, const declaration *d) {
    return declare_variable(p, d,
                            address_in(REGION_PRIVATE, reserve(&p->kernel->private_bytes, d)));
}

static void parse_private(parser *p) {
    const declaration d = parse_declaration(p);
    declare_private(p, &d);
    expect(p, ";");
}

static void parse_shared(parser *p) {
    const declaration d = parse_declaration(p);
    declare_variable(p, &d, reserve(&p->kernel->signature.shared_bytes, &d));
    expect(p, ";");
}

static void parse_constant(parser *p) {
    ptx_kernel *k = p->kernel;
    const declaration d = parse_declaration(p);
    const size_t used = k->constant_bytes;
    size_t offset = reserve(&k->constant_bytes, &d);
    k->constant_memory = grown(k->constant_memory, used, k->constant_bytes);
    declare_variable(p, &d, address_in(REGION_CONSTANTS, offset));
    if (accept(p, "=")) {
        const bool is_list = accept(p, "{");
        do {
            const uint64_t value = take_number(p);
            if (offset == k->constant_bytes)
                refuse(p, "too many values for", d.name);
            memcpy(k->constant_memory + offset, &value, d.element_size);
            offset += d.element_size;
        } while (accept(p, ","));
        if (is_list)
            expect(p, "}");
    }
    expect(p, ";");
}

// "%r<3>" declares %r0, %r1 and %r2. The type is left to the instructions that use them.
static void parse_registers(parser *p) {
    advance(p);
    do {
        char name[TOKEN_SIZE], numbered[2 * TOKEN_SIZE];
        take_word(p, name);
        if (!accept(p, "<")) {
            declare(p, name, SYMBOL_REGISTER);
            continue;
        }
        for (size_t count = take_number(p), i = 0; i < count; i++) {
            snprintf(numbered, sizeof numbered, "%s%zu", name, i);
            declare(p, numbered, SYMBOL_REGISTER);
        }
        expect(p, ">");
    } while (accept(p, ","));
    expect(p, ";");
}

static void skip_past(parser *p, const char *token) {
    while (!accept(p, token))
        advance(p);
}

static void skip_line(parser *p) {
    p->rest += strcspn(p->rest, "\n");
    advance(p);
}

// Skips to the end of the next pair of braces.
static void skip_block(parser *p) {
    skip_past(p, "{");
    for (int depth = 1; depth > 0; advance(p))
        depth += is_at(p, "{") - is_at(p, "}");
}

static void parse_body(parser *p) {
    expect(p, "{");
    for (int depth = 1; depth > 0;) {
        if (accept(p, "{"))
            depth++;
        else if (accept(p, "}"))
            depth--;
        else if (accept(p, ".reg"))
            parse_registers(p);
        else if (accept(p, ".local") || accept(p, ".param"))
            parse_private(p);
        else if (accept(p, ".shared"))
            parse_shared(p);
        else if (accept(p, ".pragma"))
            skip_past(p, ";");
        else
            parse_statement(p);
    }
}

// Returns false at the end of a list of parameters, of which `count` have been read.
static bool next_parameter(parser *p, declaration *d, size_t count) {
    if (accept(p, ")"))
        return false;
    if (count == PTX_MAX_PARAMETERS)
        refuse(p, "too many parameters at", p->token);
    expect(p, ".param");
    *d = parse_declaration(p);
    accept(p, ",");
    return true;
}

// A function may be declared before it is defined, and its parameters keep their first addresses.
static void bind_parameter(parser *p, variable *storage, const declaration *d) {
    if (storage->size)
        declare_variable(p, d, storage->address);
    else
        *storage = declare_private(p, d);
}

static void parse_function(parser *p, int scope) {
    declaration result = {0}, parameter;
    if (accept(p, "(") && next_parameter(p, &result, 0))
        expect(p, ")");
    symbol *label = label_named(p, p->token);
    advance(p);
    if (!label->function) {
        label->function = allocate(sizeof(function));
        label->function->return_slot = p->kernel->slot_count++;
    }
    function *f = label->function;
    p->scope = scope;
    p->function = f;
    if (result.size)
        bind_parameter(p, &f->result, &result);
    expect(p, "(");
    for (f->parameter_count = 0; next_parameter(p, &parameter, f->parameter_count);)
        bind_parameter(p, &f->parameters[f->parameter_count++], &parameter);
    if (!accept(p, ";")) {
        label->number = p->kernel->code_length;
        parse_body(p);
    }
    p->function = NULL;
    p->scope = MODULE_SCOPE;
}

static void parse_kernel(parser *p, int scope) {
    ptx_kernel *k = p->kernel;
    ptx_signature *signature = &k->signature;
    if (!accept(p, signature->name)) {
        skip_block(p);
        return;
    }
    p->scope = scope;
    expect(p, "(");
    for (declaration d; next_parameter(p, &d, signature->parameter_count);) {
        const size_t offset = reserve(&k->value_bytes, &d);
        if (k->value_bytes > PTX_PARAMETER_BYTES)
            refuse(p, "the arguments are too large at", d.name);
        declare_variable(p, &d, address_in(REGION_VALUES, offset));
        signature->parameters[signature->parameter_count++] =
            (ptx_parameter){d.kind, offset, d.size};
    }
    if (accept(p, ".reqntid")) {
        for (int axis = 0; axis < 3; axis++)
            signature->required_group[axis] = axis == 0 || accept(p, ",") ? take_number(p) : 1;
    }
    k->entry = k->code_length;
    parse_body(p);
    p->scope = MODULE_SCOPE;
}

static void parse_module(parser *p) {
    for (int scope = MODULE_SCOPE + 1; *p->token; scope++) {
        if (is_at(p, ".version") || is_at(p, ".target") || is_at(p, ".address_size"))
            skip_line(p);
        else if (is_at(p, ".visible") || is_at(p, ".weak"))
            advance(p);
        else if (accept(p, ".const"))
            parse_constant(p);
        else if (accept(p, ".shared"))
            parse_shared(p);
        else if (accept(p, ".func"))
            parse_function(p, scope);
        else if (accept(p, ".metadata_section"))
            skip_block(p);
        else if (accept(p, ".entry"))
            parse_kernel(p, scope);
        else
            refuse(p, "unknown directive", p->token);
    }
}

ptx_kernel *ptx_load(const char *text, const char *name) {
    ptx_kernel *kernel = allocate(sizeof *kernel);
    kernel->signature.name = formatted("%s", name);
    kernel->entry = UNSET;
    parser p = {.rest = text, .line = 1, .kernel = kernel};
    declare_special_registers(&p);
    advance(&p);
    parse_module(&p);
    resolve_branches(&p);
    free_symbols(&p);
    if (kernel->entry != UNSET)
        return kernel;
    ptx_free(kernel);
    return NULL;
}

void ptx_free(ptx_kernel *kernel) {
    free((char *)kernel->signature.name);
    free(kernel->code);
    free(kernel->constants);
    free(kernel->constant_memory);
    free(kernel);
}

const ptx_signature *ptx_signature_of(const ptx_kernel *kernel) {
    return &kernel->signature;
}
