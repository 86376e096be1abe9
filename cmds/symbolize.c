/* symbolize: names addresses of a file, a process, a recording or the kernel. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "analysis/analysis.h"
#include "analysis/recorded_addresses.h"
#include "binary/elf/linkage.h"
#include "binary/process/address_space.h"
#include "binary/process/kernel_symbols.h"
#include "utils/file.h"
#include "views/fields.h"
#include "views/output.h"

#define BLANKS " \t\r\n,"
#define LONGEST_WORD 64
#define LONGEST_LINE (64 << 10)

struct symbolize_args {
	const char *elf_path, *format, *symbol_directory;
	unsigned pid;
	bool of_kernel;
	struct pattern_style style;
};

/* One of the four sources is set. */
struct symbolizer {
	struct code_file *file;
	struct address_space *space;
	struct kernel_symbols *kernel;
	struct recorded_addresses *recorded;

	struct code_files *files;
	struct recording *recording;
	const char *symbol_directory;
	enum demangle_style style;
	int as_json;
	struct output output;
};

/* An address, with all that is known of it. */
struct answer {
	uint64_t address;
	struct named_code code;
	const struct source_frame *frames; /* innermost first */
	size_t frame_count;
};

static struct error *open_source(struct symbolizer *symbolizer, const struct symbolize_args *args,
				 const struct invocation *invocation)
{
	const char *directory = args->symbol_directory;
	struct elf_file *file;
	struct error *err;

	if (!!args->elf_path + !!args->pid + args->of_kernel + invocation->directory_given != 1)
		return error_new("say whose addresses they are, with one of --elf FILE, -p PID, "
				 "-d DIR and --kernel");
	if (args->of_kernel)
		return kernel_symbols_load(&symbolizer->kernel);
	if (args->pid) {
		symbolizer->files = code_files_new(directory);
		symbolizer->space = address_space_new(symbolizer->files, args->pid);
		return address_space_read(symbolizer->space);
	}
	if (args->elf_path) {
		err = elf_file_open(args->elf_path, &file);
		if (!err)
			symbolizer->file = code_file_new(file, args->elf_path, directory);
		return err;
	}
	err = recording_open(invocation->directory,
			     &(struct recording_options){ .symbol_directory = directory },
			     &symbolizer->recording);
	if (!err)
		symbolizer->recorded =
			recorded_addresses_new(&symbolizer->recording->catalog, directory);
	return err;
}

static void close_source(struct symbolizer *symbolizer)
{
	code_file_free(symbolizer->file);
	address_space_free(symbolizer->space);
	code_files_free(symbolizer->files);
	kernel_symbols_free(symbolizer->kernel);
	recorded_addresses_free(symbolizer->recorded);
	recording_close(symbolizer->recording);
}

static struct answer look_up(struct symbolizer *symbolizer, uint64_t address)
{
	struct answer answer = { .address = address };

	if (symbolizer->file)
		answer.code = code_file_find(symbolizer->file, address);
	else if (symbolizer->space)
		answer.code = address_space_find(symbolizer->space, address);
	else if (symbolizer->kernel)
		answer.code = kernel_symbols_find(symbolizer->kernel, address);
	else
		answer.code = recorded_addresses_find(symbolizer->recorded, address);

	struct source_lines *lines = answer.code.file ? code_file_lines(answer.code.file) : NULL;

	if (lines)
		answer.frames = source_lines_find_frames(lines, address - answer.code.bias,
							 &answer.frame_count);
	return answer;
}

static char *shown_name(const struct symbolizer *symbolizer, const char *symbol)
{
	return demangle(symbol, symbolizer->style) ?: xstrdup(symbol);
}

static char *function_name(const struct symbolizer *symbolizer, const struct named_code *code)
{
	if (*code->symbol)
		return shown_name(symbolizer, code->symbol);
	return xasprintf("%s+0x%" PRIx64, path_base(code->module), code->start);
}

static void add_place(struct bytes *text, const struct source_frame *frame)
{
	if (!frame->path)
		return;
	text_add_char(text, ' ');
	text_add_escaped(text, frame->path);
	text_add_char(text, ':');
	text_add_decimal(text, frame->line, 0);
}

static void add_address(struct bytes *text, const char *before, uint64_t address)
{
	text_add(text, before);
	text_add(text, "0x");
	text_add_hex(text, address, 0);
}

