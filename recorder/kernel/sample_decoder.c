#include "recorder/kernel/sample_decoder.h"

#include "binary/process/process.h"
#include "patch/runtimes/python.h"
#include "recorder/kernel/address_writer.h"
#include "recorder/kernel/unnamed_code.h"
#include "recorder/python/mixed_sample.h"
#include "trace/sample.h"
#include "utils/text.h"

struct sampled_process {
	struct unwinder unwinder;
	size_t thread_count;
	struct unnamed_code unnamed;
	struct range anonymous[2]; /* the last two mappings of code, if they were no file's */
};

struct sample_decoder {
	struct catalog_writer *catalog;
	struct kernel_symbols *symbols;
	struct code_files *files;
	struct map processes; /* by pid */
	struct unwound_frames frames;
	struct bytes encoded;
	struct address_writer addresses;
	struct bytes address_ids; /* of the sample at hand */
	const char *advice;       /* of the last process that has ended with many unnamed samples */
	struct bytes places;      /* struct frame_place, for each of `encoded` */
	struct map holds_python;  /* by code_file: 1 + whether it does */
	struct map go_ids;        /* of the table's Go functions, by go_key() */
	size_t ids_seen;
};

struct sample_decoder *sample_decoder_new(struct catalog_writer *catalog,
					  struct kernel_symbols *symbols, const char *directory)
{
	struct sample_decoder *decoder = xmalloc(sizeof(*decoder));

	*decoder = (struct sample_decoder){ catalog, symbols, .files = code_files_new(directory) };
	decoder->addresses.catalog = catalog;
	return decoder;
}

static void process_free(struct sampled_process *process)
{
	if (!process)
		return;
	address_space_free(process->unwinder.space);
	unwinder_free(&process->unwinder);
	unnamed_code_free(&process->unnamed);
	free(process);
}

static void process_end(struct sample_decoder *decoder, struct sampled_process *process)
{
	if (process)
		decoder->advice = unnamed_code_finish(&process->unnamed, process->unwinder.space,
						      decoder->catalog)
					  ?: decoder->advice;
	process_free(process);
}

const char *sample_decoder_finish(struct sample_decoder *decoder)
{
	map_for_each(entry, &decoder->processes)
		process_end(decoder, (struct sampled_process *)entry->value);
	map_free(&decoder->processes);
	return decoder->advice;
}

void sample_decoder_free(struct sample_decoder *decoder)
{
	if (!decoder)
		return;
	map_for_each(entry, &decoder->processes)
		process_free((struct sampled_process *)entry->value);
	map_free(&decoder->processes);
	address_writer_free(&decoder->addresses);
	vec_free(&decoder->address_ids);
	code_files_free(decoder->files);
	vec_free(&decoder->frames);
	vec_free(&decoder->encoded);
	vec_free(&decoder->places);
	map_free(&decoder->holds_python);
	map_free(&decoder->go_ids);
	free(decoder);
}

static struct sampled_process *find_process(const struct sample_decoder *decoder, uint64_t pid)
{
	const uint64_t *process = map_find(&decoder->processes, pid);

	return process ? (struct sampled_process *)*process : NULL;
}

/* In place of any other of that pid. `parent` may be NULL. */
static struct sampled_process *begin_process(struct sample_decoder *decoder, uint32_t pid,
					     const struct sampled_process *parent)
{
	struct sampled_process *process = xmalloc(sizeof(*process));
	struct address_space *space = parent ? address_space_fork(parent->unwinder.space, pid)
					     : address_space_new(decoder->files, pid);

	*process = (struct sampled_process){ { space, .pid = pid }, .thread_count = 1 };
	if (parent)
		vec_for_each(range, &parent->unwinder.stubs)
			ranges_put(&process->unwinder.stubs, *range);
	process->unnamed.advice = parent ? parent->unnamed.advice : NULL;
	process_end(decoder, find_process(decoder, pid));
	*map_insert(&decoder->processes, pid) = (uint64_t)process;
	return process;
}

