#include "views/export/dump.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "analysis/diff/pairing.h"
#include "trace/sample.h"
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
	{ "html", export_html, PRODUCT_TEXT, true, true },
	{ "pprof", export_pprof, PRODUCT_BINARY, true, true },
	{ "callgrind", export_callgrind, PRODUCT_TEXT, true, true },
	{ "csv", export_csv, PRODUCT_TEXT, false, false },
	{ "flame-graph", export_flame_graph, PRODUCT_TEXT, false, true },
	{ "graphviz", export_graphviz, PRODUCT_TEXT, false, false },
	{ "mermaid", export_mermaid, PRODUCT_TEXT, false, false },
	{ "uftrace", export_uftrace, PRODUCT_DIRECTORY, true, true },
};

/* The format that a file name suggests, or NULL. */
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

static struct error *choose_format(const struct dump_options *args, int *format)
{
	const char *names[ARRAY_SIZE(formats) + 1] = {};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;

	struct error *err =
		format_parse(args->format ?: format_of_path(args->path), "dump", names, format);

	if (!err && args->other_directory && formats[*format].run != export_html &&
	    formats[*format].run != export_flame_graph)
		return error_new("--diff needs --format=html or --format=flame-graph");
	if (err || args->path)
		return err;
	if (formats[*format].product == PRODUCT_DIRECTORY)
		return error_new("--format=%s makes a directory: name it with -o", args->format);
	if (formats[*format].product == PRODUCT_BINARY && isatty(STDOUT_FILENO))
		return error_new("--format=%s is not text: name a file with -o", args->format);
	return NULL;
}

static struct error *check(const struct recording *recording, int format, const char *path)
{
	struct stat store;

	if (formats[format].run != export_raw && recording->has_only_counts)
		return analysis_need_tree(recording, formats[format].name);
	if (formats[format].needs_times && recording->has_no_times)
		return analysis_need_times(recording, formats[format].name);
	if (path && !fstat(recording->fd, &store) && file_is_at(&store, path))
		return error_new("-o: %s is the recording itself", path);
	return NULL;
}

static struct error *write_out(struct export_job *job, int format, struct output_options output)
{
	struct error *err = check(job->recording, format, job->path);

	if (!err && job->base)
		err = check(job->base->recording, format, job->path);
	if (err)
		return err;
	if (formats[format].product == PRODUCT_DIRECTORY)
		return formats[format].run(job);
	if (formats[format].product == PRODUCT_VIEW && !job->path)
		output_open(&job->output, output, false);
	else
		err = output_open_file(&job->output, job->path);
	job->output.hides_times = job->recording->has_no_times;
	if (job->output.is_on_screen)
		job->walk.watcher.watch = NULL;
	return err ?: output_close(&job->output, formats[format].run(job));
}

struct error *dump_write(const struct dump_options *args, const char *directory,
			 struct output_options output)
{
	struct view_options view = args->view;
	struct analysis analysis, base = {};
	int format;
	struct error *err = choose_format(args, &format);

	if (err)
		return err;
	if (formats[format].product == PRODUCT_TEXT || formats[format].product == PRODUCT_BINARY)
		view.of_samples =
			view.of_samples || recording_has_fact(directory, ONLY_SAMPLES_FACT);
	view.shows_source |= formats[format].needs_source;
	view.lists_every_process =
		formats[format].run == export_perfetto || formats[format].run == export_chrome;
	if (args->other_directory && (err = analysis_open(&base, directory, &view)))
		return err;
	err = analysis_open(&analysis, args->other_directory ?: directory, &view);
	if (err)
		return base.recording ? analysis_close(&base, err) : err;

	auto_free char *pairing =
		base.recording ? pairing_rename_stripped(base.recording, analysis.recording) : NULL;

	if (pairing)
		log_notice("%s", pairing);

	struct export_job job = { analysis.recording,
				  &view,
				  analysis.walk,
				  .path = args->path,
				  .sample_time = args->sample_time,
				  .no_args = args->no_args,
				  .analysis = &analysis,
				  .base = base.recording ? &base : NULL,
				  .pairing_notice = pairing };

	err = write_out(&job, format, output);

	auto_free char *cost = analysis_describe_cost(&analysis, analysis.losses.removed_ns);

	if (cost)
		log_notice("%s", cost);
	return analysis_close(&analysis, base.recording ? analysis_close(&base, err) : err);
}
