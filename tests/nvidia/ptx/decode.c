// Turns the text of an instruction into a row of the tables, and its operands into slots.
#include "ptx/parser.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Parts of an opcode that the address or the operands repeat, or that only affect speed.
static const char *const ignored_parts[] = {
    "global",   "shared", "local", "const", "param", "v2",  "v4",
    "volatile", "nc",     "ca",    "cg",    "cs",    "uni",
};

static bool is_ignored(const char *part) {
    for (size_t i = 0; i < COUNT_OF(ignored_parts); i++)
        if (strcmp(part, ignored_parts[i]) == 0)
            return true;
    return false;
}

// Moves the types and the state space into the instruction, and leaves the rest in `name`.
static void split_opcode(instruction *in, char name[TOKEN_SIZE], const char *spelling) {
    char parts[TOKEN_SIZE], *rest = NULL;
    size_t length = 0;
    snprintf(parts, sizeof parts, "%s", spelling);
    in->type = in->result_type = (type){UNTYPED};
    for (char *part = strtok_r(parts, ".", &rest); part; part = strtok_r(NULL, ".", &rest)) {
        in->in_shared |= strcmp(part, "shared") == 0;
        if (read_type(&in->type, part)) {
            if (in->result_type.kind == UNTYPED)
                in->result_type = in->type;
        } else if (!is_ignored(part)) {
            length += (size_t)sprintf(name + length, "%s%s", length ? "." : "", part);
        }
    }
    name[length] = '\0';
}

static const opcode *find_opcode(const char *name, const char *shape, unsigned kinds) {
    const opcode *const tables[] = {integer_opcodes, float_opcodes, memory_opcodes,
                                    control_opcodes};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const opcode *row = tables[i]; row->name; row++)
            if (!(kinds & ~row->kinds) && strcmp(row->name, name) == 0 &&
                strcmp(row->shape, shape) == 0)
                return row;
    return NULL;
}

static void append(parser *p, instruction in, const symbol *target) {
    ptx_kernel *k = p->kernel;
    if (k->code_length == p->code_capacity) {
        const size_t used = (size_t)k->code_length, room = 2 * used + 256;
        k->code = grown(k->code, used * sizeof in, room * sizeof in);
        p->targets = grown(p->targets, used * sizeof(symbol *), room * sizeof(symbol *));
        p->code_capacity = (int)room;
    }
    p->targets[k->code_length] = target;
    k->code[k->code_length++] = in;
}

// `in` has its guard and operands already.
static void emit(parser *p, instruction in, const char *spelling, const char *shape,
                 const symbol *target) {
    char name[TOKEN_SIZE];
    split_opcode(&in, name, spelling);
    const opcode *row = find_opcode(name, shape, in.type.kind | in.result_type.kind);
    if (!row)
        refuse(p, "unknown instruction", spelling);
    in.run = row->run;
    in.flow = row->flow;
    if (in.flow == FLOW_EXIT && p->function) {
        in.flow = FLOW_RETURN;
        in.operands[0] = p->function->return_slot;
    }
    p->kernel->has_barrier |= in.flow == FLOW_BARRIER;
    append(p, in, target);
}

static instruction with_operands(instruction in, int first, int second) {
    in.operands[0] = first;
    in.operands[1] = second;
    in.operand_count = 2;
    return in;
}

static void emit_copy(parser *p, instruction guarded, variable to, variable from) {
    const int spare = slot_named(p, "_");
    if (to.size != from.size || to.size % 4 != 0)
        refuse(p, "a parameter of the wrong size in a", "call");
    for (size_t offset = 0; offset < to.size; offset += 4) {
        guarded.offset = offset;
        emit(p, with_operands(guarded, spare, slot_of_constant(p, from.address)), "ld.b32", "ra",
             NULL);
        emit(p, with_operands(guarded, slot_of_constant(p, to.address), spare), "st.b32", "ar",
             NULL);
    }
}

static const symbol *take_symbol(parser *p, symbol_kind kind) {
    const symbol *found = look_up(p, p->token);
    if (!found || found->kind != kind)
        refuse(p, "unknown name", p->token);
    advance(p);
    return found;
}

