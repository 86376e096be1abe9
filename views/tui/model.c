#include "views/tui/model.h"

#include "analysis/browse/excerpt.h"
#include "analysis/browse/paths.h"
#include "analysis/counted_calls.h"
#include "trace/naming.h"
#include "trace/sample.h"
#include "utils/clock.h"
#include "utils/log.h"
#include "utils/thread.h"
#include "views/tui/search/filter_title.h"

#define PARTIAL_TREE_NS (100 * NS_PER_MS)

static bool watch(void *context, uint64_t done, uint64_t total)
{
	struct job *job = context;

	job->thousandths = total ? (unsigned)(done * 1000 / total) : 0;
	return !job->model->is_cancelled;
}

static void make_calls(struct model *model, struct walk_options *walk)
{
	walk->of_samples = false;
	model->excerpt_failure = excerpt_make(model->recording, walk, &model->excerpt);
}

static void make_statistics(struct model *model, struct walk_options *walk)
{
	walk->losses = &model->losses;
	statistics_collect(model->recording, walk,
			   &(struct statistics_options){ .wants_distribution = true },
			   &model->statistics);
	report_rows_make(model->recording, &model->statistics, &model->rows);
	if (counted_calls_exist(model->recording))
		model->counted_calls = counted_calls_add_up(
			model->recording, (struct walk_options){ .watcher = walk->watcher });
}

static void weigh_by_calls(struct call_tree *tree)
{
	vec_for_each(node, tree)
		node->total = node->depth ? node->calls : 0;
	for (size_t id = tree->count; id-- > 0;) {
		if (tree->items[id].depth)
			tree->items[tree->items[id].parent].total += tree->items[id].total;
	}
}

static void arrange_tree(const struct model *model, struct call_tree *tree)
{
	if (!model_has_times(model))
		weigh_by_calls(tree);
	paths_sort(tree, true);
}

static bool wants_partial_tree(void *context)
{
	const struct model *model = context;

	return !model->offered_tree && clock_ns(CLOCK_MONOTONIC) >= model->next_offer_time;
}

static void offer_partial_tree(void *context, struct call_tree tree)
{
	struct model *model = context;
	struct call_tree *offer = xmalloc(sizeof(*offer));

	*offer = tree;
	arrange_tree(model, offer);
	model->offered_tree = offer;
	/* A large tree is slow to copy, at under 1 us a node. */
	model->next_offer_time =
		clock_ns(CLOCK_MONOTONIC) + PARTIAL_TREE_NS + tree.count * NS_PER_US;
}

static void free_partial_tree(struct call_tree *tree)
{
	if (tree)
		vec_free(tree);
	free(tree);
}

const struct call_tree *model_partial_tree(struct model *model)
{
	struct call_tree *offer = atomic_exchange(&model->offered_tree, NULL);

	if (offer) {
		free_partial_tree(model->partial_tree);
		model->partial_tree = offer;
	}
	return model->partial_tree;
}

static void make_tree(struct model *model, struct walk_options *walk)
{
	const struct call_tree_options options = { .by_session = true,
						   .wants_partial = wants_partial_tree,
						   .take_partial = offer_partial_tree,
						   .context = model };

	call_tree_collect(model->recording, walk, &options, &model->tree);
	arrange_tree(model, &model->tree);
}

bool model_has_samples(const struct model *model)
{
	return catalog_fact(&model->recording->catalog, SAMPLE_PERIOD_FACT);
}

static void make_groups(struct model *model, struct walk_options *walk)
{
	for (enum grouping by = model_has_samples(model) ? BY_LINE : BY_MODULE; by < GROUPING_COUNT;
	     by++)
		groups_collect(model->recording, walk, by, &model->groups[by]);
}

static const struct {
	const char *activity;
	void (*make)(struct model *model, struct walk_options *walk);
} parts[PART_COUNT] = {
	[PART_CALLS] = { "filtering", make_calls },
	[PART_STATISTICS] = { "adding up", make_statistics },
	[PART_TREE] = { "merging", make_tree },
	[PART_GROUPS] = { "adding up", make_groups },
};

