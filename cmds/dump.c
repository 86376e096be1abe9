/* dump: prints a recording's records one by one, or converts it for another tool. */
#include <fnmatch.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "utils/file.h"
#include "utils/log.h"
#include "views/export/export.h"
#include "views/fields.h"

enum product {
	PRODUCT_VIEW, /* for reading, with a pager */
	PRODUCT_TEXT,
	PRODUCT_BINARY,
	PRODUCT_DIRECTORY,
};

static const struct {
	const char *name;
	exporter *run;
	enum product product;
	bool needs_source, needs_times;
} formats[] = {
	{ "normal", export_raw, PRODUCT_VIEW, false, false },
	{ "perfetto", export_perfetto, PRODUCT_BINARY, false, true },
	{ "chrome", export_chrome, PRODUCT_TEXT, false, true },
	{ "html", export_html, PRODUCT_TEXT, false, true },
	{ "pprof", export_pprof, PRODUCT_BINARY, true, true },
	{ "callgrind", export_callgrind, PRODUCT_TEXT, true, true },
	{ "csv", export_csv, PRODUCT_TEXT, false, false },
	{ "flame-graph", export_flame_graph, PRODUCT_TEXT, false, true },
	{ "graphviz", export_graphviz, PRODUCT_TEXT, false, false },
	{ "mermaid", export_mermaid, PRODUCT_TEXT, false, false },
	{ "uftrace", export_uftrace, PRODUCT_DIRECTORY, true, true },
};

struct dump_args {
	struct view_options view;
	const char *format, *path;
	uint64_t sample_time;
	bool no_args;
};

/* NULL for a name that does not tell. */
static const char *format_of_path(const char *path)
{
	static const char *const endings[][2] = {
		{ "*.html", "html" },           { "*.htm", "html" },
		{ "*.json", "chrome" },         { "*.pftrace", "perfetto" },
		{ "*.perfetto*", "perfetto" },  { "*.pprof", "pprof" },
		{ "*.pb.gz", "pprof" },         { "*.callgrind", "callgrind" },
		{ "callgrind.*", "callgrind" }, { "*.csv", "csv" },
		{ "*.folded", "flame-graph" },  { "*.dot", "graphviz" },
		{ "*.gv", "graphviz" },         { "*.mmd", "mermaid" },
	};

	for (size_t i = 0; path && i < ARRAY_SIZE(endings); i++)
		if (!fnmatch(endings[i][0], path_base(path), FNM_CASEFOLD))
			return endings[i][1];
	return NULL;
}

static struct error *choose_format(const struct dump_args *args, int *format)
{
	const char *names[ARRAY_SIZE(formats) + 1] = {};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;

	struct error *err =
		format_parse(args->format ?: format_of_path(args->path), "dump", names, format);

	if (err || args->path)
		return err;
	if (formats[*format].product == PRODUCT_DIRECTORY)
		return error_new("--format=%s makes a directory: name it with -o", args->format);
	if (formats[*format].product == PRODUCT_BINARY && isatty(STDOUT_FILENO))
		return error_new("--format=%s is not text: name a file with -o", args->format);
	return NULL;
}

static struct error *write_out(struct export_job *job, int format,
			       const struct invocation *invocation)
{
	struct error *err = NULL;
	struct stat store;

	if (formats[format].needs_times && job->recording->has_no_times)
		return analysis_need_times(job->recording, formats[format].name);
	if (job->path && !fstat(job->recording->fd, &store) && file_is_at(&store, job->path))
		return error_new("-o: %s is the recording itself", job->path);
	if (formats[format].product == PRODUCT_DIRECTORY)
		return formats[format].run(job);
	if (formats[format].product == PRODUCT_VIEW && !job->path)
		output_open(&job->output, invocation, false);
	else
		err = output_open_file(&job->output, job->path);
	job->output.hides_times = job->recording->has_no_times;
	if (job->output.is_on_screen)
		job->walk.watcher.watch = NULL;
	return err ?: output_close(&job->output, formats[format].run(job));
}

static struct error *dump_run(void *context, struct invocation *invocation)
{
	const struct dump_args *args = context;
	struct view_options view = args->view;
	struct analysis analysis;
	int format;
	struct error *err = choose_format(args, &format);

	if (err)
		return err;
	view.shows_source |= formats[format].needs_source;
	err = analysis_open(&analysis, analysis_directory(invocation), &view);
	if (err)
		return err;

	struct export_job job = { analysis.recording,
				  &view,
				  analysis.walk,
				  .path = args->path,
				  .sample_time = args->sample_time,
				  .no_args = args->no_args };

	err = write_out(&job, format, invocation);

	auto_free char *cost = analysis_describe_cost(&analysis, analysis.losses.removed_ns);

	if (cost)
		log_notice("%s", cost);
	return analysis_close(&analysis, err);
}

static struct error *parse_old_spelling(const struct option_spec *option, const char *value,
					void *field)
{
	(void)value;
	log_notice("--%s is the old spelling of --format=%s", option->name, option->name);
	*(const char **)field = option->name;
	return NULL;
}

#define DUMP(name, letter, value_name, parser, field, help)                                        \
	OPTION(name, letter, value_name, parser, struct dump_args, field, help)

static const struct option_spec dump_options[] = {
	DUMP("format", 0, "FORMAT", parse_text, format,
	     "normal (default), perfetto, chrome, html, pprof, callgrind, csv, flame-graph, "
	     "graphviz, mermaid or uftrace"),
	DUMP("output", 'o', "PATH", parse_text, path,
	     "write there, in the format that its name suggests unless --format is given"),
	DUMP("sample-time", 0, "TIME", parse_duration, sample_time,
	     "what a count of flame-graph stands for (default: 1us or more)"),
	DUMP("no-args", 0, NULL, parse_flag, no_args, "no arguments or return values"),
	DUMP("chrome", 0, NULL, parse_old_spelling, format, NULL),
	DUMP("flame-graph", 0, NULL, parse_old_spelling, format, NULL),
	DUMP("graphviz", 0, NULL, parse_old_spelling, format, NULL),
	DUMP("mermaid", 0, NULL, parse_old_spelling, format, NULL),
	OPTION_GROUP(NULL, compensation_option_table, struct dump_args, view.compensation),
	OPTION_GROUP("Selection", view_option_table, struct dump_args, view),
	{},
};

const struct command dump_command = {
	.name = "dump",
	.summary = "print the raw records, or export them for another tool",
	.options = dump_options,
	.args_size = sizeof(struct dump_args),
	.run = dump_run,
};
