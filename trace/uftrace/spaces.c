#include "trace/uftrace/spaces.h"

#include <inttypes.h>

#include "trace/uftrace/files.h"
#include "utils/text.h"

/* Python's functions have the addresses 1, 2, 3 and so on, in a module that no map mentions. */
#define PYTHON_MODULE "python.fake"
#define PYTHON_END 0x10000

/* uftrace stores the lines of these, and never shows them. */
#define HIDDEN_SOURCES "/usr/include/"

static uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}

static uint32_t module_of(struct spaces *spaces, const char *path, const char *build_id)
{
	struct catalog *catalog = &spaces->recording->catalog;
	uint64_t *known = map_insert(&spaces->modules, hash_text(path) * 31 + hash_text(build_id));

	if (*known)
		return (uint32_t)*known;
	*known = catalog_add_module(catalog, path, build_id);
	vec_resize(&spaces->by_module, *known);
	vec_push(&spaces->by_module, xmalloc(sizeof(struct tables)));
	tables_load(vec_last(&spaces->by_module), spaces->folder, spaces->options->symbol_directory,
		    vec_last(&catalog->modules).path, vec_last(&catalog->modules).build_id);
	return (uint32_t)*known;
}

static void add_range(struct spaces *spaces, uint32_t session, struct space_range range)
{
	struct catalog *catalog = &spaces->recording->catalog;

	vec_push(&spaces->by_session.items[session].ranges, range);
	vec_push(&catalog->modules.items[range.module].mappings,
		 { session, range.time, range.start, range.start, range.end,
		   catalog->sessions.items[session].pid });
}

static void read_map_line(struct spaces *spaces, uint32_t session, char *line)
{
	static const char mark[] = " build-id:";
	char *at;
	struct space_range range = { .start = strtoull(line, &at, 16) };

	if (*at != '-')
		return;
	range.end = strtoull(at + 1, &at, 16);
	for (int field = 0; field < 4; field++) {
		at += strspn(at, " ");
		at += strcspn(at, " ");
	}
	at += strspn(at, " ");

	char *build_id = strstr(at, mark);

	if (build_id)
		*build_id = '\0';
	if (!*at || *at == '[')
		return;
	range.module = module_of(spaces, at, build_id ? build_id + strlen(mark) : "");
	add_range(spaces, session, range);
}

struct error *spaces_add_session(struct spaces *spaces)
{
	const char *directory = spaces->recording->directory;
	const char *id = vec_last(&spaces->recording->catalog.sessions).id;
	auto_free char *name = xasprintf("sid-%s.map", path_base(id));
	auto_free char *text = file_lines(spaces->folder, name, 0);
	auto_free char *python = xasprintf("%s/%s.sym", directory, PYTHON_MODULE);
	uint32_t session = (uint32_t)spaces->by_session.count;

	if (!text)
		return error_new("%s lacks %s, which says where its functions lay", directory,
				 name);
	vec_push(&spaces->by_session, {});
	for (char *rest = text, *line; (line = next_line(&rest));)
		read_map_line(spaces, session, line);
	if (access(python, F_OK) == 0)
		add_range(spaces, session,
			  (struct space_range){ .end = PYTHON_END,
						.module = module_of(spaces, PYTHON_MODULE, "") });
	vec_last(&spaces->by_session).first_late = vec_last(&spaces->by_session).ranges.count;
	return NULL;
}

/* Its line says neither where it ends nor which build it was, but its symbols tell the first. */
void spaces_add_library(struct spaces *spaces, uint32_t session, uint64_t time, uint64_t base,
			const char *path)
{
	uint32_t module = module_of(spaces, path, "");
	const struct tables *tables = spaces->by_module.items[module];
	const struct table_symbol *last =
		tables->symbols.count ? &vec_last(&tables->symbols) : NULL;

	add_range(spaces, session,
		  (struct space_range){ base, base + (last ? last->offset + MAX(last->size, 1) : 0),
					MAX(time, 1), module });
}

void spaces_free(struct spaces *spaces)
{
	vec_for_each(space, &spaces->by_session)
		vec_free(&space->ranges);
	vec_for_each(tables, &spaces->by_module) {
		if (*tables)
			tables_free(*tables);
		free(*tables);
	}
	vec_free(&spaces->by_session);
	vec_free(&spaces->by_module);
	vec_free(&spaces->by_function);
	map_free(&spaces->modules);
	map_free(&spaces->functions);
	map_free(&spaces->definers);
}

