// Implements the hash table with chaining. It doubles when it has as many entries as buckets.
#include "runtime/table.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

void sb_table_insert(sb_table *table, sb_entry *entry, uint64_t hash) {
    sb_entry **bucket = &table->buckets[hash & (table->capacity - 1)];
    *entry = (sb_entry){.next = *bucket, .hash = hash};
    *bucket = entry;
    table->count++;
}

bool sb_table_reserve(sb_table *table) {
    if (table->count < table->capacity)
        return true;
    sb_table larger = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY};
    larger.buckets = calloc(larger.capacity, sizeof(sb_entry *));
    if (!larger.buckets)
        return false;
    for (size_t i = 0; i < table->capacity; i++) {
        for (sb_entry *entry = table->buckets[i], *next = NULL; entry; entry = next) {
            next = entry->next;
            sb_table_insert(&larger, entry, entry->hash);
        }
    }
    free(table->buckets);
    *table = larger;
    return true;
}

void sb_table_remove(sb_table *table, sb_entry *entry) {
    sb_entry **link = &table->buckets[entry->hash & (table->capacity - 1)];
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    table->count--;
}

void sb_table_clear(sb_table *table, void (*destroy)(sb_entry *)) {
    for (size_t i = 0; i < table->capacity; i++) {
        for (sb_entry *entry = table->buckets[i], *next = NULL; entry; entry = next) {
            next = entry->next;
            destroy(entry);
        }
    }
    free(table->buckets);
    *table = (sb_table){0};
}
