/*
 * The input is the layout of a kernel event, such as a step of function_graph, and then its data.
 * The format's text is libtraceevent's to parse, so it is well formed, with any offsets and sizes.
 */
#include "recorder/kernel/tracepoint.h"
#include "fuzz.h"
#include "trace/value.h"
#include "utils/text.h"

#define MOST_FIELDS 6

static void add_field(struct bytes *format, struct cursor *input)
{
	static const char *const fields[] = {
		"unsigned long func",
		"int depth",
		"pid_t pid",
		"void * caller",
		"char comm[16]",
		"unsigned char bytes[6]",
		"u64 rest[]",
		"__data_loc char[] path",
		"__rel_loc u16[] ports",
		"struct pair pair",
		"u32 unknown_value",
		"short none[0]",
	};
	uint64_t choice = cursor_uint(input, 1), width = choice & 128 ? 4 : 1;
	unsigned offset = (unsigned)cursor_uint(input, width);
	unsigned size = (unsigned)cursor_uint(input, width);

	text_printf(format, "\tfield:%s;\toffset:%u;\tsize:%u;\tsigned:%d;\n",
		    fields[choice % 16 % ARRAY_SIZE(fields)], offset, size, !!(choice & 16));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	auto_vec struct bytes format = {}, payload = {}, text = {};
	size_t count = cursor_uint(&input, 1) % MOST_FIELDS + 1;

	text_add(&format, "name: test\nID: 9\nformat:\n"
			  "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n");
	for (size_t i = 0; i < count; i++)
		add_field(&format, &input);
	text_add(&format, "\nprint fmt: \"\"\n");

	struct tracepoint *tracepoint = tracepoint_parse(text_string(&format));

	if (!tracepoint)
		abort();
	tracepoint_read_field(tracepoint_find_field(tracepoint, "func"), input);
	tracepoint_read_field(tracepoint_find_field(tracepoint, "depth"), input);
	tracepoint_decode(tracepoint, input, &payload);
	if (payload_format(&text, payload.items, payload.count, " ") != count)
		abort();
	tracepoint_free(tracepoint);
	return 0;
}
