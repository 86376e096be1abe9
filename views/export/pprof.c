/* pprof: a gzipped profile with a sample for each path: its calls and its self time. */
#include <zlib.h>

#include "views/export/profile.h"
#include "views/export/protobuf.h"

/* The numbers of fields, named after their message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE = 2,
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_SYMBOL = 3,
	FUNCTION_FILE = 4,
	FUNCTION_LINE = 5,
};

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define PACKED_AT_ONCE (64 << 10)

struct pprof {
	struct export_job *job;
	struct bytes plain;
	z_stream gzip;
	uint64_t string_count;
};

static bool pack(struct pprof *pprof, int flush)
{
	struct bytes *packed = &pprof->job->output.text;

	pprof->gzip.next_in = pprof->plain.items;
	pprof->gzip.avail_in = (uInt)pprof->plain.count;
	do {
		vec_reserve(packed, packed->count + PACKED_AT_ONCE);
		pprof->gzip.next_out = packed->items + packed->count;
		pprof->gzip.avail_out = PACKED_AT_ONCE;
		deflate(&pprof->gzip, flush);
		packed->count += PACKED_AT_ONCE - pprof->gzip.avail_out;
	} while (!pprof->gzip.avail_out);
	pprof->plain.count = 0;
	return output_flush_if_full(&pprof->job->output);
}

/* Adds to the string table, and returns the index. No message may be open. */
static uint64_t add_string(struct pprof *pprof, const char *text)
{
	protobuf_text(&pprof->plain, PROFILE_STRING, text);
	return pprof->string_count++;
}

static void add_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
	uint64_t name_index = add_string(pprof, name), unit_index = add_string(pprof, unit);
	size_t type = protobuf_begin(&pprof->plain, PROFILE_SAMPLE_TYPE);

	protobuf_number(&pprof->plain, TYPE_NAME, name_index);
	protobuf_number(&pprof->plain, TYPE_UNIT, unit_index);
	protobuf_end(&pprof->plain, type);
}

/* One mapping stands for all, since every location has its name already. */
static void add_mapping(struct pprof *pprof, const struct catalog *catalog)
{
	uint64_t file = add_string(pprof, catalog_fact(catalog, "exename") ?: "");
	uint64_t build_id = add_string(pprof, catalog_fact(catalog, "build_id") ?: "");
	size_t mapping = protobuf_begin(&pprof->plain, PROFILE_MAPPING);

	protobuf_number(&pprof->plain, MAPPING_ID, 1);
	protobuf_number(&pprof->plain, MAPPING_FILE, file);
	protobuf_number(&pprof->plain, MAPPING_BUILD_ID, build_id);
	protobuf_number(&pprof->plain, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(&pprof->plain, mapping);
}

/* A function and its one location have the same id. */
static void add_function(struct pprof *pprof, uint32_t id)
{
	const struct function *function = recording_function(pprof->job->recording, id);
	struct bytes *out = &pprof->plain;
	auto_free char *shown = profile_name(pprof->job, id);
	uint64_t name = add_string(pprof, shown), symbol = add_string(pprof, function->symbol);
	uint64_t file = function_source(function)->path
				? add_string(pprof, function_source(function)->path)
				: 0;
	size_t message = protobuf_begin(out, PROFILE_FUNCTION);

	protobuf_number(out, FUNCTION_ID, id + 1);
	protobuf_number(out, FUNCTION_NAME, name);
	protobuf_number(out, FUNCTION_SYMBOL, symbol);
	protobuf_number(out, FUNCTION_FILE, file);
	protobuf_number(out, FUNCTION_LINE, function_source(function)->line);
	protobuf_end(out, message);
	message = protobuf_begin(out, PROFILE_LOCATION);
	protobuf_number(out, LOCATION_ID, id + 1);
	protobuf_number(out, LOCATION_MAPPING, 1);

	size_t line = protobuf_begin(out, LOCATION_LINE);

	protobuf_number(out, LINE_FUNCTION, id + 1);
	protobuf_number(out, LINE_NUMBER, function_source(function)->line);
	protobuf_end(out, line);
	protobuf_end(out, message);
}

static void add_sample(struct bytes *out, const struct call_tree *tree,
		       const struct call_node *node)
{
	size_t sample = protobuf_begin(out, PROFILE_SAMPLE);
	size_t locations = protobuf_begin(out, SAMPLE_LOCATIONS);

	for (const struct call_node *at = node; at->depth; at = &tree->items[at->parent])
		bytes_add_varint(out, at->function + 1);
	protobuf_end(out, locations);
	protobuf_number(out, SAMPLE_VALUE, node->calls);
	protobuf_number(out, SAMPLE_VALUE, node->self);
	protobuf_end(out, sample);
}

struct error *export_pprof(struct export_job *job)
{
	const struct recording *recording = job->recording;
	const struct catalog *catalog = &recording->catalog;
	auto_free bool *is_added = xcalloc(catalog->functions.count, sizeof(bool));
	auto_vec struct call_tree tree = {};
	struct pprof pprof = { .job = job };

	if (deflateInit2(&pprof.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_new("cannot start to compress: out of memory");
	profile_tree(job, 0, &tree);
	add_string(&pprof, "");
	add_sample_type(&pprof, "calls", "count");
	add_sample_type(&pprof, "time", "nanoseconds");
	add_mapping(&pprof, catalog);
	protobuf_number(&pprof.plain, PROFILE_TIME,
			recording->first_time + (uint64_t)catalog_number(catalog, "utc_offset_ns"));
	protobuf_number(&pprof.plain, PROFILE_DURATION,
			recording->last_time - recording->first_time);
	for (size_t id = 1; id < tree.count; id++) {
		if (!is_added[tree.items[id].function])
			add_function(&pprof, tree.items[id].function);
		is_added[tree.items[id].function] = true;
		add_sample(&pprof.plain, &tree, &tree.items[id]);
		if (pprof.plain.count >= PACKED_AT_ONCE && !pack(&pprof, Z_NO_FLUSH))
			break;
	}
	pack(&pprof, Z_FINISH);
	deflateEnd(&pprof.gzip);
	vec_free(&pprof.plain);
	return NULL;
}
