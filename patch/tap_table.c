#include "patch/tap_table.h"

#include "binary/elf/linkage.h"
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
	{ "syscall", TAP_SYSTEM_CALL },
	{ "setrlimit", TAP_SET_LIMIT },
	{ "prlimit", TAP_SET_LIMIT_OF },
	{ "mlockall", TAP_LOCK_ALL },
	{ "_dl_catch_exception", TAP_INSERT_SLOT },
	{ "_dl_catch_error", TAP_INSERT_SLOT },
	{ "dlopen", TAP_NONE },
	{ "dlmopen", TAP_NONE },
	{ "dlsym", TAP_NONE },
	{ "dlvsym", TAP_NONE },
};

#define STACK_TRACE "_ZN11__sanitizer18BufferedStackTrace"

/* With their names before 2019. */
static const struct tap_row sanitizer_walks[] = {
	{ STACK_TRACE "10UnwindFastEmmmmj", TAP_SANITIZER_WALK },
	{ STACK_TRACE "15FastUnwindStackEmmmmj", TAP_SANITIZER_WALK },
};
static const struct tap_row sanitizer_unwinders[] = {
	{ STACK_TRACE "10UnwindSlowEmj", TAP_SANITIZER_UNWIND },
	{ STACK_TRACE "10UnwindSlowEmPvj", TAP_SANITIZER_UNWIND },
	{ STACK_TRACE "15SlowUnwindStackEmj", TAP_SANITIZER_UNWIND },
	{ STACK_TRACE "26SlowUnwindStackWithContextEmPvj", TAP_SANITIZER_UNWIND },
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
		vec_push(out, { addresses[i], companion, (uint8_t)row.tap, 0 });
	return count;
}

static bool add_rows(struct module_file *module, const struct tap_row *rows, size_t count,
		     struct tap_sites *out)
{
	bool has_any = false;

	for (size_t i = 0; i < count; i++)
		has_any |= add_sites(module, rows[i], 0, out);
	return has_any;
}

static bool add_llvm_step(struct module_file *module, struct tap_sites *out)
{
	uint64_t get[MOST_VERSIONS], set[MOST_VERSIONS];

	if (!find_function(module, "unw_get_reg", get) ||
	    !find_function(module, "unw_set_reg", set) ||
	    (int64_t)(*set - *get) != (int16_t)(*set - *get) ||
	    !add_sites(module, (struct tap_row){ "unw_step", TAP_STEP_LLVM }, *get, out))
		return false;
	vec_last(out).neighbour = (int16_t)(*set - *get);
	return true;
}

static void add_libunwind(struct module_file *module, struct tap_sites *out)
{
	static const struct tap_row steps[] = {
		{ "_UL" CALLTRAIL_CPU "_step", TAP_STEP_GNU },
		{ "_U" CALLTRAIL_CPU "_step", TAP_STEP_GNU },
	};
	static const struct tap_row throws[] = {
		{ "_Unwind_RaiseException", TAP_RAISE },
		{ "_Unwind_ForcedUnwind", TAP_RAISE },
		{ "_Unwind_SetIP", TAP_SET_IP },
	};

	/* Every unwinder asks for the list of modules, and few others do. */
	if (!linkage_needs(module->file, "dl_iterate_phdr"))
		return;
	if (!linkage_exports(module->file, "_Unwind_GetIP", &(struct export){}, 1) &&
	    elf_file_section(module->file, ".symtab"))
		module_file_symbols(module);
	if (add_rows(module, steps, ARRAY_SIZE(steps), out) || add_llvm_step(module, out))
		add_rows(module, throws, ARRAY_SIZE(throws), out);
}

bool tap_table_is_sanitizer(struct module_file *module)
{
	uint64_t found[MOST_VERSIONS];

	return find_function(module, "__sanitizer_print_stack_trace", found) ||
	       find_function(module, "__sanitizer_set_report_path", found);
}

static void add_sanitizer(struct module_file *module, struct tap_sites *out)
{
	if (!tap_table_is_sanitizer(module))
		return;
	module_file_symbols(module);
	add_rows(module, sanitizer_walks, ARRAY_SIZE(sanitizer_walks), out);
	add_rows(module, sanitizer_unwinders, ARRAY_SIZE(sanitizer_unwinders), out);
}

static void add_profiler(struct module_file *module, struct tap_sites *out)
{
	uint64_t mcount[MOST_VERSIONS];
	uint64_t counter = find_function(module, "_mcount", mcount)
				   ? survey_arc_counter(module->file, *mcount)
				   : 0;

	if (counter)
		vec_push(out, { counter, .tap = TAP_PROFILER });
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

	add_libunwind(module, out);
	add_unwinder(module, out);
	add_sanitizer(module, out);
	if (is_part_of_libc(module)) {
		add_rows(module, libc_rows, ARRAY_SIZE(libc_rows), out);
		add_profiler(module, out);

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

void tap_table_give_true_end(const char *name, const struct module_file *definer,
			     struct plan_patch *patch)
{
	static const char *const returning_zero[] = {
		"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", NULL,
	};
	static const char *const of_loader[] = { "dlopen", "dlmopen", "dlsym", "dlvsym", NULL };

	if (!definer || !is_part_of_libc(definer))
		return;
	if (is_among(name, returning_zero)) {
		patch->tap = TAP_RETURNS_ZERO;
	} else if (is_among(name, of_loader)) {
		patch->tap = TAP_LATE_SLOT;
		patch->flags &= ~(PATCH_NO_SLOT | PATCH_CALLS_NOTHING);
	} else if (!strcmp(name, "vfork")) {
		/* It only moves its return address to a register, and both return by it. */
		patch->flags &= ~(PATCH_READS_RETURN | PATCH_NO_SLOT);
	}
}
