#include "cmds/record/tap_table.h"

#include "binary/linkage.h"
#include "utils/sort.h"
#include "utils/text.h"

#define MOST_VERSIONS 4

struct tap_row {
	const char *name;
	enum tap tap;
};

static const struct tap_row libc_rows[] = {
	{ "_dl_debug_state", TAP_LOADER },
	{ "_dl_find_object", TAP_FIND_OBJECT },
	{ "execve", TAP_EXEC },
	{ "execveat", TAP_EXEC_AT },
	{ "fexecve", TAP_EXEC_OPEN_FILE },
	{ "vfork", TAP_VFORK },
	{ "posix_spawn", TAP_VFORK },
	{ "posix_spawnp", TAP_VFORK },
	{ "pidfd_spawn", TAP_VFORK },
	{ "pidfd_spawnp", TAP_VFORK },
	{ "clone", TAP_CLONE },
	{ "longjmp", TAP_LONGJMP },
	{ "_longjmp", TAP_LONGJMP },
	{ "siglongjmp", TAP_LONGJMP },
	{ "__longjmp_chk", TAP_LONGJMP },
	{ "setcontext", TAP_SET_CONTEXT },
	{ "swapcontext", TAP_SWAP_CONTEXT },
	{ "pthread_setname_np", TAP_NAME_THREAD },
	{ "prctl", TAP_PRCTL },
	{ "dlopen", TAP_NONE },
	{ "dlmopen", TAP_NONE },
	{ "dlsym", TAP_NONE },
	{ "dlvsym", TAP_NONE },
};

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

static bool is_part_of_libc(const struct module_file *module)
{
	const char *soname = elf_file_facts(module->file)->soname ?: "";

	return text_starts_with(soname, "libc.so.") || text_starts_with(soname, "ld-linux") ||
	       text_starts_with(soname, "libpthread.so.") || text_starts_with(soname, "libdl.so.");
}

/* Returns how many addresses it stored. */
static size_t find_function(struct module_file *module, const char *name, uint64_t *addresses)
{
	struct export exports[MOST_VERSIONS];
	size_t versions = linkage_exports(module->file, name, exports, MOST_VERSIONS), count = 0;

	for (size_t i = 0; i < versions; i++)
		if (!exports[i].is_ifunc)
			addresses[count++] = exports[i].address;
	for (size_t i = 0; !count && module->has_symbols && i < module->symbols.count; i++) {
		const struct symbol *symbol = &module->symbols.items[i];

		if (symbol->is_function && !strcmp(symbol->name, name))
			addresses[count++] = symbol->address;
	}
	return count;
}

static bool add_sites(struct module_file *module, struct tap_row row, uint64_t companion,
		      struct tap_sites *out)
{
	uint64_t addresses[MOST_VERSIONS];
	size_t count = find_function(module, row.name, addresses);

	for (size_t i = 0; i < count; i++)
		vec_push(out, { addresses[i], companion, (uint8_t)row.tap });
	return count;
}

static void add_unwinder(struct module_file *module, struct tap_sites *out)
{
	uint64_t get_ip[MOST_VERSIONS];

	add_sites(module, (struct tap_row){ "__cxa_begin_catch", TAP_CATCH }, 0, out);
	if (!find_function(module, "_Unwind_GetIP", get_ip))
		return;
	add_sites(module, (struct tap_row){ "_Unwind_Backtrace", TAP_BACKTRACE }, get_ip[0], out);
	add_sites(module, (struct tap_row){ "_Unwind_GetCFA", TAP_GET_CFA }, 0, out);
	if (!linkage_needs(module->file, "_dl_find_object"))
		add_sites(module, (struct tap_row){ "_Unwind_Find_FDE", TAP_FIND_FDE }, 0, out);
}

void tap_table_find(struct module_file *module, bool taps_exit, struct tap_sites *out)
{
	size_t kept = 0;

	add_unwinder(module, out);
	if (is_part_of_libc(module)) {
		for (size_t i = 0; i < ARRAY_SIZE(libc_rows); i++)
			add_sites(module, libc_rows[i], 0, out);

		/* _Fork runs after the handlers of pthread_atfork, which may be traced. */
		if (!add_sites(module, (struct tap_row){ "_Fork", TAP_FORK }, 0, out))
			add_sites(module, (struct tap_row){ "fork", TAP_FORK }, 0, out);
		if (taps_exit)
			add_sites(module, (struct tap_row){ "_exit", TAP_EXIT }, 0, out);
	}
	sort_by_leading_key(out->items, out->count, sizeof(*out->items));
	vec_for_each(site, out)
		if (!kept || site->address != out->items[kept - 1].address)
			out->items[kept++] = *site;
	out->count = kept;
}

enum tap tap_of_import(const char *name)
{
	if (!strcmp(name, "__cyg_profile_func_enter"))
		return TAP_ANNOUNCE_CALL;
	return strcmp(name, "__cyg_profile_func_exit") ? TAP_NONE : TAP_ANNOUNCE_RETURN;
}

bool import_is_plumbing(const char *name)
{
	static const char *const names[] = {
		"__libc_start_main", "__cxa_finalize", "__gmon_start__", "__tls_get_addr", "mcount",
		"_mcount",           "__fentry__",     "__monstartup",   "_mcleanup",      NULL,
	};

	return is_among(name, names) || text_starts_with(name, "_ITM_");
}

uint8_t import_flags_by_name(const char *name)
{
	static const char *const returning_twice[] = {
		"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork", NULL,
	};
	static const char *const reading_return[] = {
		"dlopen", "dlmopen", "dlsym", "dlvsym", "swapcontext", NULL,
	};

	if (is_among(name, returning_twice))
		return PATCH_READS_RETURN | PATCH_NO_SLOT | PATCH_CALLS_NOTHING;
	return is_among(name, reading_return) ? PATCH_READS_RETURN | PATCH_NO_SLOT : 0;
}