static void *run_job(void *context)
{
	struct job *job = context;
	struct walk_options walk = job->model->selection.analysis.walk;

	walk.watcher = (struct walk_watcher){ watch, job };
	walk.losses = NULL;
	parts[job - job->model->jobs].make(job->model, &walk);
	job->is_finished = true;
	return NULL;
}

static void start_job(struct job *job)
{
	job->has_thread = thread_start(&job->thread, run_job, job);
	if (!job->has_thread)
		run_job(job);
}

static void tell_cost(struct model *model, enum part part)
{
	uint64_t removed = part == PART_STATISTICS ? model->losses.removed_ns : 0;

	for (size_t id = 0;
	     part == PART_TREE && id < model->tree.count && !model->tree.items[id].depth; id++)
		removed += model->tree.items[id].total_removed;

	auto_free char *text = analysis_describe_cost(&model->selection.analysis, removed);

	if (text)
		log_notice("%s", text);
	model->has_told_cost = text;
}

static void take_over(struct model *model, enum part part)
{
	struct job *job = &model->jobs[part];

	if (job->has_thread)
		pthread_join(job->thread, NULL);
	job->has_thread = false;
	job->is_ready = true;
	if (part == PART_TREE) {
		free_partial_tree(atomic_exchange(&model->offered_tree, NULL));
		free_partial_tree(take_pointer(model->partial_tree));
	}
	if (part != PART_CALLS && !model->is_cancelled && !model->has_told_cost)
		tell_cost(model, part);
	if (part == PART_STATISTICS && !model->is_cancelled)
		analysis_tell_undecidable(&model->losses);
	if (part != PART_CALLS)
		return;
	if (model->excerpt_failure && !model->is_cancelled)
		log_notice("calls and the timeline are not filtered: %s",
			   model->excerpt_failure->message);
	error_free(take_pointer(model->excerpt_failure));
	model->calls = model->excerpt ?: model->recording;
	model->reader = position_reader_open(model->calls);
}

bool model_has(struct model *model, enum part part)
{
	if (part == PART_NONE)
		return true;

	struct job *job = &model->jobs[part];

	if (job->has_started)
		return job->is_ready;
	job->model = model;
	job->has_started = true;
	if (part == PART_CALLS && !excerpt_is_needed(&model->selection.analysis.walk))
		take_over(model, part);
	else
		start_job(job);
	return job->is_ready;
}

bool model_collect(struct model *model)
{
	bool has_news = false;

	for (enum part part = 0; part < PART_COUNT; part++) {
		if (model->jobs[part].is_finished && !model->jobs[part].is_ready) {
			take_over(model, part);
			has_news = true;
		}
	}
	return has_news;
}

const char *model_activity(const struct model *model, enum part preferred, double *progress)
{
	for (unsigned i = 0; i < PART_COUNT; i++) {
		enum part part = (preferred + i) % PART_COUNT;
		const struct job *job = &model->jobs[part];

		if (job->has_started && !job->is_ready) {
			*progress = job->thousandths / 1000.0;
			return parts[part].activity;
		}
	}
	return NULL;
}

static void drop_parts(struct model *model)
{
	model->is_cancelled = true;
	for (enum part part = 0; part < PART_COUNT; part++) {
		if (model->jobs[part].has_started && !model->jobs[part].is_ready)
			take_over(model, part);
	}
	memset(model->jobs, 0, sizeof(model->jobs));
	model->is_cancelled = false;
	position_reader_close(take_pointer(model->reader));
	excerpt_free(take_pointer(model->excerpt));
	model->calls = NULL;
	statistics_free(&model->statistics);
	vec_free(&model->rows);
	vec_free(&model->tree);
	for (enum grouping by = 0; by < GROUPING_COUNT; by++)
		groups_free(&model->groups[by]);
}