struct address_place spaces_locate(const struct spaces *spaces, uint32_t session, uint64_t time,
				   uint64_t address)
{
	const struct space *space = &spaces->by_session.items[session];

	for (size_t i = space->ranges.count; i-- > 0;) {
		const struct space_range *range = &space->ranges.items[i];
		struct tables *tables = spaces->by_module.items[range->module];

		if (range->time <= time && address >= range->start && address < range->end)
			return (struct address_place){ tables,
						       tables_find(tables, address - range->start),
						       range, address - range->start };
	}
	return (struct address_place){ .offset = address };
}

uint64_t spaces_next_change(const struct spaces *spaces, uint32_t session, uint64_t time)
{
	const struct space *space = &spaces->by_session.items[session];
	uint64_t next = UINT64_MAX;

	for (size_t i = space->first_late; i < space->ranges.count; i++) {
		if (space->ranges.items[i].time > time)
			next = MIN(next, space->ranges.items[i].time);
	}
	return next;
}

/* The runtime wraps some of libc's functions, but the calls are meant for libc. */
static void index_definers(struct spaces *spaces)
{
	*map_insert(&spaces->definers, 0) = 0;
	for (size_t module = spaces->by_module.count; module-- > 0;) {
		const struct tables *tables = spaces->by_module.items[module];

		if (!tables || text_starts_with(path_base(tables->path), "libmcount"))
			continue;
		vec_for_each(symbol, &tables->symbols) {
			if (symbol->type == 'T' || symbol->type == 'w')
				*map_insert(&spaces->definers, hash_text(symbol->name)) = module;
		}
	}
}

static char *library_of(struct spaces *spaces, const char *symbol)
{
	if (!spaces->definers.count)
		index_definers(spaces);

	const uint64_t *module = map_find(&spaces->definers, hash_text(symbol));

	return module && *module ? xstrdup(path_base(spaces->by_module.items[*module]->path))
				 : NULL;
}

static void describe(struct spaces *spaces, struct function *function,
		     const struct address_place *place)
{
	const struct table_details *details = tables_details(place->tables, place->symbol);
	const char *file;
	unsigned line;

	function->size = place->symbol->size;
	function->is_loaded_late = place->range->time;
	function->is_library_call = place->symbol->type == 'P';
	if (function->is_library_call)
		function_make_extras(function)->library = library_of(spaces, place->symbol->name);
	else if (details && details->file && !text_starts_with(details->file, HIDDEN_SOURCES))
		function_set_source(function, details->file, details->line);
	else if (spaces->options->wants_source && !place->tables->debug_text &&
		 tables_find_line(place->tables, place->symbol->offset, false, &file, &line))
		function_set_source(function, file, line);
}

uint32_t spaces_function(struct spaces *spaces, uint32_t session, uint64_t time, uint64_t address)
{
	struct recording *recording = spaces->recording;
	struct address_place place = spaces_locate(spaces, session, time, address);
	uint32_t module =
		place.range ? place.range->module
			    : recording_function(recording, recording->unknown_function)->module;
	uint64_t key[] = { module, place.offset };
	uint64_t *known = map_insert(&spaces->functions, hash_bytes(key, sizeof(key)));

	if (*known)
		return (uint32_t)*known;

	auto_free char *bare_address = place.symbol ? NULL : xasprintf("<%" PRIx64 ">", address);

	*known = catalog_add_function(&recording->catalog, module, place.offset,
				      place.symbol ? place.symbol->name : bare_address);
	if (place.symbol)
		describe(spaces, &vec_last(&recording->catalog.functions), &place);
	vec_resize(&spaces->by_function, *known);
	vec_push(&spaces->by_function, place);
	return (uint32_t)*known;
}

void spaces_list_symbols(const struct spaces *spaces)
{
	for (uint32_t module = 0; module < spaces->by_module.count; module++) {
		const struct tables *tables = spaces->by_module.items[module];

		for (size_t i = 0; tables && i < tables->symbols.count; i++) {
			const struct table_symbol *symbol = &tables->symbols.items[i];

			if (table_symbol_is_function(symbol))
				vec_push(&spaces->recording->idle_symbols,
					 { xstrdup(symbol->name), module, symbol->type == 'P' });
		}
	}
}
