#include "binary/source_lines.h"

#include "binary/debug_info.h"
#include "utils/memory.h"

struct source_lines {
	struct debug_info *info;
	char *path; /* the latest answer */
};

struct source_lines *source_lines_open(struct elf_file *file, const char *directory)
{
	struct debug_info *info = debug_info_open(file, directory);

	if (!info)
		return NULL;

	struct source_lines *lines = xcalloc(1, sizeof(*lines));

	lines->info = info;
	return lines;
}

void source_lines_close(struct source_lines *lines)
{
	if (!lines)
		return;
	debug_info_close(lines->info);
	free(lines->path);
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
	const char *home = die_text(unit, DW_AT_comp_dir);

	/* Where the compiler's directory is itself relative, libdw has put it in front already. */
	if (name[0] == '/' || !home || home[0] != '/')
		return without_leading_dots(name);
	free(lines->path);
	lines->path = xasprintf("%s/%s", home, without_leading_dots(name));
	return lines->path;
}

/* dwarf_decl_file() takes file 0 for none, but in DWARF 5 that is the unit's own source. */
static const char *declared_file(Dwarf_Die *function, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Half version;
	Dwarf_Files *files;
	Dwarf_Word index;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) ||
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

	if (debug_info_function(lines->info, function_address, &function) &&
	    die_number(&function, DW_AT_decl_line, &number) && number)
		name = declared_file(&function, &unit);
	if (!name) /* assembly, and functions that the compiler made */
		return source_lines_find_statement(lines, function_address, path, line);
	*path = full_path(lines, &unit, name);
	*line = (unsigned)number;
	return true;
}

bool source_lines_find_statement(struct source_lines *lines, uint64_t address, const char **path,
				 unsigned *line)
{
	Dwarf_Die unit;
	int number;

	if (!debug_info_unit(lines->info, address, &unit))
		return false;

	Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
	const char *name = row ? dwarf_linesrc(row, NULL, NULL) : NULL;

	if (!name || dwarf_lineno(row, &number) || number <= 0)
		return false;
	*path = full_path(lines, &unit, name);
	*line = (unsigned)number;
	return true;
}