// call (result), function, (argument, ...);
static void parse_call(parser *p, instruction guarded) {
    const symbol *result = NULL;
    if (accept(p, "(")) {
        result = take_symbol(p, SYMBOL_VARIABLE);
        expect(p, ")");
        expect(p, ",");
    }
    const symbol *label = take_symbol(p, SYMBOL_LABEL);
    const function *callee = label->function;
    if (!callee)
        refuse(p, "not a function:", label->name);
    if (accept(p, ",")) {
        expect(p, "(");
        for (size_t i = 0; i < callee->parameter_count; i++) {
            emit_copy(p, guarded, callee->parameters[i], take_symbol(p, SYMBOL_VARIABLE)->variable);
            accept(p, ",");
        }
        expect(p, ")");
    }
    const int after_branch = slot_of_constant(p, (uint64_t)p->kernel->code_length + 2);
    emit(p, with_operands(guarded, callee->return_slot, after_branch), "mov.b32", "rr", NULL);
    emit(p, guarded, "bra", "l", label);
    if (result)
        emit_copy(p, guarded, result->variable, callee->result);
}

static void parse_value(parser *p, instruction *in) {
    if (in->operand_count == MAX_OPERANDS)
        refuse(p, "one operand too many:", p->token);
    if (is_at_number(p)) {
        in->operands[in->operand_count++] = slot_of_constant(p, take_number(p));
    } else {
        in->operands[in->operand_count++] = slot_named(p, p->token);
        advance(p);
    }
}

// Returns its letter in an opcode's shape.
static char parse_operand(parser *p, instruction *in) {
    if (accept(p, "{")) {
        do
            parse_value(p, in);
        while (accept(p, ","));
        expect(p, "}");
        return 'v';
    }
    const bool is_address = accept(p, "[");
    parse_value(p, in);
    if (!is_address)
        return 'r';
    if (accept(p, "+"))
        in->offset = take_number(p);
    expect(p, "]");
    return 'a';
}

static bool is_named(const char *spelling, const char *name) {
    return strcspn(spelling, ".") == strlen(name) && strncmp(spelling, name, strlen(name)) == 0;
}

static void parse_instruction(parser *p, instruction in, const char *spelling) {
    char shape[MAX_OPERANDS + 1] = "", as_atom[2 * TOKEN_SIZE];
    size_t count = 0;
    if (is_named(spelling, "red")) {
        snprintf(as_atom, sizeof as_atom, "atom%s", spelling + strlen("red"));
        spelling = as_atom;
        in.operands[in.operand_count++] = slot_named(p, "_");
        shape[count++] = 'r';
    }
    if (!is_at(p, ";")) {
        do {
            const char letter = parse_operand(p, &in);
            shape[count++] = letter;
        } while (accept(p, ","));
    }
    emit(p, in, spelling, shape, NULL);
}

void parse_statement(parser *p) {
    instruction in = {.guard = NO_GUARD, .line = p->line};
    char word[TOKEN_SIZE];
    if (accept(p, "@")) {
        in.guard_negated = accept(p, "!");
        take_word(p, word);
        in.guard = slot_named(p, word);
    }
    take_word(p, word);
    if (accept(p, ":")) {
        symbol *label = label_named(p, word);
        if (label->number != UNSET)
            refuse(p, "a second label", word);
        label->number = p->kernel->code_length;
        return;
    }
    if (is_named(word, "call")) {
        parse_call(p, in);
    } else if (is_named(word, "bra")) {
        emit(p, in, word, "l", label_named(p, p->token));
        advance(p);
    } else {
        parse_instruction(p, in, word);
    }
    expect(p, ";");
}

void resolve_branches(parser *p) {
    // A body may end without a ret.
    append(p, (instruction){.flow = FLOW_EXIT, .guard = NO_GUARD}, NULL);
    for (int i = 0; i < p->kernel->code_length; i++) {
        const symbol *target = p->targets[i];
        if (target && target->number == UNSET)
            refuse(p, "no code for the label or function", target->name);
        if (target)
            p->kernel->code[i].target = target->number;
    }
    free(p->targets);
}
