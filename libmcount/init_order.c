/*
 * init_order: gets libmcount started before every other library's constructors.
 *
 * It is linked with -z initfirst, but glibc honours that only for the last library that has it,
 * which before 2.34 is libpthread. So while the loader relocates libmcount, the entry of that
 * library's dynamic section that names its first initialiser is pointed at libmcount.
 */
#include "libmcount/imports.h"
#include "libmcount/kernel.h"
#include "libmcount/module.h"
#include "libmcount/start.h"

/* As glibc calls a constructor. */
typedef void initialiser(int count, char **arguments, char **environment);

/* The first library's DT_INIT, or else its DT_INIT_ARRAY and the size of that. */
static struct {
	ElfW(Dyn) * address, *size;
	uint64_t bias, own_address, own_size;
} diverted;

static bool has_started;

static ElfW(Dyn) * find_entry(const struct link_map *map, int64_t tag)
{
	for (ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag; entry++)
		if (entry->d_tag == tag)
			return entry;
	return NULL;
}

/* The module that glibc initialises first, unless that is libmcount. */
static const struct link_map *find_first_library(void)
{
	const struct link_map *last = NULL;

	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		const ElfW(Dyn) *flags = find_entry(map, DT_FLAGS_1);

		if (flags && (flags->d_un.d_val & DF_1_INITFIRST))
			last = map;
	}
	return last && !is_own_address((uint64_t)last->l_ld) ? last : NULL;
}

/* The section may be read-only by now. The kernel shows that by failing to write a signal mask. */
static bool set_entry(ElfW(Dyn) * entry, uint64_t value)
{
	uint64_t page = align_down((uint64_t)&entry->d_un, kernel_page_size());
	bool is_read_only = kernel_call(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &entry->d_un, 8);

	if (is_read_only && kernel_call(SYS_mprotect, page, 1, PROT_READ | PROT_WRITE))
		return false;
	entry->d_un.d_val = value;
	if (is_read_only)
		kernel_call(SYS_mprotect, page, 1, PROT_READ);
	return true;
}

static void start_once(int count, char **arguments, char **environment, bool is_first)
{
	if (has_started)
		return;
	has_started = true;
	start_loaded(environment, arguments + count + 1, is_first);
}

static void run_before_first_library(int count, char **arguments, char **environment)
{
	initialiser *single = (initialiser *)(diverted.bias + diverted.own_address);
	initialiser **functions = diverted.size ? (initialiser **)single : &single;

	set_entry(diverted.address, diverted.own_address);
	if (diverted.size)
		set_entry(diverted.size, diverted.own_size);
	start_once(count, arguments, environment, true);
	for (size_t i = 0; i < diverted.own_size / sizeof(*functions); i++)
		functions[i](count, arguments, environment);
}

static void divert(const struct link_map *library)
{
	static initialiser *const array[] = { run_before_first_library };
	ElfW(Dyn) *single = find_entry(library, DT_INIT);

	diverted.bias = library->l_addr;
	diverted.address = single ?: find_entry(library, DT_INIT_ARRAY);
	diverted.size = single ? NULL : find_entry(library, DT_INIT_ARRAYSZ);
	if (!diverted.address || (!single && !diverted.size))
		return;
	diverted.own_address = diverted.address->d_un.d_ptr;
	diverted.own_size = single ? sizeof(array) : diverted.size->d_un.d_val;
	if (single)
		set_entry(single, (uint64_t)run_before_first_library - diverted.bias);
	else if (set_entry(diverted.size, sizeof(array)) &&
		 !set_entry(diverted.address, (uint64_t)array - diverted.bias))
		set_entry(diverted.size, diverted.own_size);
}

static void do_nothing(void)
{
}

/* No constructor has run yet, and thread-local storage is not ready. */
static __attribute__((used)) void (*on_relocation(void))(void)
{
	const struct link_map *library = loader_is_glibc() ? find_first_library() : NULL;

	if (library)
		divert(library);
	return do_nothing;
}

/*
 * An ifunc's resolver is the only code that a loader runs while it relocates. But musl ends the
 * program if it meets one. So this one is exported under a hidden version alone, and is imported
 * as a weak symbol with no version: glibc binds the two, and musl leaves the import null.
 */
__attribute__((visibility("default"), ifunc("on_relocation"))) void versioned_ifunc(void);
__asm__(".symver versioned_ifunc, calltrail_relocated@CALLTRAIL");

/* musl passes no arguments, and initialises preloaded libraries first. */
__attribute__((constructor)) static void construct(int count, char **arguments, char **environment)
{
	if (loader_is_glibc() && !has_started)
		start_once(count, arguments, environment, !find_first_library());
	else if (!&_dl_debug_addr) /* glibc's loader, for a program that needs no library */
		start_once(count, arguments, environment, true);
	else if (&__environ)
		start_loaded(__environ, __environ, true);
}
