// Declares what the parts of the PTX parser share: tokens (tokens.c), names (symbols.c),
// instructions (decode.c) and the declarations around them (module.c).
#pragma once

#include "ptx/machine.h"

enum { TOKEN_SIZE = 256, SYMBOL_BUCKETS = 4096, MODULE_SCOPE = 0, UNSET = -1 };

typedef struct variable {
    uint64_t address;
    size_t size;
} variable;

// OpenCL has no recursion, so a function's registers and parameters have fixed addresses.
typedef struct function {
    variable result, parameters[PTX_MAX_PARAMETERS];
    size_t parameter_count;
    int return_slot;
} function;

typedef enum { SYMBOL_REGISTER, SYMBOL_VARIABLE, SYMBOL_LABEL } symbol_kind;

typedef struct symbol {
    struct symbol *next; // in its bucket
    char *name;
    int scope;
    symbol_kind kind;
    int number; // the slot of a register, or the instruction of a label; UNSET until known
    variable variable;
    function *function; // for a label that is one
} symbol;

typedef struct parser {
    const char *rest;
    char token[TOKEN_SIZE]; // empty at the end of the text
    int line;
    ptx_kernel *kernel;
    symbol *symbols[SYMBOL_BUCKETS];
    int scope;
    const function *function; // NULL in the kernel itself
    const symbol **targets;   // for each instruction, the label that it branches to
    int code_capacity;
} parser;

_Noreturn void refuse(const parser *p, const char *problem, const char *text);
void advance(parser *p);
bool is_at(const parser *p, const char *token);
bool accept(parser *p, const char *token);
void expect(parser *p, const char *token);
void take_word(parser *p, char word[TOKEN_SIZE]);
bool is_at_number(const parser *p);
uint64_t take_number(parser *p);
// Reads a name such as "s32".
bool read_type(type *result, const char *name);

// Hides any earlier symbol of that name.
symbol *declare(parser *p, const char *name, symbol_kind kind);
// Looks in the current function, and then in the module. Returns NULL if there is none.
symbol *look_up(const parser *p, const char *name);
// A label may be used before its address is known.
symbol *label_named(parser *p, const char *name);
int slot_named(parser *p, const char *name);
int slot_of_constant(parser *p, uint64_t value);
void declare_special_registers(parser *p);
void free_symbols(parser *p);

// Reads an instruction or a label.
void parse_statement(parser *p);
void resolve_branches(parser *p);
