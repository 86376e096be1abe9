/* export_info: makes uftrace's file `info` of a catalog's facts. */
#pragma once

#include "trace/catalog.h"
#include "utils/bytes.h"

void uftrace_info_write(struct bytes *out, const struct catalog *catalog, const char *executable,
			uint64_t features);
