/* store_entries: adds the entries of one catalog chunk (trace/format/store_format.h) to a catalog.
 */
#pragma once

#include "trace/catalog.h"
#include "utils/cursor.h"

/* False at an entry that is incomplete or refers to nothing; those before it stay. */
bool store_entries_read(struct cursor entries, struct catalog *catalog);
