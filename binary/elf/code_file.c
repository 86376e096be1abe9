#include "binary/elf/code_file.h"

#include "binary/elf/frames.h"
#include "binary/elf/symbols.h"
#include "binary/elf/unwind_rules.h"
#include "utils/memory.h"

struct code_file {
	struct elf_file *file;
	char *path;
	const char *directory;
	struct symbols symbols;
	struct frames *frames; /* NULL until the symbols are loaded */
	struct source_lines *lines;
	bool has_sought_lines;
	struct unwind_rules *rules;
};

struct code_file *code_file_new(struct elf_file *file, const char *path, const char *directory)
{
	struct code_file *code = xcalloc(1, sizeof(*code));

	*code = (struct code_file){ .file = file, .path = xstrdup(path), .directory = directory };
	return code;
}

void code_file_free(struct code_file *code)
{
	if (!code)
		return;
	unwind_rules_close(code->rules);
	source_lines_close(code->lines);
	if (code->frames)
		frames_close(code->frames);
	symbols_free(&code->symbols);
	elf_file_close(code->file);
	free(code->path);
	free(code);
}

struct elf_file *code_file_elf(const struct code_file *code)
{
	return code->file;
}

const char *code_file_path(const struct code_file *code)
{
	return code->path;
}

struct named_code code_file_find(struct code_file *code, uint64_t address)
{
	struct named_code found = { .module = code->path, .file = code };
	struct frame_entry entry;

	if (!code->frames) {
		symbols_load(code->file, code->directory, &code->symbols);
		code->frames = frames_open(code->file);
	}

	const struct symbol *symbol = symbols_find(&code->symbols, address);

	if (!symbol && frames_find(code->frames, address, &entry)) {
		/* Assembly often has a name without a size. */
		symbol = symbols_find(&code->symbols, entry.start);
		found.symbol = symbol && symbol->address == entry.start ? symbol->name : "";
		found.start = entry.start;
		found.size = entry.end - entry.start;
	} else if (symbol || (symbol = symbols_find_unsized(&code->symbols, code->file, address))) {
		found.symbol = symbol->name;
		found.start = symbol->address;
		found.size = symbol->size;
	}
	return found;
}

struct source_lines *code_file_lines(struct code_file *code)
{
	if (!code->has_sought_lines)
		code->lines = source_lines_open(code->file, code->directory);
	code->has_sought_lines = true;
	return code->lines;
}

struct unwind_rules *code_file_unwind_rules(struct code_file *code)
{
	if (!code->rules)
		code->rules = unwind_rules_open(code->file);
	return code->rules;
}
