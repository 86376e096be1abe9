#include "analysis/sample_steps.h"

#include "analysis/step_maker.h"
#include "trace/sample.h"

#define MOST_SKIPPED_ADDRESSES 1024

struct located_frame {
	uint32_t function;
	bool is_traced;
	const struct sampled_address *address; /* or NULL */
};

struct nested_frame {
	struct walk_frame frame;
	const struct sampled_line *line; /* or NULL */
};

struct sample_steps {
	const struct recording *recording;
	step_visitor *visit;
	void *context;
	uint64_t period;
	uint64_t *last_times;  /* by task: of its previous sample */
	uint32_t *open_counts; /* by namesake */
	VEC(struct located_frame) sampled;
	VEC(struct nested_frame) nest; /* both innermost first */
	size_t next;                   /* the first of `sampled` that has no place yet */
};

struct sample_steps *sample_steps_new(const struct recording *recording, step_visitor *visit,
				      void *context)
{
	const struct catalog *catalog = &recording->catalog;
	struct sample_steps *steps = xmalloc(sizeof(*steps));

	*steps = (struct sample_steps){
		recording,
		visit,
		context,
		(uint64_t)MAX(catalog_number(catalog, SAMPLE_PERIOD_FACT), 1),
		.last_times = xcalloc(catalog->tasks.count + 1, sizeof(*steps->last_times)),
		.open_counts = xcalloc(catalog->functions.count + 1, sizeof(*steps->open_counts)),
	};
	return steps;
}

void sample_steps_free(struct sample_steps *steps)
{
	if (!steps)
		return;
	free(steps->last_times);
	free(steps->open_counts);
	vec_free(&steps->sampled);
	vec_free(&steps->nest);
	free(steps);
}

static uint32_t namesake_of(const struct sample_steps *steps, uint32_t function)
{
	return recording_function(steps->recording, function)->namesake;
}

static uint32_t *open_count(const struct sample_steps *steps, uint32_t function)
{
	return &steps->open_counts[namesake_of(steps, function)];
}

/* Places the functions that are inlined at an address. Returns the line of its own function. */
static const struct sampled_line *place_inlined(struct sample_steps *steps,
						const struct sampled_address *address)
{
	if (!address || !address->line_count)
		return NULL;

	const struct sampled_line *line =
		&steps->recording->catalog.sampled.lines.items[address->first_line];

	for (uint32_t i = 1; i < address->line_count; i++, line++)
		vec_push(&steps->nest,
			 { { .function = line->function, .is_sampled = true }, line });
	return line;
}

static bool is_runtime(const struct sample_steps *steps, size_t index)
{
	return !strcmp(
		recording_function(steps->recording, steps->sampled.items[index].function)->symbol,
		SAMPLE_RUNTIME_FRAME);
}

/*
 * Between two traced calls, a frame that was traced too is one that the filter hides. A stub that
 * has made a traced call holds a moved instruction of the program's, and is no cost of tracing.
 */
static void place_up_to(struct sample_steps *steps, size_t end, bool keeps_traced)
{
	for (; steps->next < end; steps->next++) {
		const struct located_frame *frame = &steps->sampled.items[steps->next];
		bool has_traced_callee =
			steps->nest.count && !vec_last(&steps->nest).frame.is_sampled;

		if ((!keeps_traced && frame->is_traced) ||
		    (has_traced_callee && is_runtime(steps, steps->next)))
			continue;

		const struct sampled_line *line = place_inlined(steps, frame->address);

		vec_push(&steps->nest,
			 { { .function = frame->function, .is_sampled = true }, line });
	}
}

/* Just past the frame of the tracer's own code, if that comes before `end`; or 0. */
static size_t end_of_runtime(const struct sample_steps *steps, size_t end)
{
	for (size_t i = steps->next; i < end; i++)
		if (is_runtime(steps, i))
			return i + 1;
	return 0;
}

/*
 * Places the sampled frames that lie within a traced call, and returns the call's own line or NULL.
 * Its callers are counted as open.
 */
