/*
 * payloads: converts the bytes after a record of uftrace's into values (trace/value.h).
 *
 * Those bytes have no tags or length, so they are read by the function's argument specs. Only
 * import.c uses it.
 */
#pragma once

#include "trace/filter/spec.h"
#include "trace/uftrace/enums.h"
#include "trace/uftrace/info.h"
#include "trace/uftrace/spaces.h"

struct function_specs {
	struct arg_specs specs;
	bool is_known;
};

/* Zero is ready, but for the first two members. Arrays of two are for arguments and results. */
struct payloads {
	struct spaces *spaces;
	const struct uftrace_info *info;
	bool has_read_specs;
	struct items given[2], automatic[2], from_tables;
	VEC(struct function_specs) by_function[2];
	struct enums enums;
	struct bytes label;

	/* Of the record at hand. */
	uint32_t session;
	uint64_t time;
	struct bytes values;
};

void payloads_free(struct payloads *payloads);

/* These fill `values` and move past the payload. False if it is cut off or has no specs. */
bool payloads_read_call(struct payloads *payloads, uint32_t function, bool is_result,
			struct cursor *bytes);
bool payloads_read_event(struct payloads *payloads, uint64_t event, struct cursor *bytes);