static void print_text(struct symbolizer *symbolizer, const struct answer *answer)
{
	struct bytes *text = &symbolizer->output.text;
	uint64_t start = answer->code.start + answer->code.bias;
	size_t line_start = text->count;

	add_address(text, "", answer->address);
	text_add(text, ": ");

	size_t indent = text->count - line_start;

	if (answer->code.symbol) {
		auto_free char *name = function_name(symbolizer, &answer->code);

		text_add_escaped(text, name);
		add_address(text, " @ ", start);
		add_address(text, "+", answer->address - start);
	} else {
		text_add_char(text, '?');
	}
	if (answer->frame_count)
		add_place(text, &answer->frames[answer->frame_count - 1]);
	for (size_t i = MAX(answer->frame_count, 1) - 1; i-- > 0;) {
		auto_free char *name = shown_name(symbolizer, answer->frames[i].name ?: "?");

		text_add_char(text, '\n');
		text_repeat(text, ' ', indent);
		text_add_escaped(text, name);
		add_place(text, &answer->frames[i]);
		text_add(text, " [inlined]");
	}
}

static void add_json_place(struct bytes *text, const struct source_frame *frame)
{
	if (!frame->path)
		return;
	text_add(text, ",\"file\":");
	text_add_json(text, frame->path);
	text_printf(text, ",\"line\":%u", frame->line);
}

static void print_json(struct symbolizer *symbolizer, const struct answer *answer)
{
	struct bytes *text = &symbolizer->output.text;
	uint64_t start = answer->code.start + answer->code.bias;

	/* Addresses are texts, for many readers keep only 53 bits of a number. */
	text_printf(text, "{\"address\":\"0x%" PRIx64 "\",\"name\":", answer->address);
	if (answer->code.symbol) {
		auto_free char *name = function_name(symbolizer, &answer->code);

		text_add_json(text, name);
		text_printf(text, ",\"start\":\"0x%" PRIx64 "\",\"offset\":%" PRIu64, start,
			    answer->address - start);
	} else {
		text_add(text, "null");
	}
	if (answer->code.module) {
		text_add(text, ",\"module\":");
		text_add_json(text, answer->code.module);
	}
	if (answer->frame_count)
		add_json_place(text, &answer->frames[answer->frame_count - 1]);
	text_add(text, ",\"inlined\":[");
	for (size_t i = MAX(answer->frame_count, 1) - 1; i-- > 0;) {
		auto_free char *name = shown_name(symbolizer, answer->frames[i].name ?: "?");

		text_add(text, i + 2 < answer->frame_count ? ",{\"name\":" : "{\"name\":");
		text_add_json(text, name);
		add_json_place(text, &answer->frames[i]);
		text_add_char(text, '}');
	}
	text_add(text, "]}");
}

static void print_answer(struct symbolizer *symbolizer, const struct answer *answer)
{
	(symbolizer->as_json ? print_json : print_text)(symbolizer, answer);
	output_end_line(&symbolizer->output);
}

/* An offset in a file, from its start or from a symbol. Another file than --elf's is opened. */
static void name_offset(struct symbolizer *symbolizer, const char *path, const char *symbol,
			uint64_t offset)
{
	struct code_file *own = symbolizer->file;
	struct answer answer = { .address = offset };
	struct export found = {};
	struct elf_file *other;

	if (strcmp(path_base(path), path_base(code_file_path(own))) != 0) {
		struct error *err = elf_file_open(path, &other);

		symbolizer->file =
			err ? NULL : code_file_new(other, path, symbolizer->symbol_directory);
		error_free(err);
	}
	if (symbolizer->file &&
	    (!*symbol || linkage_exports(code_file_elf(symbolizer->file), symbol, &found, 1)))
		answer = look_up(symbolizer, found.address + offset);
	print_answer(symbolizer, &answer);
	if (symbolizer->file != own)
		code_file_free(symbolizer->file);
	symbolizer->file = own;
}

/* A line of glibc's backtrace_symbols(): FILE(SYMBOL+0x11de) [0x55d0c2a011de]. False if it is none.
 */
static bool name_frame(struct symbolizer *symbolizer, char *line)
{
	char *bracket = strrchr(line, '['), *end;
	uint64_t address = bracket ? strtoull(bracket + 1, &end, 16) : 0;

	if (!address || *end != ']')
		return false;
	*bracket = '\0';

	char *parenthesis = strrchr(line, '('),
	     *plus = parenthesis ? strrchr(parenthesis, '+') : NULL;

	if (!symbolizer->file || !plus) {
		struct answer answer = look_up(symbolizer, address);

		print_answer(symbolizer, &answer);
		return true;
	}
	*parenthesis = *plus = '\0';
	name_offset(symbolizer, line + strspn(line, BLANKS), parenthesis + 1,
		    strtoull(plus + 1, NULL, 16));
	return true;
}

