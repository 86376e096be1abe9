#include "recorder/scripting.h"

#include "recorder/image.h"

void scripting_add_function(struct scripting *scripting, uint32_t id, const char *name,
			    const struct module_file *module, uint64_t address)
{
	if (!script_wants(scripting->script, name))
		return;
	vec_resize(&scripting->functions, id);
	vec_push(&scripting->functions, { script_name(scripting->script, name), address, module });
}

static uint64_t bias_of(const struct image *image, const struct module_file *module)
{
	vec_for_each(map, &image->maps) {
		if (map->module == module)
			return map->bias;
	}
	return 0;
}

void scripting_take(struct scripting *scripting, const struct task_writer *writer,
		    const struct image *image, uint32_t tid, const struct record *record)
{
	bool is_exit = record->kind == RECORD_EXIT && writer->stack.count;

	if ((record->kind != RECORD_ENTRY && !is_exit) || record->cause == FRAME_INHERITED)
		return;

	uint32_t id = is_exit ? vec_last(&writer->stack).function : record->id;
	uint64_t time = MAX(record->time, writer->index.last_time);

	if (id >= scripting->functions.count || !scripting->functions.items[id].name)
		return;

	const struct scripted_function *function = &scripting->functions.items[id];

	*script_next(scripting->script) = (struct script_step){
		.timestamp = time,
		.duration = is_exit ? time - vec_last(&writer->stack).entry_time : 0,
		.address = bias_of(image, function->module) + function->address,
		.tid = tid,
		.depth = (uint32_t)writer->stack.count - is_exit,
		.name = function->name,
		.hook = is_exit ? SCRIPT_EXIT : SCRIPT_ENTRY,
	};
	script_take(scripting->script, record->payload, record->payload_size);
}

struct error *scripting_finish(struct scripting *scripting)
{
	vec_free(&scripting->functions);
	return scripting->script ? script_close(take_pointer(scripting->script)) : NULL;
}
