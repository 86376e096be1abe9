#include "patch/module_file.h"

#include "binary/elf/absence.h"
#include "patch/runtimes/runtimes.h"
#include "utils/file.h"
#include "utils/sort.h"

#define MOST_CHOICES 32 /* of an ifunc */

static bool has_same_content(const struct stat *a, const struct stat *b)
{
	return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
	       a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

struct error *module_files_open(struct module_files *files, const char *open_path, const char *path,
				bool is_executable, struct module_file **out)
{
	struct stat status;
	struct elf_file *file;

	if (stat(open_path, &status))
		return error_errno("cannot open %s", path);
	vec_for_each(each, &files->all) {
		*out = *each;
		if (file_is_same(&(*out)->status, &status) &&
		    has_same_content(&(*out)->status, &status) &&
		    (*out)->is_executable == is_executable)
			return NULL;
	}

	struct error *err = elf_file_open(open_path, &file);

	if (err)
		return err;
	*out = xmalloc(sizeof(**out));
	**out = (struct module_file){
		.path = xstrdup(path),
		.file = file,
		.status = status,
		.number = (uint32_t)files->all.count,
		.is_executable = is_executable,
		.symbol_directory = files->symbol_directory,
		.python = python_build_of(file),
	};

	auto_free char *real_path = is_executable ? realpath(open_path, NULL) : NULL;

	(*out)->is_interpreter = is_executable && python_is_interpreter(file, real_path ?: path);
	vec_push(&files->all, *out);
	return NULL;
}

static void module_file_free(struct module_file *module)
{
	if (module->frames)
		frames_close(module->frames);
	if (module->has_symbols)
		symbols_free(&module->symbols);
	survey_free(&module->survey);
	go_program_close(module->go);
	vec_free(&module->ifunc_links);
	vec_free(&module->own_patches);
	vec_free(&module->programs);
	vec_free(&module->plan);
	map_free(&module->earlier_ids);
	map_free(&module->go_ids);
	map_free(&module->lock_functions);
	map_free(&module->import_ids);
	map_free(&module->import_programs);
	elf_file_close(module->file);
	free(module->path);
	free(module);
}

void module_files_free(struct module_files *files)
{
	vec_for_each(module, &files->all)
		module_file_free(*module);
	vec_free(&files->all);
}

struct frames *module_file_frames(struct module_file *module)
{
	if (!module->frames)
		module->frames = frames_open(module->file);
	return module->frames;
}

const struct symbols *module_file_symbols(struct module_file *module)
{
	if (module->has_symbols)
		return &module->symbols;
	module->has_symbols = true;
	symbols_load(module->file, module->symbol_directory, &module->symbols);
	runtimes_for_each(runtime)
		if (runtime->amend_symbols)
			runtime->amend_symbols(module->file, module_file_frames(module),
					       &module->symbols);
	return &module->symbols;
}

static void link_ifuncs(struct module_file *module)
{
	uint64_t choices[MOST_CHOICES];

	for (size_t i = 0; module->survey.functions.count && i < module->symbols.count; i++) {
		const struct symbol *symbol = &module->symbols.items[i];
		size_t count = symbol->is_ifunc
				       ? survey_resolver_choices(module->file, &module->survey,
								 symbol, choices, MOST_CHOICES)
				       : 0;

		while (count--)
			vec_push(&module->ifunc_links, { choices[count], symbol });
	}
	sort_by_leading_key(module->ifunc_links.items, module->ifunc_links.count,
			    sizeof(struct ifunc_link));
}

size_t module_file_names_at(const struct module_file *module, uint64_t address,
			    struct symbol_names *out)
{
	const struct symbols *symbols = &module->symbols;
	const struct ifunc_link *links = module->ifunc_links.items;
	size_t first = out->count;

	for (size_t i = sort_count_up_to(symbols->items, symbols->count, sizeof(struct symbol),
					 address - 1);
	     i < symbols->count && symbols->items[i].address == address; i++)
		if (!symbols->items[i].is_ifunc)
			vec_push(out, symbols->items[i].name);

	size_t own = out->count - first;

	for (size_t i = sort_count_up_to(links, module->ifunc_links.count, sizeof(*links),
					 address - 1);
	     i < module->ifunc_links.count && links[i].address == address; i++)
		if (out->count == first || vec_last(out) != links[i].ifunc->name)
			vec_push(out, links[i].ifunc->name);
	return own;
}

char *module_files_explain_absence(void *module_files, const char *name)
{
	const struct module_files *files = module_files;
	struct absence_search search = { name, files->symbol_directory, .explanation = NULL };

	for (int executables = 1; executables >= 0; executables--)
		vec_for_each(module, &files->all)
			if ((*module)->is_executable == executables &&
			    module_file_is_unchanged(*module))
				absence_search_module(&search, (*module)->file, (*module)->path,
						      executables);
	return search.explanation;
}

const struct survey *module_file_survey(struct module_file *module)
{
	if (!module->has_survey) {
		survey_free(&module->survey); /* that of its taps */
		module->go = go_program_open(module->file, module_file_start(module));
		survey_module_but(
			module->file, module_file_frames(module), module_file_symbols(module),
			module->go ? go_program_code(module->go) : (struct survey_range){},
			&module->survey);
		if (module->go)
			go_program_survey(module->go, &module->survey);
		link_ifuncs(module);
	}
	module->has_survey = true;
	return &module->survey;
}

uint64_t module_file_start(const struct module_file *module)
{
	return align_down(elf_file_facts(module->file)->segments[0].address,
			  (uint64_t)getpagesize());
}

uint64_t module_file_end(const struct module_file *module)
{
	const struct elf_facts *facts = elf_file_facts(module->file);
	const struct elf_segment *last = &facts->segments[facts->segment_count - 1];

	return last->address + last->memory_size;
}

bool module_file_is_unchanged(const struct module_file *module)
{
	struct stat now;

	return stat(elf_file_facts(module->file)->path, &now) ||
	       !file_is_same(&now, &module->status) || has_same_content(&now, &module->status);
}