struct error *model_open(struct model *model, const char *directory,
			 const struct view_options *options, prompt_parser *parse_prompt)
{
	*model = (struct model){ .options = options, .parse_prompt = parse_prompt };

	struct view_options with_samples = *options;

	with_samples.may_show_samples = true;

	struct error *err = analysis_open(&model->selection.analysis, directory, &with_samples);

	model->recording = model->selection.analysis.recording;
	return err;
}

struct error *model_close(struct model *model, struct error *err)
{
	drop_parts(model);
	free(model->selection.text);
	free(model->selection.title);
	model->selection.analysis.losses = model->losses;
	model->selection.analysis.losses.undecidable_calls = 0; /* take_over() has told of them */
	model->selection.analysis.may_show_none = true;
	err = analysis_close(&model->selection.analysis, err);
	words_free(&model->selection.words);
	return err;
}

void model_look_for_sources(struct model *model)
{
	if (model->has_looked_for_sources)
		return;
	model->has_looked_for_sources = true;
	naming_complete(
		&model->recording->catalog,
		&(struct recording_options){ .symbol_directory = model->options->symbol_directory,
					     .wants_source = true });
}

/* The option that differs and cannot change while the TUI runs, or NULL. */
static const char *fixed_option(const struct view_options *given, const struct view_options *typed)
{
	if (typed->filter.style.demangle != given->filter.style.demangle)
		return "--demangle";
	if (typed->symbol_directory != given->symbol_directory)
		return "--with-syms";
	if (typed->shows_source != given->shows_source)
		return "--srcline";
	return typed->shows_library != given->shows_library ? "--libname" : NULL;
}

static struct error *select_with(struct model *model, const char *text, struct model_selection *out)
{
	struct view_options options = *model->options;

	memset(&options.filter.items, 0, sizeof(options.filter.items));
	vec_for_each(item, &model->options->filter.items)
		vec_push(&options.filter.items, *item);
	options.tids = (struct tids){};

	struct error *err = model->parse_prompt(text, &out->words, &options);
	auto_free uint32_t *own_tids = options.tids.items;

	if (!err && fixed_option(model->options, &options))
		err = error_new("%s belongs on the command line",
				fixed_option(model->options, &options));
	if (!own_tids)
		options.tids = model->options->tids;
	vec_for_each(item, &options.filter.items) {
		if (item->option == 'L')
			model_look_for_sources(model);
	}
	err = err ?: analysis_select(&out->analysis, model->recording, &options);
	if (!err) {
		filter_rules_report_unmatched(out->analysis.rules);
		out->title = filter_title(&out->words, &options.filter, out->analysis.rules);
	}
	vec_free(&options.filter.items);
	return err;
}

static void selection_free(struct model_selection *selection)
{
	analysis_unselect(&selection->analysis);
	free(selection->text);
	free(selection->title);
	words_free(&selection->words);
}

struct error *model_select(struct model *model, const char *text, struct model_selection *out)
{
	*out = (struct model_selection){};

	struct error *err = select_with(model, text, out);

	if (err) {
		selection_free(out);
		return err;
	}
	out->text = out->words.count ? xstrdup(text) : NULL;
	return NULL;
}

void model_adopt(struct model *model, const struct model_selection *selection)
{
	drop_parts(model);
	selection_free(&model->selection);
	model->selection = *selection;
	model->losses = (struct walk_losses){};
}

bool model_shows_task(const struct model *model, uint32_t task)
{
	const bool *wanted = model->selection.analysis.wanted_tasks;

	return (!wanted || wanted[task]) && recording_task(model->calls, task)->chunks.count;
}

const struct report_row *model_row_of(const struct model *model, uint32_t function)
{
	uint32_t namesake = recording_function(model->recording, function)->namesake;

	vec_for_each(row, &model->rows) {
		if (row->function->namesake == namesake)
			return row;
	}
	return NULL;
}
