// A kernel reports bad data, such as an index out of range, in the context's fault record. It takes
// that record as TENSOR(int, fault), and the host reads it at the next synchronisation.
#pragma once

#include "../args/fault.h"
#include "memory.h"

// One work-item that finds a fault wins the right to describe it.
INLINE void report_fault(global int *fault, int op, int kind, long value, long limit,
                         long position) {
    if (atomic_cmpxchg(fault, 0, op) != 0)
        return;
    global fault_record *record = (global fault_record *)fault;
    record->kind = kind;
    record->value = value;
    record->limit = limit;
    record->position = position;
}
