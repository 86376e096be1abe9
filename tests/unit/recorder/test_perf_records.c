/* The kernel's records: their decoding, their rings, and the layouts of tracepoints and probes. */
#include "binary/elf/probes.h"
#include "recorder/kernel/perf_rings.h"
#include "recorder/kernel/sample_decoder.h"
#include "recorder/kernel/tracepoint.h"
#include "trace/value.h"
#include "utils/text.h"

#include "tests/unit/support/test.h"

#define HEADER(type, words) ((uint64_t)(words)*8 << 48 | (type))

/* A sample whose chain begins, as on s390, with kernel addresses that are low. */
static const uint64_t sample[] = {
	HEADER(PERF_RECORD_SAMPLE, 14),
	7ULL << 32 | 5,
	1234,
	3,
	1000000,
	6,
	PERF_CONTEXT_KERNEL,
	0x1000,
	0xff11000000002001,
	PERF_CONTEXT_USER,
	0xffffffff81000000,
	0x3000,
	4,
	PERF_SAMPLE_REGS_ABI_NONE,
};

static void expect_sample(struct cursor bytes)
{
	auto_vec struct unwound_frames frames = {};
	struct perf_record record;

	perf_record_decode(bytes, &record);
	assert_int_equal(record.kind, PERF_SAMPLE);
	assert_true(record.pid == 5 && record.tid == 7 && record.cpu == 3 && record.time == 1234);
	perf_chain_kernel_frames(record.data, &frames);
	assert_int_equal(frames.count, 2);
	assert_int_equal(frames.items[0].address, 0x1000);
	assert_int_equal(frames.items[1].address, 0xff11000000002000);
}

TEST(markers_say_whose_a_frame_is_and_are_no_frames)
{
	expect_sample(cursor_over(sample, sizeof(sample)));
}

TEST(a_record_need_not_be_aligned)
{
	uint8_t shifted[sizeof(sample) + 8];

	for (size_t shift = 1; shift < 8; shift++)
		expect_sample(cursor_over(memcpy(shifted + shift, sample, sizeof(sample)),
					  sizeof(sample)));
}

TEST(a_record_may_wrap_around_the_ring_at_any_byte)
{
	static struct {
		struct perf_event_mmap_page page;
		uint8_t data[256];
	} ring = { { .data_offset = sizeof(ring.page), .data_size = sizeof(ring.data) }, {} };

	for (uint64_t tail = 1000; tail < 1000 + sizeof(ring.data); tail++) {
		auto_vec struct bytes taken = {};

		for (size_t i = 0; i < sizeof(sample); i++)
			ring.data[(tail + i) % sizeof(ring.data)] = ((const uint8_t *)sample)[i];
		ring.page.data_tail = tail;
		ring.page.data_head = tail + sizeof(sample);
		perf_ring_move(&ring.page, &taken);
		assert_int_equal(ring.page.data_tail, ring.page.data_head);
		expect_sample(cursor_over(taken.items, taken.count));
	}
}

TEST(a_record_that_is_cut_is_never_a_sample)
{
	struct perf_record record;

	for (size_t size = 0; size < sizeof(sample); size++) {
		perf_record_decode(cursor_over(sample, size), &record);
		assert_int_not_equal(record.kind, PERF_SAMPLE);
	}
}

TEST(the_end_of_an_interpreted_program_leaves_the_kernel_its_names)
{
	static const uint64_t removal[] = {
		HEADER(PERF_RECORD_KSYMBOL, 7),
		0xffffffff81000100,
		(uint64_t)PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER << 48,
		'p',
		5,
		1234,
		0,
	};
	struct kernel_symbols *symbols = kernel_symbols_parse(
		"ffffffff81000100 t interpreter\nffffffff81000200 T _etext\n", "");
	struct sample_decoder *decoder = sample_decoder_new(NULL, symbols, NULL);
	struct perf_record record;

	perf_record_decode(cursor_over(removal, sizeof(removal)), &record);
	assert_int_equal(record.kind, PERF_SYMBOL_REMOVED);
	sample_decoder_follow(decoder, &record);
	assert_string_equal(kernel_symbols_find(symbols, 0xffffffff81000100).symbol, "interpreter");
	sample_decoder_free(decoder);
	kernel_symbols_free(symbols);
}

TEST(a_process_is_forgotten_when_its_last_thread_ends)
{
	struct sample_decoder *decoder = sample_decoder_new(NULL, NULL, NULL);

	sample_decoder_follow(decoder, &(struct perf_record){ PERF_EXEC, 1, .tid = 1 });
	for (uint32_t pid = 2; pid < 1000; pid += 2) {
		sample_decoder_follow(decoder,
				      &(struct perf_record){ PERF_FORK, pid, pid, .number = 1 });
		sample_decoder_follow(
			decoder, &(struct perf_record){ PERF_FORK, pid, pid + 1, .number = pid });
		sample_decoder_follow(decoder, &(struct perf_record){ PERF_EXIT, pid, .tid = pid });
		assert_int_equal(sample_decoder_process_count(decoder), 2);
		sample_decoder_follow(decoder,
				      &(struct perf_record){ PERF_EXIT, pid, .tid = pid + 1 });
		assert_int_equal(sample_decoder_process_count(decoder), 1);
	}
	sample_decoder_free(decoder);
}

