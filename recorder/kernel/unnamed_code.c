#include "recorder/kernel/unnamed_code.h"

#include "utils/text.h"

#define MOST_ADDRESSES (1 << 17)
#define FEWEST_SAMPLES_TO_TELL 10
#define PERCENT_TO_TELL 10

void unnamed_code_note_file(struct unnamed_code *code, const char *path)
{
	static const char *const node =
		"run node with --perf-basic-prof --interpreted-frames-native-stack";
	static const struct {
		const char *prefix, *advice;
	} runtimes[] = {
		{ "libjvm.so",
		  "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
		  "-XX:+PreserveFramePointer, or `jcmd PID Compiler.perfmap` before the "
		  "recording ends" },
		{ "node", node },
		{ "libnode.so", node },
		{ "libcoreclr.so", "run .NET with DOTNET_PerfMapEnabled=1" },
		{ "beam.smp", "run erl with +JPperf map" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (text_starts_with(path_base(path), runtimes[i].prefix))
			code->advice = runtimes[i].advice;
}

uint32_t unnamed_code_id(struct unnamed_code *code, struct catalog_writer *catalog,
			 uint64_t address, bool is_leaf)
{
	if (code->ids.count >= MOST_ADDRESSES && !map_find(&code->ids, address))
		address = 0;
	if (is_leaf)
		++*map_insert(&code->leaf_counts, address);

	uint64_t *id = map_insert(&code->ids, address);

	*id = *id ?: 1 + catalog_add_unnamed(catalog);
	return (uint32_t)*id - 1;
}

const char *unnamed_code_finish(const struct unnamed_code *code, struct address_space *space,
				struct catalog_writer *catalog)
{
	uint64_t unnamed = 0;

	map_for_each(entry, &code->ids) {
		struct named_code found = address_space_find(space, entry->key);
		const uint64_t *samples = map_find(&code->leaf_counts, entry->key);

		/* A file that lies there now was mapped later. */
		if (found.module && !found.file)
			catalog_name_late(catalog, (uint32_t)entry->value - 1, &found);
		else if (samples)
			unnamed += *samples;
	}
	if (unnamed < FEWEST_SAMPLES_TO_TELL ||
	    unnamed * 100 < code->sample_count * PERCENT_TO_TELL)
		return NULL;
	return code->advice ?: "calltrail reads /tmp/perf-PID.map, if the runtime can write that";
}

void unnamed_code_free(struct unnamed_code *code)
{
	map_free(&code->ids);
	map_free(&code->leaf_counts);
}
