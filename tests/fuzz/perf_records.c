/*
 * The input is what a perf ring holds. Whatever process or file it names is taken to be this one,
 * so that nothing else on the machine is looked at.
 */
#include <sys/stat.h>

#include "fuzz.h"
#include "recorder/kernel/sample_decoder.h"
#include "recorder/kernel/tracepoint.h"
#include "trace/sample.h"
#include "utils/text.h"

static const char format[] =
	"name: test\nID: 9\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:char comm[6];\toffset:2;\tsize:6;\tsigned:1;\n"
	"\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:1;\n"
	"\tfield:__rel_loc u16[] ports;\toffset:12;\tsize:4;\tsigned:0;\n"
	"\tfield:void * caller;\toffset:20;\tsize:8;\tsigned:0;\n"
	"\tfield:unsigned long rest[];\toffset:28;\tsize:0;\tsigned:0;\n\nprint fmt: \"\"\n";

static void confine(struct perf_record *record)
{
	struct stat status;

	record->number = record->number == record->pid ? (uint64_t)getpid() : 0;
	record->pid = (uint32_t)getpid();
	record->range.path = record->range.inode ? "[vdso]" : "//anon";
	if (record->range.inode == 1 && !stat("/proc/self/exe", &status)) {
		record->range.path = "/proc/self/exe";
		record->range.inode = status.st_ino;
	}
}

static void check_sample(const struct bytes *payload, const struct catalog_writer *catalog)
{
	struct cursor frames = sample_frames_of(cursor_over(payload->items, payload->count));
	struct sample_frame frame;

	if (!cursor_left(&frames))
		abort();
	while (sample_next_frame(&frames, &frame))
		if (frame.function >= catalog->function_count)
			abort();
}

static void take(struct cursor bytes, struct sample_decoder *decoder,
		 struct catalog_writer *catalog)
{
	static struct tracepoint *tracepoint;
	auto_vec struct bytes payload = {}, text = {};
	struct perf_record record;

	tracepoint = tracepoint ?: tracepoint_parse(format);
	perf_record_decode(bytes, &record);
	if (record.kind != PERF_OTHER && record.time != perf_record_time(bytes))
		abort();
	confine(&record);
	sample_decoder_follow(decoder, &record);
	if (record.kind == PERF_SAMPLE) {
		sample_decoder_decode(decoder, &record, &payload);
		check_sample(&payload, catalog);
	} else if (record.kind == PERF_TRACEPOINT) {
		tracepoint_decode(tracepoint, record.data, &payload);
		if (payload_format(&text, payload.items, payload.count, " ") != 5)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kernel_symbols *symbols =
		kernel_symbols_parse("1000 T first\n2000 t last\t[m]\n", "");
	struct catalog_writer catalog = {};
	struct sample_decoder *decoder = sample_decoder_new(&catalog, symbols, NULL);

	for (struct cursor ring = cursor_over(data, size); cursor_left(&ring);)
		take(perf_record_take(&ring), decoder, &catalog);
	catalog_writer_free(&catalog);
	sample_decoder_free(decoder);
	kernel_symbols_free(symbols);
	return 0;
}
