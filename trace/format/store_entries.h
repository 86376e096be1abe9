/*
 * store_entries: parses the entries of a catalog chunk, and adds them to a catalog.
 *
 * It checks every length and id, and skips entries of unknown types. store_format.h describes the
 * entries.
 */
#pragma once

#include "trace/catalog.h"
#include "utils/cursor.h"

/* False at an entry that is incomplete or refers to nothing; those before it stay. */
bool store_entries_read(struct cursor entries, struct catalog *catalog);
