#include "analysis/longest_calls.h"

#include "analysis/step_maker_plain.h"
#include "trace/value.h"
#include "utils/text.h"

/* The payloads of a task's open frames, one after another. */
struct open_payloads {
	struct bytes bytes;
	VEC(size_t) starts; /* by depth */
};

struct call_keeper {
	const struct recording *recording;
	const struct longest_calls_options *options;
	struct kept_calls *of_threads, *of_functions; /* the second is by namesake */
	struct open_payloads *payloads;               /* by task */
};

static int compare_calls(const void *left, const void *right)
{
	const struct kept_call *one = left, *other = right;

	return COMPARE(other->duration, one->duration)
		       ?: COMPARE(one->depth, other->depth) ?: COMPARE(one->start, other->start);
}

static void keep_only(struct kept_calls *calls, size_t most)
{
	vec_sort(calls, compare_calls);
	while (calls->count > most) {
		struct kept_call *call = &calls->items[--calls->count];

		calls->longest_dropped = MAX(calls->longest_dropped, call->duration);
		free(call->arguments);
		free(call->result);
	}
}

static char *format_values(const uint8_t *payload, size_t size, size_t longest)
{
	auto_vec struct bytes text = {};

	if (!size || !payload_format(&text, payload, size, ", "))
		return NULL;
	text_cut(&text, longest);
	return xstrdup(text_string(&text));
}

static void offer(const struct call_keeper *keeper, struct kept_calls *calls, size_t most,
		  const struct step *exit, struct cursor arguments)
{
	size_t longest = keeper->options->longest_value;

	if (likely(calls->count >= most && exit->times.total <= calls->longest_dropped))
		return;
	vec_push(calls,
		 { exit->time - MIN(exit->times.total, exit->time), exit->times.total, exit->id,
		   exit->depth, keeper->options->threads[exit->task->id] - 1,
		   format_values(arguments.at, cursor_left(&arguments), longest),
		   format_values(exit->payload,
				 longest && exit->cause != FRAME_INHERITED ? exit->payload_size : 0,
				 longest) });
	if (calls->count >= 2 * most)
		keep_only(calls, most);
}

static bool take_step(void *context, const struct step *step)
{
	const struct call_keeper *keeper = context;
	const struct longest_calls_options *options = keeper->options;
	struct open_payloads *open = &keeper->payloads[step->task->id];
	uint32_t thread = options->threads[step->task->id];

	if (thread && step->kind == STEP_ENTRY) {
		vec_push(&open->starts, open->bytes.count);
		if (step->payload_size && options->longest_value && step->cause != FRAME_INHERITED)
			bytes_add(&open->bytes, step->payload, step->payload_size);
	}
	if (step->kind != STEP_EXIT || !open->starts.count)
		return true;

	size_t start = open->starts.items[--open->starts.count];
	struct cursor arguments = cursor_over(open->bytes.count ? open->bytes.items + start : NULL,
					      open->bytes.count - start);
	uint32_t namesake = recording_function(keeper->recording, step->id)->namesake;

	open->bytes.count = start;
	if (!step->is_timed)
		return true;
	offer(keeper, &keeper->of_threads[thread - 1], options->most_in_thread, step, arguments);
	if (options->wanted_functions[namesake])
		offer(keeper, &keeper->of_functions[namesake], options->most_of_function, step,
		      arguments);
	return true;
}

PLAIN_LOOP(take_plain_steps, take_step)

void longest_calls_collect(const struct recording *recording,
			   const struct walk_options *walk_options,
			   const struct longest_calls_options *options, struct longest_calls *out)
{
	const struct catalog *catalog = &recording->catalog;
	auto_free struct kept_calls *of_functions =
		xcalloc(catalog->functions.count, sizeof(*of_functions));
	auto_free struct open_payloads *payloads =
		xcalloc(catalog->tasks.count + 1, sizeof(*payloads));
	struct walk_options of_calls = *walk_options;

	*out = (struct longest_calls){ xcalloc(options->thread_count + 1, sizeof(*out->of_threads)),
				       .thread_count = options->thread_count };
	of_calls.of_samples = false;
	of_calls.plain_loop = take_plain_steps;
	walk(recording, &of_calls, take_step,
	     &(struct call_keeper){ recording, options, out->of_threads, of_functions, payloads });
	for (size_t thread = 0; thread < options->thread_count; thread++)
		keep_only(&out->of_threads[thread], options->most_in_thread);
	for (size_t id = 0; id < catalog->functions.count; id++) {
		keep_only(&of_functions[id], options->most_of_function);
		vec_for_each(call, &of_functions[id])
			vec_push(&out->of_functions, *call);
		vec_free(&of_functions[id]);
	}
	vec_sort(&out->of_functions, compare_calls);
	for (size_t task = 0; task < catalog->tasks.count; task++) {
		vec_free(&payloads[task].bytes);
		vec_free(&payloads[task].starts);
	}
}

static void free_calls(struct kept_calls *calls)
{
	keep_only(calls, 0);
	vec_free(calls);
}

void longest_calls_free(struct longest_calls *calls)
{
	for (size_t thread = 0; thread < calls->thread_count; thread++)
		free_calls(&calls->of_threads[thread]);
	free(calls->of_threads);
	free_calls(&calls->of_functions);
}
