/* symbolize: names addresses of a file, a process, a recording or the kernel. */
#include "views/text/symbolize.h"

#include "cmds/command.h"
#include "cmds/options/filter_options.h"
#include "views/fields.h"

struct symbolize_args {
	struct address_source_options source;
	const char *format;
	struct pattern_style style;
};

static struct error *symbolize_run(void *untyped, struct invocation *invocation)
{
	static const char *const formats[] = { "normal", "json", NULL };
	const struct symbolize_args *args = untyped;
	struct address_source_options from = args->source;
	struct address_source *source = NULL;
	int as_json;
	struct error *err = format_parse(args->format, "symbolize", formats, &as_json);

	from.recording = invocation->directory_given ? invocation->directory : NULL;
	if (!err && !!from.elf_path + !!from.pid + !!from.recording + from.of_kernel != 1)
		return error_new("say whose addresses they are, with one of --elf FILE, -p PID, "
				 "-d DIR and --kernel");
	err = err ?: address_source_open(&from, &source);
	err = err ?: symbolize_print(source, invocation->words, args->style.demangle, as_json);
	address_source_close(source);
	return err;
}

#define ROW(name, letter, value_name, parser, field, help)                                         \
	OPTION(name, letter, value_name, parser, struct symbolize_args, field, help)

static const struct option_spec symbolize_options[] = {
	ROW("elf", 0, "FILE", parse_text, source.elf_path,
	    "the addresses are those in the ELF file FILE"),
	ROW("pid", 'p', "PID", parse_count, source.pid,
	    "the addresses are those of a running process"),
	ROW("kernel", 0, NULL, parse_flag, source.of_kernel,
	    "the addresses are those of the running kernel"),
	ROW("format", 0, "FORMAT", parse_text, format,
	    "normal (default), or json with one line for each address"),
	ROW("with-syms", 0, "DIR", parse_text, source.symbol_directory,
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
