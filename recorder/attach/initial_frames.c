#include "recorder/attach/initial_frames.h"

#include "recorder/events/lifetimes.h"
#include "utils/sort.h"
#include "utils/text.h"

#define MOST_PLACES 4096

static bool is_shown(const struct image_map *map, uint64_t address)
{
	if (!map || !map->module->has_survey ||
	    ((!map->module->is_executable || map->module->is_interpreter) &&
	     !map->module->traced_count))
		return false;

	const struct survey *survey = &map->module->survey;
	size_t count = sort_count_up_to(survey->functions.items, survey->functions.count,
					sizeof(*survey->functions.items), address - map->bias);
	const struct survey_function *function = count ? &survey->functions.items[count - 1] : NULL;

	return !function || !function->is_of_runtime ||
	       planner_traced_id(map->module, function->address);
}

static bool find_function(struct initial_frame *frame, uint64_t address, uint8_t *flags)
{
	struct module_file *module = frame->module;
	const struct survey_function *functions = module->survey.functions.items;
	struct frame_entry entry;

	if (!frames_find(module_file_frames(module), address, &entry))
		return false;
	frame->address = entry.start;
	if (frame->caller) {
		*flags = survey_call_flags(module->file, module->frames, entry.start);
		return true;
	}

	/* A cold part is no function, and its frame is left out. */
	size_t count = sort_count_up_to(functions, module->survey.functions.count,
					sizeof(*functions), address);

	if (!count || functions[count - 1].address < entry.start ||
	    functions[count - 1].obstacle == OBSTACLE_NOT_CALLED)
		return false;
	frame->address = functions[count - 1].address;
	*flags = functions[count - 1].form ? functions[count - 1].flags : PATCH_NO_SLOT;
	return true;
}

/* The frame's return address as the stack holds it, or 0 if it is not there. */
static uint64_t saved_return_address(const struct unwound_frame *unwound, uint64_t sp,
				     const struct bytes *stack)
{
	struct cursor words = cursor_over(stack->items, stack->count);

	cursor_take(&words, unwound->return_place - sp);

	uint64_t word = cursor_uint(&words, sizeof(word));

	return arch_plain_address(word) == unwound->return_address && !words.failed ? word : 0;
}

/* The address itself cannot say, for a signature may be all zeros. */
static unsigned signing_key(const struct image_map *map, uint64_t address)
{
	struct frame_entry entry;
	struct frame_walker walker;

	if (!frames_find(module_file_frames(map->module), address - map->bias, &entry))
		return 0;
	frame_walker_start(&walker, &entry);
	return frame_walker_rule_at(&walker, address - map->bias).signing_key;
}

/*
 * An exception may be in flight. The unwinder knows the frame that will catch it by the frame
 * beneath, so no slot may come between them now.
 */
static bool may_catch(const struct image_map *map, uint64_t address)
{
	struct frame_entry entry;

	return map && frames_find(module_file_frames(map->module), address - map->bias, &entry) &&
	       entry.has_landing_pads;
}

void initial_frames_add_thread(struct initial_frames *initial, struct target *target,
			       const struct image *image, const struct halted_thread *thread,
			       const struct bytes *stack)
{
	auto_vec struct unwound_frames frames = {};
	size_t first = initial->frames.count;

	target_unwind(target, thread, stack, &frames);
	for (size_t i = 0; i + 1 < frames.count; i++) {
		const struct unwound_frame *unwound = &frames.items[i];
		const struct image_map *map =
			image_find_map(image, image->own_pid, unwound->address);
		const struct image_map *above =
			image_find_map(image, image->own_pid, unwound[1].address);
		bool is_own = is_shown(map, unwound->address);
		bool is_library_call = map && !is_own && is_shown(above, unwound[1].address) &&
				       i + 2 < frames.count;
		struct initial_frame frame = { .sp = unwound->sp, .place = SIZE_MAX };
		uint8_t flags = 0;

		/* A slot would overwrite what an interrupted function keeps below its sp. */
		if (unwound->ends_signal || (!is_own && !is_library_call) ||
		    survey_refusal(map->module->file) ||
		    (first < initial->frames.count && frame.sp <= vec_last(&initial->frames).sp))
			continue;
		frame.module = map->module;
		frame.caller = is_library_call ? above->module : NULL;
		if (!find_function(&frame, unwound->address - map->bias, &flags))
			continue;

		uint64_t word =
			saved_return_address(unwound, arch_thread_sp(&thread->state), stack);

		if (word && !(flags & PATCH_NO_SLOT) && initial->places.count < MOST_PLACES &&
		    (unwound->is_traced ||
		     (!unwound->is_guessed && !may_catch(above, unwound[1].address)))) {
			frame.place = initial->places.count;
			vec_push(&initial->places, { unwound->return_place, word, unwound->sp,
						     signing_key(map, unwound->address) });
		}
		vec_push(&initial->frames, frame);
	}
	vec_push(&initial->threads, { thread->tid, first, initial->frames.count });
}