static const struct sampled_line *place_within(struct sample_steps *steps, uint32_t function,
					       bool is_innermost)
{
	const struct located_frame *frames = steps->sampled.items;
	size_t count = steps->sampled.count, own = steps->next, traced = steps->next;

	while (own < count &&
	       namesake_of(steps, frames[own].function) != namesake_of(steps, function))
		own++;
	while (traced < count && !frames[traced].is_traced)
		traced++;

	const struct function *called = recording_function(steps->recording, function);
	size_t runtime = called->is_library_call ? 0 : end_of_runtime(steps, traced);

	if (own > traced && called->is_kernel)
		return NULL;
	if (runtime && (own > traced || own == count)) {
		/* The tracer has logged its entry, or not yet its return, but it is not running. */
		place_up_to(steps, runtime, true);
	} else if (own > traced && *open_count(steps, frames[traced].function)) {
		/* The next traced frame is a caller's: this one has left by a tail call. */
		place_up_to(steps, is_innermost ? traced : 0, true);
	} else if (own < count) {
		place_up_to(steps, own, is_innermost);
		return place_inlined(steps, frames[steps->next++].address);
	} else {
		/* It runs under another name, as strlen does, or the sample ends before it. */
		place_up_to(steps, MIN(traced + 1, count), true);
	}
	return NULL;
}

/* Takes the next of a sample's addresses that lies in `function`, and drops those before it. */
static const struct sampled_address *take_address(const struct sampled_addresses *known,
						  struct cursor *ids, uint32_t function)
{
	struct cursor rest = *ids;

	for (int i = 0; known->has_inlined_functions && i < MOST_SKIPPED_ADDRESSES; i++) {
		uint64_t id = cursor_varint(&rest);

		if (rest.failed)
			break;
		if (id < known->all.count && known->all.items[id].function == function) {
			*ids = rest;
			return &known->all.items[id];
		}
	}
	return NULL;
}

static void read_frames(struct sample_steps *steps, struct cursor payload)
{
	const struct catalog *catalog = &steps->recording->catalog;
	struct cursor frames = sample_frames_of(payload), addresses = sample_addresses_of(payload);
	struct sample_frame frame;

	while (sample_next_frame(&frames, &frame))
		if (frame.function < catalog->functions.count)
			vec_push(&steps->sampled,
				 { frame.function, frame.is_traced,
				   take_address(&catalog->sampled, &addresses, frame.function) });
}

static void build_nest(struct sample_steps *steps, const struct step *sample)
{
	const struct walk_frame *shown = sample->maker->shown.items;
	size_t depth = sample->maker->shown.count;

	steps->sampled.count = steps->nest.count = steps->next = 0;
	read_frames(steps, cursor_over(sample->payload, sample->payload_size));
	for (size_t i = 0; i < depth; i++)
		++*open_count(steps, shown[i].function);
	for (size_t i = depth; i-- > 0;) {
		--*open_count(steps, shown[i].function);

		const struct sampled_line *line =
			place_within(steps, shown[i].function, i + 1 == depth);

		vec_push(&steps->nest, { { .function = shown[i].function }, line });
	}
	if (!depth)
		place_up_to(steps, steps->sampled.count, true);
}

static bool visit_frame(struct sample_steps *steps, struct step *step, size_t index)
{
	step->frame = &steps->nest.items[index].frame;
	step->line = steps->nest.items[index].line;
	step->id = step->place = step->frame->function;
	step->depth = step->recorded_depth = (uint32_t)(steps->nest.count - 1 - index);
	return steps->visit(steps->context, step);
}

bool sample_steps_visit(void *context, const struct step *sample)
{
	struct sample_steps *steps = context;

	if (sample->kind != STEP_SAMPLE)
		return true;

	uint64_t *last_time = &steps->last_times[sample->task->id];
	uint64_t start = MAX(*last_time, sample->time - MIN(sample->time, steps->period));
	struct step step = {
		start,           *last_time,       sample->task,          .kind = STEP_ENTRY,
		.is_call = true, .is_timed = true, .maker = sample->maker
	};
	bool goes_on = true;

	build_nest(steps, sample);

	/* A stub has no unwind table, so the stack ends there. */
	step.is_in_stub = steps->sampled.count && is_runtime(steps, steps->sampled.count - 1);
	for (size_t i = steps->nest.count; goes_on && i-- > 0;) {
		struct walk_frame *frame = &steps->nest.items[i].frame;

		frame->entry_time = start;
		frame->mark = i + 1 < steps->nest.count ? steps->nest.items[i + 1].frame.mark : 0;
		frame->is_recursive = (*open_count(steps, frame->function))++ > 0;
		goes_on = visit_frame(steps, &step, i);
	}
	step.kind = STEP_EXIT;
	step.time = *last_time = sample->time;
	for (size_t i = 0; goes_on && i < steps->nest.count; i++) {
		--*open_count(steps, steps->nest.items[i].frame.function);
		step.times =
			(struct call_times){ steps->period, i ? 0 : steps->period, .off_cpu = 0 };
		goes_on = visit_frame(steps, &step, i);
	}
	return goes_on;
}
