/* callgrind: the profile that KCachegrind and callgrind_annotate read, with ns as its one cost. */
#include <inttypes.h>

#include "views/export/profile.h"

struct callgrind {
	struct export_job *job;
	bool *is_named; /* by function */
};

/* A name is given once and then known by its number, which also keeps its brackets plain. */
static void add_function(struct callgrind *callgrind, uint32_t id, bool is_callee)
{
	const struct recording *recording = callgrind->job->recording;
	const struct function *function = recording_function(recording, id);
	auto_free char *name = profile_name(callgrind->job, id);
	const char *const keys[2][3] = { { "ob", "fl", "fn" }, { "cob", "cfi", "cfn" } };
	const char *const names[] = { recording_module_of(recording, function)->path,
				      function_source(function)->path ?: "???", name };
	struct bytes *text = &callgrind->job->output.text;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		text_printf(text, "%s=(%u)%s", keys[is_callee][i], id + 1,
			    callgrind->is_named[id] ? "" : " ");
		text_add_escaped(text, callgrind->is_named[id] ? "" : names[i]);
		text_add_char(text, '\n');
	}
	callgrind->is_named[id] = true;
}

static void add_edge(struct callgrind *callgrind, const struct profile_edge *edge)
{
	const struct recording *recording = callgrind->job->recording;
	struct output *output = &callgrind->job->output;
	uint32_t line = function_source(recording_function(recording, edge->callee))->line;

	add_function(callgrind, edge->callee, false);
	text_printf(&output->text, "%u %" PRIu64 "\n", line, edge->self);
	/* Readers would count the cost of an edge with no calls as the caller's own. */
	if (edge->caller != NO_CALLER && edge->calls) {
		add_function(callgrind, edge->caller, false);
		add_function(callgrind, edge->callee, true);
		text_printf(&output->text, "calls=%" PRIu64 " %u\n%u %" PRIu64 "\n", edge->calls,
			    line,
			    function_source(recording_function(recording, edge->caller))->line,
			    edge->total);
	}
	output_end_line(output);
}

struct error *export_callgrind(struct export_job *job)
{
	const struct catalog *catalog = &job->recording->catalog;
	struct bytes *text = &job->output.text;
	auto_free bool *is_named = xcalloc(catalog->functions.count, sizeof(bool));
	auto_vec struct call_tree tree = {};
	auto_vec struct profile_edges edges = {};
	uint64_t sum = 0;

	profile_tree(job, 0, &tree);
	profile_edges(job->recording, &tree, &edges);
	vec_for_each(edge, &edges)
		sum += edge->self;
	text_add(text, "# callgrind format\nversion: 1\ncreator: calltrail\ncmd: ");
	text_add_escaped(text, catalog_fact(catalog, "exename") ?: "");
	text_printf(text, "\npositions: line\nevents: ns\nsummary: %" PRIu64 "\n\n", sum);
	vec_for_each(edge, &edges)
		add_edge(&(struct callgrind){ job, is_named }, edge);
	return NULL;
}
