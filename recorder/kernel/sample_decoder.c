#include "recorder/kernel/sample_decoder.h"

#include "recorder/kernel/address_writer.h"
#include "trace/sample.h"

struct sampled_process {
	struct unwinder unwinder;
	size_t thread_count;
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
	free(process);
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
	process_free(find_process(decoder, pid));
	*map_insert(&decoder->processes, pid) = (uint64_t)process;
	return process;
}

void sample_decoder_adopt(struct sample_decoder *decoder, uint32_t pid)
{
	struct sampled_process *process = begin_process(decoder, pid, NULL);

	process->thread_count = SIZE_MAX / 2; /* they cannot be counted while they run */
	error_free(address_space_read(process->unwinder.space));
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
		process_free(process);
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

static void add_frame(struct sample_decoder *decoder, const struct named_code *code, bool is_traced)
{
	sample_add_frame(
		&decoder->encoded,
		(struct sample_frame){ catalog_sampled_id(decoder->catalog, code), is_traced });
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
		add_frame(decoder, &code, false);
		if (!decoder->symbols)
			break;
	}
}

static void add_user_frames(struct sample_decoder *decoder, struct unwinder *unwinder,
			    const struct sampled_thread *thread)
{
	bool was_runtime = false;

	decoder->frames.count = 0;
	unwind_sample(unwinder, thread, &decoder->frames);
	vec_for_each(frame, &decoder->frames) {
		struct named_code code = { SAMPLE_RUNTIME_FRAME, .symbol = SAMPLE_RUNTIME_FRAME };

		if (!frame->is_runtime)
			code = address_space_find(unwinder->space, frame->address);
		if (!code.module)
			code = (struct named_code){ MODULE_UNKNOWN, .symbol = MODULE_UNKNOWN };
		if (!code.symbol) {
			code.symbol = "";
			code.start = frame->address - code.bias;
		}
		if (!frame->is_runtime || !was_runtime)
			add_frame(decoder, &code, frame->is_traced && !frame->is_runtime);
		if (code.file)
			add_address(decoder, &code, frame->address);
		was_runtime = frame->is_runtime;
	}
}

void sample_decoder_decode(struct sample_decoder *decoder, const struct perf_record *sample,
			   struct bytes *payload)
{
	struct sampled_process *process = find_process(decoder, sample->pid);

	decoder->encoded.count = 0;
	add_kernel_frames(decoder, sample->data);
	if (process && sample->has_user)
		add_user_frames(decoder, &process->unwinder, &sample->user);
	if (!decoder->encoded.count)
		add_frame(decoder, &(struct named_code){ MODULE_UNKNOWN, .symbol = MODULE_UNKNOWN },
			  false);
	sample_make_payload(&decoder->encoded, payload);
	if (decoder->address_ids.count)
		sample_make_payload(&decoder->address_ids, payload);
	decoder->address_ids.count = 0;
}

void sample_decoder_store_lines(struct sample_decoder *decoder)
{
	address_writer_store_lines(&decoder->addresses);
}
