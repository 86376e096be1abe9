#include "views/text/info/info.h"

#include <inttypes.h>

#include "analysis/analysis.h"
#include "analysis/counted_calls.h"
#include "binary/elf/linkage.h"
#include "binary/elf/symbols.h"
#include "trace/machine.h"
#include "views/fields.h"
#include "views/output.h"
#include "views/text/info/info_json.h"

static void keep_fact(void *catalog, const char *key, const char *value)
{
	catalog_set_fact(catalog, key, value);
}

static void describe_system(struct bytes *text, bool as_json)
{
	struct catalog catalog = {};

	machine_facts(keep_fact, &catalog);
	(as_json ? info_json_machine : info_text_machine)(text, &catalog);
	catalog_free(&catalog);
}

static void add_symbol(struct bytes *text, size_t number, const struct symbol *symbol,
		       enum demangle_style style)
{
	auto_free char *demangled = demangle(symbol->name, style);

	text_printf(text, "[%2zu] %#" PRIx64 ": ", number, symbol->address);
	text_add_escaped(text, demangled ?: symbol->name);
	text_printf(text, " (size: %" PRIu64 ")\n", symbol->size);
}

static struct error *list_symbols(struct bytes *text, const struct catalog *catalog,
				  const struct view_options *options)
{
	const char *build_id = catalog_fact(catalog, "build_id") ?: "";
	auto_elf_file struct elf_file *file = NULL;
	auto_vec struct imports imports = {};
	struct symbols symbols;
	struct error *err = elf_file_open(catalog_fact(catalog, "exename") ?: "", &file);

	if (err)
		return error_wrap(err, "--symbols needs the executable");
	if (*build_id && *elf_file_facts(file)->build_id &&
	    strncmp(build_id, elf_file_facts(file)->build_id,
		    strlen(elf_file_facts(file)->build_id)) != 0)
		return error_new("%s has changed since it was recorded: its build id differs",
				 elf_file_facts(file)->path);
	symbols_load(file, options->symbol_directory, &symbols);
	linkage_imports(file, &imports);
	text_add(text, "Normal symbols\n==============\n");
	for (size_t i = 0; i < symbols.count; i++)
		add_symbol(text, i, &symbols.items[i], options->filter.style.demangle);
	text_add(text, "\n\nDynamic symbols\n===============\n");
	for (size_t i = 0; i < imports.count; i++)
		add_symbol(text, symbols.count + i,
			   &(struct symbol){ imports.items[i].slot, sizeof(uint64_t),
					     .name = imports.items[i].name },
			   options->filter.style.demangle);
	symbols_free(&symbols);
	return NULL;
}

static struct error *describe_recording(struct bytes *text, const struct info_options *args,
					const char *directory, bool as_json)
{
	struct analysis analysis;
	struct error *err = analysis_open(&analysis, directory, &args->view);

	if (err)
		return err;

	const struct catalog *catalog = &analysis.recording->catalog;

	analysis.may_show_none = true;
	if (args->lists_symbols) {
		err = list_symbols(text, catalog, &args->view);
	} else if (args->lists_tasks) {
		(as_json ? info_json_tasks : info_text_tasks)(text, catalog);
	} else {
		/* This walk also finds damage and lost events. */
		uint64_t counted_calls = counted_calls_add_up(analysis.recording, analysis.walk);

		(as_json ? info_json : info_text)(text, analysis.recording, &analysis.losses,
						  counted_calls);
	}
	return analysis_close(&analysis, err);
}

struct error *info_print(const struct info_options *args, const char *directory,
			 struct output_options output_options)
{
	static const char *const formats[] = { "normal", "json", NULL };
	struct output output;
	int as_json;
	struct error *err = format_parse(args->format, "info", formats, &as_json);

	if (err)
		return err;
	if (as_json && args->lists_symbols)
		return error_new("--symbols has no JSON form");
	output_open(&output, output_options, false);
	if (args->describes_system)
		describe_system(&output.text, as_json);
	else
		err = describe_recording(&output.text, args, directory, as_json);
	return output_close(&output, err);
}