void sample_decoder_adopt(struct sample_decoder *decoder, uint32_t pid)
{
	struct sampled_process *process = begin_process(decoder, pid, NULL);

	process->thread_count = SIZE_MAX / 2; /* they cannot be counted while they run */
	error_free(address_space_read(process->unwinder.space));

	auto_cleanup(process_maps_free) struct process_maps maps;

	error_free(process_maps_read((pid_t)pid, &maps));
	vec_for_each(range, &maps.ranges)
		unnamed_code_note_file(&process->unnamed, range->path);
}

size_t sample_decoder_process_count(const struct sample_decoder *decoder)
{
	return decoder->processes.count;
}

/* libmcount seals its stubs, a trial page, and then the patched code, which was there before. */
static void follow_map(struct sampled_process *process, const struct mapped_range *range)
{
	struct unwinder *unwinder = &process->unwinder;
	uint64_t bias;
	const struct code_file *before = address_space_file(unwinder->space, range->start, &bias);

	if (before && !strcmp(code_file_path(before), range->path))
		ranges_put(&unwinder->stubs, process->anonymous[0]);
	process->anonymous[0] = process->anonymous[1];
	process->anonymous[1] =
		(struct range){ range->start, .end = range->inode ? 0 : range->end };
	address_space_map(unwinder->space, range);
	unnamed_code_note_file(&process->unnamed, range->path);
}

void sample_decoder_follow(struct sample_decoder *decoder, const struct perf_record *record)
{
	struct sampled_process *process = find_process(decoder, record->pid);

	if (record->kind == PERF_EXEC) {
		begin_process(decoder, record->pid, NULL);
	} else if (record->kind == PERF_FORK && record->pid != record->number) {
		begin_process(decoder, record->pid, find_process(decoder, record->number));
	} else if (record->kind == PERF_FORK && process) {
		process->thread_count++;
	} else if (record->kind == PERF_EXIT && process && !--process->thread_count) {
		process_end(decoder, process);
		map_remove(&decoder->processes, record->pid);
	} else if (record->kind == PERF_MAP && process) {
		follow_map(process, &record->range);
	} else if (record->kind == PERF_SYMBOL_ADDED && decoder->symbols) {
		kernel_symbols_add(decoder->symbols, record->range.start,
				   record->range.end - record->range.start, record->name, "bpf");
	} else if (record->kind == PERF_SYMBOL_REMOVED && decoder->symbols) {
		kernel_symbols_remove(decoder->symbols, record->range.start, record->name);
	}
}

static bool is_of_interpreter(struct sample_decoder *decoder, const struct named_code *code)
{
	if (!code->file)
		return text_starts_with(code->symbol, PYTHON_TRAMPOLINE_PREFIX);

	uint64_t *known = map_insert(&decoder->holds_python, (uint64_t)code->file);

	*known = *known ?: 1U + python_build_of(code_file_elf(code->file)).is_known;
	return *known - 1;
}

static void add_placed_frame(struct sample_decoder *decoder, struct sample_frame frame,
			     struct frame_place place)
{
	sample_add_frame(&decoder->encoded, frame);
	bytes_add(&decoder->places, &place, sizeof(place));
}

/* `sp` may be 0. */
static void add_frame(struct sample_decoder *decoder, const struct named_code *code, bool is_traced,
		      uint64_t sp)
{
	add_placed_frame(
		decoder,
		(struct sample_frame){ catalog_sampled_id(decoder->catalog, code), is_traced },
		(struct frame_place){ sp, is_of_interpreter(decoder, code) });
}

static void add_address(struct sample_decoder *decoder, const struct named_code *code,
			uint64_t address)
{
	bytes_add_varint(&decoder->address_ids,
			 address_writer_id(&decoder->addresses, code->file,
					   catalog_sampled_id(decoder->catalog, code),
					   address - code->bias));
}

