/*
 * The input is what a program has left in the pool: a byte of options, then blocks. Each has a byte
 * that says what it is, its link, a count of cells, and those. Every process in it is this one, and
 * no module has a file, so that nothing else on the machine is looked at.
 */
#include "cmds/options/capture_options.h"
#include "cmds/options/command_line.h"
#include "fuzz.h"
#include "recorder/events/lifetimes.h"
#include "recorder/recorder.h"
#include "trace/recording.h"

#define FUNCTIONS 7
#define MOST_BLOCKS 24

enum {
	IS_FIRST = 1,
	IS_MESSAGE = 2,
	IS_FORKED = 4,
	HAS_GAP = 8
};

/* Few ids and places, so that events often match; and no path. */
static void tame(struct event *event, bool is_payload)
{
	uint8_t *bytes = (uint8_t *)event;

	for (size_t i = 0; i < sizeof(*event); i++)
		bytes[i] = bytes[i] == '/' ? 0 : bytes[i];
	if (!is_payload && event_kind_of(event->word) != EVENT_PENDING)
		event->word &= ~(uint32_t)EVENT_ID_MASK | 0xf;
}

static void fill_block(struct shared_pool *pool, uint32_t number, struct cursor *input)
{
	struct block *block = shared_pool_block(pool, number);
	uint64_t what = cursor_uint(input, 1), next = cursor_uint(input, 1);
	size_t count = cursor_uint(input, 1), first = what & HAS_GAP ? 9 : 0;

	for (size_t i = first;
	     i < first + count && cursor_copy(input, &block->cells[i], EVENT_SIZE); i++)
		tame(&block->cells[i], i && (block->cells[i - 1].word & EVENT_HAS_PAYLOAD));
	block->header = (struct block_header){
		.next = (uint32_t)next,
		.kind = what & IS_FIRST     ? BLOCK_FIRST
			: what & IS_MESSAGE ? BLOCK_MESSAGE
					    : 0,
		.image = 1,
		.pid = (uint32_t)getpid(),
		.tid = (uint32_t)getpid(),
		.parent_pid = what & IS_FORKED ? (uint32_t)getpid() : 0,
		.ticket = what & IS_FORKED ? what >> 4 : 0,
		.turn = (uint32_t)what >> 6,
		.piece_size = (uint32_t)count * EVENT_SIZE,
		.whole_size = next,
	};
	pool->header->news[0] |= 1ULL << number;
	pool->header->has_news = 1;
}

static void add_functions(struct recorder *recorder)
{
	struct module_file *module;

	if (module_files_open(&recorder->files, "/proc/self/exe", "fuzzer", true, &module))
		abort();
	module->is_chosen = true;
	for (int i = 0; i < FUNCTIONS; i++) {
		const char *name = i % 3 ? "f" : i ? "numbers" : "text";
		const struct traced_function traced = {
			module->file, 0, name, name, NULL, "fuzzer", .is_library_call = true
		};
		const struct capture_plan *plan =
			arguments_plan(recorder->pipeline.arguments, &traced);

		function_table_add(&recorder->pipeline.table,
				   &(struct hooked_function){
					   module, name, "", plan,
					   plan ? capture_plan_numbers(plan) : NULL, .size = 1 });
	}
}

/* Whatever the program did, the recording must be sound. */
static void check_recording(int fd)
{
	auto_free char *path = path_of_descriptor(fd);
	auto_recording struct recording *recording = NULL;

	if (recording_open(path, &(struct recording_options){}, &recording) || recording->damage ||
	    recording->is_cut_short)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint64_t options = cursor_uint(&input, 1);
	struct recorder_config config = { .filter.depth = options & 3,
					  .filter.time_ns = options & 4,
					  .signals.mask = options & 8,
					  .estimates_returns = options & 16,
					  .culls = options & 32 };
	struct recorder *recorder;
	struct store_writer *store;
	auto_close int fd = -1;
	auto_cleanup(words_free) struct words words = {};

	if (words_split(options & 128 ? "-A numbers@arg1,arg2/x -R numbers -A text@arg1/s" : "",
			&words) ||
	    command_line_read_options(&words, argument_option_table, &config.arguments) ||
	    recorder_new(&config, &recorder) || store_writer_create_unnamed(&store, &fd) ||
	    recorder_add_sinks(recorder, store, "", &(struct sinks){}))
		abort();
	add_functions(recorder);
	if (config.culls)
		recorder->pipeline.cull.pool = recorder->tracees.pool.header;

	/* With no rate, every event is of the present. */
	recorder->tracees.timebase.is_untimed = true;
	recorder->tracees.timebase.rate = options & 64 ? 0 : 1LL << 32;
	lifetimes_add_image(&recorder->tracees, getpid(), (uint32_t)getpid());
	for (uint32_t number = 1; number <= MOST_BLOCKS && cursor_left(&input); number++)
		fill_block(&recorder->tracees.pool, number, &input);
	recorder_work(recorder);
	recorder_stop(recorder);
	if (recorder_close_store(recorder))
		abort();
	recorder_free(recorder);
	vec_free(&config.arguments.arguments);
	vec_free(&config.arguments.results);
	check_recording(fd);
	return 0;
}
