/* cause_entries: reads the entries from STORE_PROCESS to STORE_LOCK_NAME, for store_entries.c. */
#pragma once

#include "trace/catalog.h"
#include "utils/cursor.h"

/* An id of something defined earlier. */
static inline uint32_t read_reference(struct cursor *fields, size_t count)
{
	uint64_t id = cursor_varint(fields);

	fields->failed |= id >= count;
	return (uint32_t)id;
}

/* It ignores other types. */
void cause_entries_read(uint64_t type, struct cursor *fields, struct catalog *catalog);