#define FIELD(declaration, offset, size, is_signed)                                                \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define FORMAT(more_common, own)                                                                   \
	"name: test\nID: 9\nformat:\n" FIELD("unsigned short common_type", 0, 2, 0)                \
		FIELD("int common_pid", 4, 4, 1) more_common "\n" own                              \
							     "\nprint fmt: \"%d\", beyond(REC)\n"

static void expect_fields(const char *format, const void *data, size_t size, const char *expected)
{
	struct tracepoint *tracepoint = tracepoint_parse(format);
	auto_vec struct bytes payload = {}, text = {};

	assert_non_null(tracepoint);
	assert_int_equal(tracepoint_id(tracepoint), 9);
	tracepoint_decode(tracepoint, cursor_over(data, size), &payload);
	payload_format(&text, payload.items, payload.count, " ");
	assert_string_equal(text_string(&text), expected);
	tracepoint_free(tracepoint);
}

TEST(fields_lie_where_this_kernels_format_says)
{
	const uint32_t data[] = { 9, 100, 11, 12, 64, 0 };

	expect_fields(FORMAT("", FIELD("int __syscall_nr", 8, 4, 1) FIELD("size_t len", 16, 8, 0)),
		      data, sizeof(data), "__syscall_nr=11 len=64");
	/* RHEL 9 */
	expect_fields(FORMAT(FIELD("unsigned char common_preempt_lazy_count", 8, 1, 0),
			     FIELD("int __syscall_nr", 12, 4, 1) FIELD("size_t len", 16, 8, 0)),
		      data, sizeof(data), "__syscall_nr=12 len=64");
}

TEST(texts_and_arrays_are_read_within_the_data)
{
	static const char format[] =
		FORMAT("", FIELD("char comm[4]", 8, 4, 1) FIELD("__data_loc char[] path", 12, 4, 1)
				   FIELD("unsigned long callers[2]", 20, 16, 0));
	const uint32_t data[] = { 9, 100, 0x64636261, 4 << 16 | 16, 0x1b2f, 1, 0, 2, 0 };

	expect_fields(format, data, sizeof(data), "comm=\"abcd\" path=\"/\\x1b\" callers={1, 2}");
	expect_fields(format, data, 18, "comm=\"abcd\" path=? callers=?");
	assert_null(tracepoint_parse("no format"));
}

TEST(a_probes_argument_is_spelt_for_the_kernel_or_refused)
{
	static const char *const x86_64[][2] = {
		{ "-4@%eax", "%ax:s32" },
		{ "8@-16(%rbp)", "-16(%bp):u64" },
		{ "1@(%r12)", "+0(%r12):u8" },
		{ "-8@$-5", "\\-5:s64" },
		{ "1@%ah", "" },
		{ "8f@%xmm0", "" },
		{ "8@total(%rip)", "" },
		{ "4@(%rax,%rbx,4)", "" },
		{ "3@%eax", "" },
		{ "8@(%", "" },
		{ "", "" },
		{},
	};
	static const char *const aarch64[][2] = {
		{ "-4@x1", "%x1:s32" },
		{ "8@[sp, 16]", "+16(%sp):u64" },
		{ "1@[x12]", "+0(%x12):u8" },
		{ "-8@-5", "\\-5:s64" },
		{ "8f@d0", "" },
		{ "4@[x0, x1]", "" },
		{ "8@[", "" },
		{},
	};
	const char *const(*cases)[2] = strcmp(CALLTRAIL_CPU, "aarch64") ? x86_64 : aarch64;

	for (size_t i = 0; cases[i][0]; i++) {
		auto_vec struct bytes text = {};

		assert_int_equal(probe_argument_for_kernel(cases[i][0], &text), *cases[i][1] != 0);
		assert_string_equal(text_string(&text), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(markers_say_whose_a_frame_is_and_are_no_frames),
		cmocka_unit_test(a_record_need_not_be_aligned),
		cmocka_unit_test(a_record_may_wrap_around_the_ring_at_any_byte),
		cmocka_unit_test(a_record_that_is_cut_is_never_a_sample),
		cmocka_unit_test(the_end_of_an_interpreted_program_leaves_the_kernel_its_names),
		cmocka_unit_test(a_process_is_forgotten_when_its_last_thread_ends),
		cmocka_unit_test(fields_lie_where_this_kernels_format_says),
		cmocka_unit_test(texts_and_arrays_are_read_within_the_data),
		cmocka_unit_test(a_probes_argument_is_spelt_for_the_kernel_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
