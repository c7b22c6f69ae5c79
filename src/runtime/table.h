// Defines an intrusive hash table: each entry is the first member of its owner's struct.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sb_entry {
    struct sb_entry *next; // in its bucket
    uint64_t hash;
} sb_entry;

typedef struct sb_table {
    sb_entry **buckets;
    size_t capacity, count; // the capacity is 0 or a power of two
} sb_table;

// Mixes one more word into a hash.
static inline uint64_t sb_hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

// Returns the first entry that may have this hash. The others follow through `next`.
static inline sb_entry *sb_table_bucket(const sb_table *table, uint64_t hash) {
    return table->capacity ? table->buckets[hash & (table->capacity - 1)] : NULL;
}

// Makes room for one more entry. Returns false when memory runs out.
bool sb_table_reserve(sb_table *table);
void sb_table_insert(sb_table *table, sb_entry *entry, uint64_t hash);
void sb_table_remove(sb_table *table, sb_entry *entry);
// Hands each entry to `destroy`, and frees the table's own memory.
void sb_table_clear(sb_table *table, void (*destroy)(sb_entry *));
