/* info: writes a catalog's facts as uftrace's file `info`. Only layout.c uses it. */
#pragma once

#include "trace/catalog.h"
#include "utils/bytes.h"

void uftrace_info_write(struct bytes *out, const struct catalog *catalog, const char *executable,
			uint64_t features);
