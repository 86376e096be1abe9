/* patches: says which functions of a file cannot be patched, and why. It runs nothing. */
#include "cmds/command.h"
#include "cmds/options/capture_options.h"
#include "cmds/options/filter_options.h"
#include "patch/selection.h"
#include "recorder/launch/program.h"
#include "utils/text.h"

struct patches_args {
	struct spec_list selection;
	struct pattern_style style;
	const char *symbol_directory;
};

struct tally {
	const struct module_file *module;
	const char *refusal; /* for the whole file, or NULL */
	enum demangle_style style;
	size_t selected, patchable;
};

static void judge(void *context, const struct survey_function *function, const char *symbol)
{
	struct tally *tally = context;

	tally->selected++;
	if (!tally->refusal &&
	    (function->form || function->instrumentation == INSTRUMENTED_HOOKS)) {
		tally->patchable++;
		return;
	}

	auto_free char *name =
		function_label(tally->module, symbol, function->address, tally->style);
	auto_free char *safe = text_escaped(name);

	printf("%s: %s\n", safe, tally->refusal ?: obstacle_text(function->obstacle));
}

static struct error *examine(const struct patches_args *args, struct selection *selection,
			     const char *path)
{
	auto_cleanup(module_files_free) struct module_files files = {
		.symbol_directory = args->symbol_directory
	};
	struct module_file *module;
	struct error *err = module_files_open(&files, path, path, true, &module);

	if (err)
		return err;
	if (!elf_file_facts(module->file)->cpu)
		return error_new("%s is built for another CPU than x86-64 or aarch64", path);

	struct tally tally = { module, survey_refusal(module->file), args->style.demangle, 0, 0 };

	if (selection_concerns(selection, module))
		selection_visit(selection, module, judge, &tally);
	selection_report_unmatched(selection, &files);
	printf("patchable: %zu of %zu functions\n", tally.patchable, tally.selected);
	return NULL;
}

static struct error *patches_run(void *untyped, struct invocation *invocation)
{
	const struct patches_args *args = untyped;
	auto_cleanup(selection_free) struct selection selection = {};
	auto_free char *path = NULL;

	if (invocation->word_count != 1)
		return error_new("name one file, a program or a library, as in `calltrail patches "
				 "./program`");

	const char *name = invocation->words[0];
	struct error *err = selection_parse(&selection, &args->selection, args->style);

	if (!err && access(name, F_OK) != 0)
		err = program_locate(name, &path);
	return err ?: examine(args, &selection, path ?: name);
}

static const struct option_spec patches_options[] = {
	OPTION_GROUP(NULL, selection_option_table, struct patches_args, selection),
	OPTION_GROUP(NULL, pattern_option_table, struct patches_args, style),
	OPTION("with-syms", 0, "DIR", parse_text, struct patches_args, symbol_directory,
	       "look in DIR for files with symbols"),
	{},
};

const struct command patches_command = {
	.name = "patches",
	.summary = "list the functions of a file that cannot be traced, and why",
	.operands = "FILE",
	.options = patches_options,
	.args_size = sizeof(struct patches_args),
	.run = patches_run,
};
