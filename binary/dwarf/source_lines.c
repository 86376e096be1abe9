#include "binary/dwarf/source_lines.h"

#include "binary/dwarf/inlined_calls.h"
#include "binary/go/pc_table.h"
#include "utils/map.h"

struct source_lines {
	struct debug_info *info; /* or NULL */
	struct go_table go;      /* in its place */
	struct map paths;        /* a full path, by the address of libdw's text */
	struct map inlined; /* a struct inlined_calls, by the address of its function's entry */
	VEC(struct source_frame) frames; /* the latest answer */
};

struct source_lines *source_lines_open(struct elf_file *file, const char *directory)
{
	struct debug_info *info = debug_info_open(file, directory);
	struct go_table go = {};

	if (!info && !go_table_read_file(file, &go))
		return NULL;

	struct source_lines *lines = xcalloc(1, sizeof(*lines));

	lines->info = info;
	lines->go = go;
	return lines;
}

void source_lines_close(struct source_lines *lines)
{
	if (!lines)
		return;
	debug_info_close(lines->info);
	go_table_free(&lines->go);
	map_for_each(entry, &lines->paths)
		free((char *)entry->value);
	map_for_each(entry, &lines->inlined)
		inlined_calls_free((struct inlined_calls *)entry->value);
	map_free(&lines->paths);
	map_free(&lines->inlined);
	vec_free(&lines->frames);
	free(lines);
}

static const char *without_leading_dots(const char *path)
{
	while (path[0] == '.' && path[1] == '/')
		path += 2;
	return path;
}

static const char *full_path(struct source_lines *lines, Dwarf_Die *unit, const char *name)
{
	if (name[0] == '/')
		return name;

	uint64_t *path = map_insert(&lines->paths, (uint64_t)name);

	if (*path)
		return (const char *)*path;

	const char *home = die_text(unit, DW_AT_comp_dir);

	/* Where the compiler's directory is itself relative, libdw has put it in front already. */
	name = without_leading_dots(name);
	*path = (uint64_t)(home && home[0] == '/' ? xasprintf("%s/%s", home, name) : xstrdup(name));
	return (const char *)*path;
}

/* dwarf_decl_file() takes file 0 for none, but in DWARF 5 that is the unit's own source. */
static const char *file_of(Dwarf_Die *die, unsigned name, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Half version;
	Dwarf_Files *files;
	Dwarf_Word index;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (version < 5 && !index) || dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

bool source_lines_find(struct source_lines *lines, uint64_t function_address, const char **path,
		       unsigned *line)
{
	Dwarf_Die function, unit;
	uint64_t number = 0;
	const char *name = NULL;

	if (lines->info && debug_info_function(lines->info, function_address, &function) &&
	    die_number(&function, DW_AT_decl_line, &number) && number)
		name = file_of(&function, DW_AT_decl_file, &unit);
	if (!name) /* assembly, and functions that the compiler made */
		return source_lines_find_statement(lines, function_address, path, line);
	*path = full_path(lines, &unit, name);
	*line = (unsigned)number;
	return true;
}

static const char *find_row(struct source_lines *lines, uint64_t address, unsigned *line)
{
	Dwarf_Die unit;
	int number;

	if (!lines->info)
		return go_table_find_line(&lines->go, address, line);
	if (!debug_info_unit(lines->info, address, &unit))
		return NULL;

	Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
	const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;

	if (!name || dwarf_lineno(row, &number))
		return NULL;
	*line = (unsigned)MAX(number, 0);
	return full_path(lines, &unit, name);
}

bool source_lines_find_statement(struct source_lines *lines, uint64_t address, const char **path,
				 unsigned *line)
{
	unsigned number = 0;
	const char *found = find_row(lines, address, &number);

	if (!number)
		return false;
	*path = found;
	*line = number;
	return true;
}

static const char *find_definition(struct source_lines *lines, Dwarf_Die *die, unsigned *line)
{
	uint64_t number = 0;
	Dwarf_Die unit;
	const char *file = file_of(die, DW_AT_decl_file, &unit);

	die_number(die, DW_AT_decl_line, &number);
	*line = (unsigned)number;
	return file && number ? full_path(lines, &unit, file) : NULL;
}

static void read_call_site(struct source_lines *lines, struct inlined_call *call)
{
	uint64_t line = 0;
	Dwarf_Die unit, *die = &call->die;
	const char *file = file_of(die, DW_AT_call_file, &unit);
	const char *name =
		die_text(die, DW_AT_linkage_name) ?: die_text(die, DW_AT_MIPS_linkage_name);

	die_number(die, DW_AT_call_line, &line);
	call->callee = name ?: die_text(die, DW_AT_name);
	call->path = file ? full_path(lines, &unit, file) : NULL;
	call->line = (unsigned)line;
	call->definition_path = find_definition(lines, die, &call->definition_line);
	call->is_described = true;
}

/* Names the latest frame, and adds its caller's. */
static void add_caller(struct source_lines *lines, struct inlined_call *call)
{
	if (!call->is_described)
		read_call_site(lines, call);
	vec_last(&lines->frames).name = call->callee;
	vec_last(&lines->frames).definition_path = call->definition_path;
	vec_last(&lines->frames).definition_line = call->definition_line;
	vec_push(&lines->frames, { .path = call->path, .line = call->line });
}

static void add_callers(struct source_lines *lines, Dwarf_Die *function, uint64_t address)
{
	uint64_t *known = map_insert(&lines->inlined, (uint64_t)function->addr);

	if (!*known)
		*known = (uint64_t)inlined_calls_read(function);

	const struct inlined_calls *inlined = (const struct inlined_calls *)*known;
	const struct range *innermost = ranges_find(&inlined->innermost, address);

	for (size_t at = innermost ? innermost->value : 0; at;
	     at = inlined->calls.items[at - 1].caller)
		add_caller(lines, &inlined->calls.items[at - 1]);

	struct source_frame *outermost = &vec_last(&lines->frames);

	outermost->definition_path = find_definition(lines, function, &outermost->definition_line);
}

const struct source_frame *source_lines_find_frames(struct source_lines *lines, uint64_t address,
						    size_t *count)
{
	struct source_frame innermost = {};
	Dwarf_Die function;

	innermost.path = find_row(lines, address, &innermost.line);
	lines->frames.count = 0;
	vec_push(&lines->frames, innermost);
	if (lines->info && debug_info_function_around(lines->info, address, &function))
		add_callers(lines, &function, address);
	*count = lines->frames.count;
	return lines->frames.items;
}
