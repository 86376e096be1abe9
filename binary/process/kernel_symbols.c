#include "binary/process/kernel_symbols.h"

#include <fcntl.h>
#include <inttypes.h>

#include "binary/elf/ranges.h"
#include "utils/file.h"
#include "utils/sort.h"
#include "utils/text.h"

enum {
	PAGE = 4096,
	LONGEST_FUNCTION = 128 << 10,
};

struct listed_symbol {
	uint64_t address;
	const char *name, *owner; /* the owner is "" for the kernel itself */
	char type;
};

struct kernel_symbols {
	/* A range's value is an offset in `names`: of its name, which its module's follows. */
	struct ranges listed, added;
	struct bytes names;
};

static uint64_t keep_names(struct kernel_symbols *symbols, const char *name, const char *owner)
{
	uint64_t offset = symbols->names.count;

	bytes_add_string(&symbols->names, name);
	if (*owner)
		text_printf(&symbols->names, "[kernel:%s]", owner);
	bytes_add_string(&symbols->names, *owner ? "" : MODULE_KERNEL);
	return offset;
}

static const char *name_of(const struct kernel_symbols *symbols, const struct range *range)
{
	return (const char *)symbols->names.items + range->value;
}

/* "ffffffffc0a01000 t name\t[owner]" */
static bool parse_line(char *line, struct listed_symbol *out)
{
	char *rest;

	out->address = strtoull(line, &rest, 16);
	if (!out->address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	out->type = rest[1];
	rest += 3;
	out->name = strsep(&rest, "\t");
	out->owner = rest && *rest++ == '[' ? strsep(&rest, "]") : "";
	return *out->name;
}

/* "name size users dependants state address" */
static void parse_modules(const char *modules, struct ranges *out)
{
	auto_free char *copy = xstrdup(modules);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		uint64_t size, start;

		if (sscanf(line, "%*s %" SCNu64 " %*s %*s %*s %" SCNx64, &size, &start) == 2)
			ranges_put(out, (struct range){ .start = start, .end = start + size });
	}
}

static bool is_section_mark(const char *name)
{
	return !strcmp(name, "_text") || !strcmp(name, "_stext") || !strcmp(name, "_sinittext") ||
	       strstr(name, "_text_start") || strstr(name, "_text_end");
}

/* Lower is better among the names of one address; negative for what names no code. */
static int rank_of(const struct listed_symbol *symbol)
{
	if (!strchr("tTwW", symbol->type) || !strcmp(symbol->name, "_etext") ||
	    !strcmp(symbol->name, "_einittext"))
		return -1;
	/* Of a system call's names, the one for 64-bit programs is the one in use. */
	return 64 * is_section_mark(symbol->name) + 32 * text_starts_with(symbol->name, "__ia32_") +
	       16 * (symbol->type != 'T') + (int)MIN(strspn(symbol->name, "_"), 15);
}

static uint64_t end_of(const struct listed_symbol *symbol, const struct listed_symbol *next,
		       const struct ranges *modules)
{
	const struct range *module = ranges_find(modules, symbol->address);
	uint64_t end = module ? module->end : (symbol->address | (PAGE - 1)) + 1;

	if (!next)
		return end;
	if (!strcmp(symbol->owner, next->owner) &&
	    next->address - symbol->address <= LONGEST_FUNCTION)
		return next->address;
	return MIN(end, next->address);
}

static void add_listed(struct kernel_symbols *symbols, const struct listed_symbol *first,
		       const struct listed_symbol *end, const struct ranges *modules)
{
	for (const struct listed_symbol *next = first; first < end; first = next) {
		const struct listed_symbol *best = NULL;

		for (; next < end && next->address == first->address; next++)
			if (rank_of(next) >= 0 && (!best || rank_of(next) < rank_of(best)))
				best = next;
		if (best)
			vec_push(&symbols->listed,
				 { best->address, end_of(best, next < end ? next : NULL, modules),
				   best->address, keep_names(symbols, best->name, best->owner) });
	}
}

struct kernel_symbols *kernel_symbols_parse(const char *kallsyms, const char *modules)
{
	auto_free char *copy = xstrdup(kallsyms);
	auto_vec VEC(struct listed_symbol) listed = {};
	auto_vec struct ranges extents = {};
	struct listed_symbol symbol;

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
		if (parse_line(line, &symbol))
			vec_push(&listed, symbol);
	if (!listed.count)
		return NULL;

	struct kernel_symbols *symbols = xcalloc(1, sizeof(*symbols));

	sort_by_leading_key(listed.items, listed.count, sizeof(symbol));
	parse_modules(modules, &extents);
	add_listed(symbols, listed.items, listed.items + listed.count, &extents);
	return symbols;
}

struct error *kernel_symbols_load(struct kernel_symbols **out)
{
	auto_free char *kallsyms = file_read_text(AT_FDCWD, "/proc/kallsyms");

	if (!kallsyms)
		return error_errno("cannot read /proc/kallsyms");

	auto_free char *modules = file_read_text(AT_FDCWD, "/proc/modules");

	*out = kernel_symbols_parse(kallsyms, modules ?: "");
	if (*out)
		return NULL;
	return error_new(
		"/proc/kallsyms hides its addresses: it takes root, or kernel.kptr_restrict "
		"at 0 and kernel.perf_event_paranoid at 1 or less");
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	vec_free(&symbols->listed);
	vec_free(&symbols->added);
	vec_free(&symbols->names);
	free(symbols);
}

void kernel_symbols_add(struct kernel_symbols *symbols, uint64_t start, uint64_t size,
			const char *name, const char *owner)
{
	if (size)
		ranges_put(&symbols->added, (struct range){ start, start + size, start,
							    keep_names(symbols, name, owner) });
}

/* An interpreted BPF program gives the address of the interpreter, so the name must match too. */
void kernel_symbols_remove(struct kernel_symbols *symbols, uint64_t start, const char *name)
{
	struct ranges *const tables[] = { &symbols->added, &symbols->listed };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const struct range *range = ranges_find(tables[i], start);

		if (range && range->origin == start && !strcmp(name_of(symbols, range), name))
			ranges_remove(tables[i], range->start, range->end);
	}
}

struct named_code kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address)
{
	const struct range *range =
		ranges_find(&symbols->added, address) ?: ranges_find(&symbols->listed, address);

	if (!range)
		return (struct named_code){};

	const char *name = name_of(symbols, range);

	return (struct named_code){ name + strlen(name) + 1, name, range->origin,
				    .size = range->end - range->origin };
}
