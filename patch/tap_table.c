#include "patch/tap_table.h"

#include "patch/runtimes/runtimes.h"
#include "utils/sort.h"

static const struct symbols *loaded_symbols(const struct module_file *module)
{
	return module->has_symbols ? &module->symbols : NULL;
}

static bool contains(const struct module_file *module, const struct runtime *runtime)
{
	return runtime_is_in(runtime, module->file, loaded_symbols(module));
}

void tap_table_find(struct module_file *module, bool taps_exit, bool taps_locks,
		    struct tap_sites *out)
{
	size_t kept = 0;

	runtimes_for_each(runtime) {
		if ((!runtime->taps && !runtime->find_other_taps) || !contains(module, runtime))
			continue;
		if (runtime->needs_symbols && runtime->needs_symbols(module->file))
			module_file_symbols(module);

		struct tap_search search = { module->file, loaded_symbols(module), taps_exit, out,
					     taps_locks };

		tap_search_add_all(&search, runtime->taps);
		if (runtime->find_other_taps)
			runtime->find_other_taps(&search);
	}
	sort_by_leading_key(out->items, out->count, sizeof(*out->items));
	vec_for_each(site, out)
		if (!kept || site->address != out->items[kept - 1].address)
			out->items[kept++] = *site;
	out->count = kept;
}

bool tap_table_is_sanitizer(const struct module_file *module)
{
	runtimes_for_each(runtime)
		if (runtime->is_sanitizer && contains(module, runtime))
			return true;
	return false;
}

/* The first symbol shows that libc's have not been stripped. */
bool tap_table_lacks_sigaction(const struct module_file *module)
{
	return elf_file_is_static(module->file) && module->has_symbols &&
	       symbols_find_function(&module->symbols, "__libc_start_main") &&
	       !symbols_find_function(&module->symbols, "sigaction") &&
	       !symbols_find_function(&module->symbols, "__libc_sigaction");
}

bool tap_table_owns_signals(const struct module_file *module)
{
	runtimes_for_each(runtime)
		if (runtime->owns_signals && contains(module, runtime))
			return true;
	return false;
}

bool tap_table_walks_own_stack(const struct module_file *module)
{
	runtimes_for_each(runtime)
		if (runtime->walks_own_stack && contains(module, runtime))
			return true;
	return runtimes_refusal(module->file);
}

struct plan_jump_buffer tap_table_jump_buffer(const struct module_file *module)
{
	const struct arch_cpu *cpu = elf_file_facts(module->file)->cpu;

	runtimes_for_each(runtime)
		if (cpu && runtime->jump_buffer && contains(module, runtime))
			return runtime->jump_buffer(cpu);
	return (struct plan_jump_buffer){};
}

enum tap tap_of_import(const char *name)
{
	return runtimes_find_call(name, NULL).tap;
}

bool import_is_plumbing(const char *name)
{
	return runtimes_find_call(name, NULL).is_plumbing;
}

uint8_t import_flags_by_name(const char *name)
{
	return runtimes_find_call(name, NULL).flags;
}

void tap_table_give_true_end(const char *name, const struct module_file *definer,
			     struct plan_patch *patch)
{
	const struct runtime *owner = NULL;
	enum call_end end = name && definer ? runtimes_find_call(name, &owner).end : END_AS_FLAGGED;

	if (end == END_AS_FLAGGED || !contains(definer, owner))
		return;
	if (end == END_AT_ONCE) {
		patch->tap = TAP_RETURNS_ZERO;
	} else if (end == END_BY_LATE_SLOT) {
		patch->tap = TAP_LATE_SLOT;
		patch->flags &= ~(PATCH_NO_SLOT | PATCH_CALLS_NOTHING);
	} else {
		patch->flags &= ~(PATCH_READS_RETURN | PATCH_NO_SLOT);
	}
}
