/* diagrams: who calls whom, and how often, for Graphviz and for Mermaid. */
#include <ctype.h>
#include <inttypes.h>

#include "views/export/profile.h"

static uint32_t caller_of(const struct call_tree *tree, const struct call_node *node)
{
	return node->parent ? tree->items[node->parent].function : NO_CALLER;
}

static void add_dot_string(struct bytes *text, const char *raw)
{
	auto_free char *escaped = text_escaped(raw);

	text_add_char(text, '"');
	for (const char *at = escaped; *at; at++) {
		text_add(text, *at == '"' || *at == '\\' ? "\\" : "");
		text_add_char(text, *at);
	}
	text_add_char(text, '"');
}

static void add_dot_edge(struct export_job *job, uint32_t caller, uint32_t callee, uint64_t calls)
{
	struct bytes *text = &job->output.text;
	auto_free char *from = profile_name(job, caller);
	auto_free char *to = profile_name(job, callee);

	text_add(text, "    ");
	add_dot_string(text, from);
	text_add(text, " -> ");
	add_dot_string(text, to);
	text_printf(text, " [xlabel = \"%" PRIu64 "\"]", calls);
	output_end_line(&job->output);
}

struct error *export_graphviz(struct export_job *job)
{
	const struct recording *recording = job->recording;
	struct bytes *text = &job->output.text;
	auto_vec struct call_tree tree = {};
	auto_vec struct profile_edges edges = {};

	profile_tree(job, 0, &tree);
	text_printf(text, "# version\":\"%s ", recording->tracer);
	text_add_escaped(text, catalog_fact(&recording->catalog, "version") ?: "");
	text_add(text, "\"\n# command_line ");
	add_dot_string(text, catalog_fact(&recording->catalog, "cmdline") ?: "");
	text_add(text, "\n\ndigraph ");
	add_dot_string(text, export_program(job));
	text_add(text, " { \n");
	if (recording->conventions.dump.repeats_edges) {
		for (uint32_t id = 0; (id = call_tree_next(&tree, 0, id)) != NO_NODE;)
			add_dot_edge(job, caller_of(&tree, &tree.items[id]),
				     tree.items[id].function, tree.items[id].calls);
	} else {
		profile_edges(recording, &tree, &edges);
		vec_for_each(edge, &edges)
			add_dot_edge(job, edge->caller, edge->callee, edge->calls);
	}
	text_add(text, "}\n");
	return NULL;
}

/* A label is read as Markdown and as HTML, so all but the plainest signs become entities. */
static void add_mermaid_node(struct export_job *job, uint32_t function)
{
	struct bytes *text = &job->output.text;
	auto_free char *name = profile_name(job, function);
	auto_free char *escaped = text_escaped(name);

	text_printf(text, "f%u[\"", function + 1);
	for (const char *at = escaped; *at; at++) {
		if (isalnum((unsigned char)*at) || (unsigned char)*at > '~' || strchr("_:. ", *at))
			text_add_char(text, *at);
		else
			text_printf(text, "#%d;", *at);
	}
	text_add(text, "\"]");
}

struct error *export_mermaid(struct export_job *job)
{
	struct bytes *text = &job->output.text;
	auto_vec struct call_tree tree = {};
	auto_vec struct profile_edges edges = {};

	profile_tree(job, 0, &tree);
	profile_edges(job->recording, &tree, &edges);
	text_add(text, "flowchart TB\n");
	vec_for_each(edge, &edges) {
		text_add(text, "  ");
		add_mermaid_node(job, edge->caller);
		text_printf(text, " -->|%" PRIu64 "| ", edge->calls);
		add_mermaid_node(job, edge->callee);
		output_end_line(&job->output);
	}
	return NULL;
}