void initial_frames_write_slots(struct initial_frames *initial, const struct target *target)
{
	vec_for_each(place, &initial->places)
		if (place->word && !process_write(target->halt.memory, place->address, &place->word,
						  sizeof(place->word)))
			place->word = 0;
}

/* The name by which the caller knows it, among its aliases. Returns the id of that import, or 0. */
static uint32_t find_import(const struct function_table *table, const struct initial_frame *frame,
			    const struct symbol *symbol)
{
	const struct symbols *symbols = &frame->module->symbols;
	const struct map *ids = &frame->caller->import_ids;

	for (; symbol < symbols->items + symbols->count && symbol->address == frame->address;
	     symbol++)
		for (size_t i = 0; i < ids->capacity; i++)
			if (ids->entries[i].used && ids->entries[i].value &&
			    !strcmp(table->functions.items[ids->entries[i].value].symbol,
				    symbol->name))
				return (uint32_t)ids->entries[i].value;
	return 0;
}

static uint32_t number_function(struct function_table *table, const struct initial_frame *frame)
{
	uint32_t traced = planner_traced_id(frame->module, frame->address);

	if (traced)
		return traced;

	const struct symbol *symbol =
		symbols_find(module_file_symbols(frame->module), frame->address);
	uint32_t import = symbol && frame->caller ? find_import(table, frame, symbol) : 0;

	return import
		       ?: function_table_add(
				  table,
				  &(struct hooked_function){
					  .module = frame->module,
					  .symbol = symbol ? symbol->name : "",
					  .library = frame->caller ? path_base(frame->module->path)
								   : NULL,
					  .address = frame->address,
					  .size = symbol && !frame->caller ? (uint32_t)symbol->size
									   : 0,
				  });
}

static uint32_t id_of(struct initial_frames *initial, struct function_table *table,
		      const struct initial_frame *frame)
{
	uint64_t *id =
		map_insert(&initial->ids, frame->address ^ (uint64_t)frame->module->number << 48);

	*id = *id ?: number_function(table, frame);
	return (uint32_t)*id;
}

bool initial_frames_have_action(struct initial_frames *initial, struct function_table *table,
				uint32_t actions)
{
	if (!(filter_rules_table(table->rules)->flags & actions))
		return false;
	vec_for_each(frame, &initial->frames)
		if (function_table_rule(table, id_of(initial, table, frame))->flags & actions)
			return true;
	return false;
}

static void store_thread(struct initial_frames *initial, const struct initial_thread *opened,
			 struct traced_thread *thread)
{
	struct function_table *table = &thread->tracees->pipeline->table;

	for (size_t i = opened->end; i-- > opened->first;) {
		const struct initial_frame *frame = &initial->frames.items[i];
		uint32_t id = id_of(initial, table, frame);

		if (id)
			nesting_adopt(&thread->nesting, id, frame->sp,
				      frame->place != SIZE_MAX &&
					      initial->places.items[frame->place].word,
				      thread->last_time);
	}
}

void initial_frames_store(struct initial_frames *initial, struct recorder *recorder,
			  struct image *image, uint64_t time)
{
	vec_for_each(opened, &initial->threads) {
		auto_free char *name = process_status(opened->tid, "Name");
		struct block_header header = {
			.flags =
				(uint32_t)image->host_pid != image->own_pid ? BLOCK_FOREIGN_IDS : 0,
			.image = image->number,
			.pid = image->own_pid,
			.tid = (uint32_t)(process_status_number(opened->tid, "NSpid")
						  ?: opened->tid),
		};

		snprintf(header.name, sizeof(header.name), "%s", name ?: "");

		struct traced_thread *thread =
			opened->first < opened->end
				? lifetimes_expect_thread(&recorder->tracees, &header, time)
				: NULL;

		if (thread)
			store_thread(initial, opened, thread);
	}
}

void initial_frames_free(struct initial_frames *initial)
{
	vec_free(&initial->threads);
	vec_free(&initial->frames);
	vec_free(&initial->places);
	map_free(&initial->ids);
}
