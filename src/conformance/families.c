// Lists the families. The build writes family_names.h from the names of the files.
#include "conformance/reference.h"
#include "family_names.h"

#define DECLARATION(name) extern const sb_family EXPORTED(sb_family_##name);
#define ENTRY(name) &EXPORTED(sb_family_##name),

FAMILIES(DECLARATION)

const sb_family *const EXPORTED(sb_families)[] = {FAMILIES(ENTRY) NULL};