static struct error *name_word(struct symbolizer *symbolizer, const char *word)
{
	char *end;

	errno = 0;

	uint64_t address = strtoull(word, &end, 16);

	if (!isxdigit((unsigned char)*word) || *end || errno)
		return error_new("'%.*s' is no address: expected up to 16 hex digits, with or "
				 "without 0x",
				 LONGEST_WORD, word);

	struct answer answer = look_up(symbolizer, address);

	print_answer(symbolizer, &answer);
	return NULL;
}

static struct error *name_line(struct symbolizer *symbolizer, char *line)
{
	struct error *err = NULL;

	*strchrnul(line, '#') = '\0';
	if (name_frame(symbolizer, line))
		return NULL;
	for (char *word; !err && (word = strsep(&line, BLANKS));)
		err = *word ? name_word(symbolizer, word) : NULL;
	return err;
}

/* Where a whole line ends, or else the last whole word of what can only be addresses. */
static char *end_of_whole_part(char *text)
{
	char *end = strpbrk(text, "\r\n");

	if (end || text[strspn(text, "0123456789abcdefABCDEFxX" BLANKS)])
		return end;
	for (char *at = text; (at = strpbrk(at, BLANKS)); at++)
		end = at;
	return end;
}

/* Takes the words that are whole, and leaves the rest in `input`. */
static struct error *name_whole_words(struct symbolizer *symbolizer, struct bytes *input)
{
	char *word = text_string(input);

	if (strlen(word) < input->count)
		return error_new("the input holds a NUL byte: expected addresses as plain text");
	if (text_starts_with(word, BYTE_ORDER_MARK))
		word += strlen(BYTE_ORDER_MARK);
	for (char *end; (end = end_of_whole_part(word)); word = end + 1) {
		*end = '\0';

		struct error *err = name_line(symbolizer, word);

		if (err)
			return err;
	}
	input->count = strlen(word);
	memmove(input->items, word, input->count + 1);
	if (input->count <= LONGEST_LINE)
		return NULL;
	input->count = 0;
	return name_line(symbolizer, (char *)input->items);
}

/* Answers go out before each wait for more, so that another program can hold a dialogue. */
static struct error *name_input(struct symbolizer *symbolizer)
{
	auto_vec struct bytes input = {};
	struct error *err = NULL;

	for (ssize_t got = 1; !err && got && output_flush(&symbolizer->output);) {
		got = file_read_more(STDIN_FILENO, &input, 64 << 10);
		if (got < 0)
			return error_errno("cannot read the input");
		if (!got)
			text_add_char(&input, '\n');
		err = name_whole_words(symbolizer, &input);
	}
	return err;
}

static struct error *symbolize_run(void *context, struct invocation *invocation)
{
	static const char *const formats[] = { "normal", "json", NULL };
	const struct symbolize_args *args = context;
	auto_cleanup(close_source) struct symbolizer symbolizer = { .symbol_directory =
									    args->symbol_directory,
								    .style = args->style.demangle };
	struct error *err = format_parse(args->format, "symbolize", formats, &symbolizer.as_json);

	err = err ?: open_source(&symbolizer, args, invocation);
	err = err ?: output_open_file(&symbolizer.output, NULL);
	if (err)
		return err;
	for (char **word = invocation->words; *word && !err; word++)
		err = name_frame(&symbolizer, *word) ? NULL : name_word(&symbolizer, *word);
	if (!invocation->word_count)
		err = name_input(&symbolizer);
	output_flush(&symbolizer.output);
	return output_close(&symbolizer.output, err);
}

#define ROW(name, letter, value_name, parser, field, help)                                         \
	OPTION(name, letter, value_name, parser, struct symbolize_args, field, help)

static const struct option_spec symbolize_options[] = {
	ROW("elf", 0, "FILE", parse_text, elf_path, "the addresses are FILE's own"),
	ROW("pid", 'p', "PID", parse_count, pid, "they are those of a running process"),
	ROW("kernel", 0, NULL, parse_flag, of_kernel, "they are the running kernel's"),
	ROW("format", 0, "FORMAT", parse_text, format,
	    "normal (default), or json: an object a line"),
	ROW("with-syms", 0, "DIR", parse_text, symbol_directory,
	    "take names from the files in DIR"),
	OPTION_GROUP(NULL, pattern_option_table, struct symbolize_args, style),
	{},
};

const struct command symbolize_command = {
	.name = "symbolize",
	.summary = "name addresses of a file, a process, a recording or the kernel",
	.operands = "[ADDRESS...]",
	.options = symbolize_options,
	.args_size = sizeof(struct symbolize_args),
	.run = symbolize_run,
};