static void add_kernel_frames(struct sample_decoder *decoder, struct cursor chain)
{
	decoder->frames.count = 0;
	perf_chain_kernel_frames(chain, &decoder->frames);
	vec_for_each(frame, &decoder->frames) {
		struct named_code code = {};

		if (decoder->symbols)
			code = kernel_symbols_find(decoder->symbols, frame->address);
		if (!code.symbol)
			code = (struct named_code){ MODULE_KERNEL, .symbol = MODULE_UNKNOWN };
		add_frame(decoder, &code, false, 0);
		if (!decoder->symbols)
			break;
	}
}

static uint64_t go_key(const char *symbol, uint64_t address)
{
	return hash_bytes(symbol, strlen(symbol)) ^ address;
}

/* No return address shows that of a Go function. */
static bool is_timed_in_go(struct sample_decoder *decoder, const struct named_code *code)
{
	const struct function_table *table = decoder->catalog->table;

	for (; table && decoder->ids_seen < table->functions.count; decoder->ids_seen++) {
		const struct hooked_function *function = &table->functions.items[decoder->ids_seen];

		if (function->module && map_find(&function->module->go_ids, function->address))
			*map_insert(&decoder->go_ids, go_key(function->symbol, function->address)) =
				decoder->ids_seen;
	}

	const uint64_t *id = table && decoder->go_ids.count
				     ? map_find(&decoder->go_ids, go_key(code->symbol, code->start))
				     : NULL;

	return id && !table->functions.items[*id].untimed_as;
}

static void add_user_frames(struct sample_decoder *decoder, struct sampled_process *process,
			    const struct sampled_thread *thread)
{
	struct unwinder *unwinder = &process->unwinder;
	bool was_runtime = false;

	process->unnamed.sample_count++;
	decoder->frames.count = 0;
	unwind_sample(unwinder, thread, &decoder->frames);
	vec_for_each(frame, &decoder->frames) {
		struct named_code code = { SAMPLE_RUNTIME_FRAME, .symbol = SAMPLE_RUNTIME_FRAME };

		if (!frame->is_runtime)
			code = address_space_find(unwinder->space, frame->address);
		if (!code.symbol) {
			code.symbol = "";
			code.start = frame->address - code.bias;
		}
		frame->is_traced |= is_timed_in_go(decoder, &code);
		if (!code.module)
			add_placed_frame(decoder,
					 (struct sample_frame){
						 unnamed_code_id(&process->unnamed,
								 decoder->catalog, frame->address,
								 frame == decoder->frames.items),
						 frame->is_traced },
					 (struct frame_place){ .sp = frame->sp });
		else if (!frame->is_runtime || !was_runtime)
			add_frame(decoder, &code, frame->is_traced && !frame->is_runtime,
				  frame->sp);
		if (code.file)
			add_address(decoder, &code, frame->address);
		was_runtime = frame->is_runtime;
	}
}

void sample_decoder_decode(struct sample_decoder *decoder, const struct perf_record *sample,
			   struct bytes *payload)
{
	struct sampled_process *process = find_process(decoder, sample->pid);

	decoder->encoded.count = decoder->places.count = 0;
	add_kernel_frames(decoder, sample->data);
	if (process && sample->has_user)
		add_user_frames(decoder, process, &sample->user);
	if (!decoder->encoded.count)
		add_frame(decoder, &(struct named_code){ MODULE_UNKNOWN, .symbol = MODULE_UNKNOWN },
			  false, 0);
	sample_make_payload(&decoder->encoded, payload);
	if (decoder->address_ids.count)
		sample_make_payload(&decoder->address_ids, payload);
	decoder->address_ids.count = 0;
	if (decoder->catalog->table && decoder->catalog->table->has_interpreted)
		mixed_sample_add_places(&decoder->places, payload);
}

void sample_decoder_store_lines(struct sample_decoder *decoder)
{
	address_writer_store_lines(&decoder->addresses);
}
