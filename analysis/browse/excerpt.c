#include "analysis/browse/excerpt.h"

#include "trace/format/store_reader.h"
#include "trace/format/task_writer.h"

#define MOST_FILLING_TASKS 64

struct copy {
	struct recording *excerpt;
	struct store_writer *store;
	struct task_writer *writers; /* by task */
	VEC(uint32_t) filling;       /* the tasks whose writers hold memory */
};

bool excerpt_is_needed(const struct walk_options *options)
{
	return (options->rules && !filter_rules_keep_all(options->rules)) || options->from ||
	       options->until || options->no_events || options->no_switches ||
	       options->no_preemptions;
}

static struct task_writer *writer_of(struct copy *copy, uint32_t task)
{
	if (likely(copy->writers[task].room))
		return &copy->writers[task];
	if (copy->filling.count == MOST_FILLING_TASKS) {
		vec_for_each(other, &copy->filling)
			task_writer_flush(&copy->writers[*other]);
		copy->filling.count = 0;
	}
	vec_push(&copy->filling, task);
	return &copy->writers[task];
}

static bool copy_step(void *context, const struct step *step)
{
	static const uint8_t kinds[] = { [STEP_ENTRY] = RECORD_ENTRY,
					 [STEP_EXIT] = RECORD_EXIT,
					 [STEP_EVENT] = RECORD_EVENT,
					 [STEP_LOST] = RECORD_LOST };
	struct copy *copy = context;

	if (step->kind >= ARRAY_SIZE(kinds))
		return true;
	if (step->is_unfinished) {
		copy->excerpt->catalog.tasks.items[step->task->id].end_time = step->time;
		return true;
	}
	/* A stretch off the CPU is two events again; one that ends without its own gets none. */
	if (step->is_switch && step->cause == FRAME_INHERITED)
		return true;
	task_writer_add(
		writer_of(copy, step->task->id),
		&(struct record){ .time = step->time,
				  .id = step->is_switch ? step->event : step->id,
				  .kind = step->is_switch ? RECORD_EVENT : kinds[step->kind],
				  .cause = step->cause,
				  .payload_size = step->payload_size,
				  .payload = step->payload });
	return true;
}

static struct error *fill(struct recording *excerpt, const struct recording *recording,
			  const struct walk_options *options)
{
	size_t task_count = recording->catalog.tasks.count;
	struct copy copy = { .excerpt = excerpt };
	struct error *err = store_writer_create_unnamed(&copy.store, &excerpt->fd);

	if (err)
		return err;
	copy.writers = xcalloc(task_count + 1, sizeof(*copy.writers));
	for (uint32_t task = 0; task < task_count; task++)
		task_writer_open(&copy.writers[task], copy.store, task);
	walk(recording, options, copy_step, &copy);
	for (uint32_t task = 0; task < task_count; task++)
		task_writer_close(&copy.writers[task]);
	free(copy.writers);
	vec_free(&copy.filling);
	return store_writer_close(copy.store) ?: store_read(excerpt, "the filtered calls");
}

struct error *excerpt_make(const struct recording *recording, const struct walk_options *options,
			   struct recording **out)
{
	struct recording *excerpt = xmalloc(sizeof(*excerpt));

	*excerpt = *recording;
	excerpt->fd = -1;
	excerpt->damage = NULL;
	memset(&excerpt->catalog.tasks, 0, sizeof(excerpt->catalog.tasks));
	vec_for_each(task, &recording->catalog.tasks) {
		vec_push(&excerpt->catalog.tasks, *task);
		memset(&vec_last(&excerpt->catalog.tasks).chunks, 0, sizeof(task->chunks));
	}

	struct error *err = fill(excerpt, recording, options);

	if (err)
		excerpt_free(excerpt);
	else
		*out = excerpt;
	return err;
}

void excerpt_free(struct recording *excerpt)
{
	if (!excerpt)
		return;
	cleanup_close(&excerpt->fd);
	vec_for_each(task, &excerpt->catalog.tasks)
		vec_free(&task->chunks);
	vec_free(&excerpt->catalog.tasks);
	free(excerpt->damage);
	free(excerpt);
}
