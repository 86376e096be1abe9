#include "patch/planner.h"

#include "arch/arch.h"
#include "binary/elf/linkage.h"
#include "patch/plan_writer.h"
#include "patch/tap_table.h"
#include "utils/log.h"
#include "utils/text.h"

struct choosing {
	struct planner *planner;
	struct module_file *module;
	VEC(struct plan_patch) patches; /* the traced ones come first, by address */
	size_t traced_count;
	struct map untraced; /* places in `patches`, by address */
	struct go_patches of_go;
};

static PRINTF_LIKE(3, 4) void tell_gap(const struct planner *planner, uint64_t count,
				       const char *format, ...)
{
	va_list args;

	va_start(args, format);

	auto_free char *text = xvasprintf(format, args);

	va_end(args);
	planner->callbacks.gap(planner->callbacks.context, count, text);
}

/* Returns what the patch's `programs` should be. */
static uint32_t plan_capture(const struct planner *planner, struct hooked_function *function,
			     struct call_destination destination)
{
	return plan_add_programs(
		function->module,
		planner->callbacks.plan_capture(planner->callbacks.context, function, destination));
}

static void leave_out(const struct planner *planner, const struct hooked_function *function,
		      const char *reason)
{
	function_table_offer(planner->table, function);
	planner->callbacks.leave_out(planner->callbacks.context, function, reason);
}

static uint8_t traced_flags(const struct planner *planner)
{
	return PATCH_TRACED | (planner->estimates_returns ? PATCH_NO_SLOT : 0) |
	       (planner->is_dormant ? PATCH_DORMANT : 0);
}

/* A count needs no exits. */
static void add_go_patches(struct choosing *choosing, const struct survey_function *function,
			   const struct plan_patch *model)
{
	size_t first = choosing->of_go.count;

	*map_insert(&choosing->module->go_ids, function->address) = model->id;
	go_program_patch(choosing->module->go, function->address,
			 choosing->planner->modes.counting != COUNT_ALWAYS, &choosing->of_go);
	for (size_t i = first; i < choosing->of_go.count; i++) {
		choosing->of_go.items[i].id = model->id;
		choosing->of_go.items[i].programs = model->programs;
		choosing->of_go.items[i].flags |= model->flags;
	}
}

static void trace_function(void *context, const struct survey_function *function,
			   const char *symbol)
{
	struct choosing *choosing = context;
	struct module_file *module = choosing->module;
	struct planner *planner = choosing->planner;
	struct hooked_function hooked = { module, symbol, .address = function->address,
					  .size = function->size,
					  .is_of_runtime = function->is_of_runtime };
	struct plan_patch patch = plan_patch_for(module, function);
	bool announces = function->instrumentation == INSTRUMENTED_HOOKS;

	if (function->size && function->size < planner->least_size)
		return;
	planner->selected_count++;
	if (announces)
		patch = (struct plan_patch){ .address = patch.address, .form = FORM_ANNOUNCED };
	else if (!function->form)
		return leave_out(planner, &hooked, obstacle_text(function->obstacle));
	else
		patch.programs = plan_capture(planner, &hooked, (struct call_destination){});

	const uint64_t *earlier = map_find(&module->earlier_ids, function->address);

	patch.id = earlier ? (uint32_t)*earlier : function_table_add(planner->table, &hooked);
	if (!patch.id)
		return leave_out(planner, &hooked, "too many functions are traced");
	if (!planner->estimates_returns && (patch.flags & PATCH_READS_RETURN))
		tap_table_give_true_end(symbol, module, &patch);
	patch.flags |= traced_flags(planner);
	module->traced_count++;
	if (patch.form == FORM_GO)
		return add_go_patches(choosing, function, &patch);
	vec_push(&choosing->patches, patch);
	choosing->traced_count++;
}

/* The patch of a function, which is added if it is not traced. NULL if there can be none. */
static struct plan_patch *patch_at(struct choosing *choosing, uint64_t address)
{
	const struct module_file *module = choosing->module;
	const struct survey_function *function = survey_find(&module->survey, address);
	struct plan_patch *traced =
		plan_find_patch(module, choosing->patches.items, choosing->traced_count, address);

	if (traced || !function || !function->form || function->form == FORM_GO)
		return traced;
	if (!map_find(&choosing->untraced, address)) {
		*map_insert(&choosing->untraced, address) = choosing->patches.count;
		vec_push(&choosing->patches, plan_patch_for(module, function));
	}
	return &choosing->patches.items[*map_insert(&choosing->untraced, address)];
}

/* A traced function may tail-call one that reads its return address. */
static void add_guards(struct choosing *choosing)
{
	vec_for_each(function, &choosing->module->survey.functions)
		if (function->flags & PATCH_READS_RETURN)
			patch_at(choosing, function->address);
}

static bool catches_exceptions(struct module_file *module)
{
	size_t count;
	const struct frame_entry *entries = frames_all(module_file_frames(module), &count);

	while (count && !entries[count - 1].has_landing_pads)
		count--;
	return count;
}

/* No loader tells a static program's unwinder of slots, so taps have to show it the way past. */
static void check_unwinder(struct choosing *choosing)
{
	struct module_file *module = choosing->module;

	if (!elf_file_is_static(module->file))
		return;
	vec_for_each(patch, &choosing->patches)
		if (patch->tap == TAP_FIND_FDE || patch->tap == TAP_BACKTRACE)
			return;
	if (!catches_exceptions(module))
		return;
	module->forbids_slots = true;
	tell_gap(choosing->planner, 1,
		 "the ends of calls are estimated: %s is static, and calltrail does not know its "
		 "unwinder",
		 path_base(module->path));
}

static void add_taps(struct choosing *choosing)
{
	struct module_file *module = choosing->module;
	auto_vec struct tap_sites sites = {};
	auto_vec VEC(uint64_t) addresses = {};

	tap_table_find(module, choosing->planner->taps_exit, choosing->planner->taps_locks, &sites);
	vec_for_each(site, &sites)
		vec_push(&addresses, site->address);
	if (sites.count && !module->has_survey && !module->survey.functions.count)
		survey_some(module->file, module_file_frames(module), addresses.items,
			    addresses.count, &module->survey);

	/* That takes unwind tables, which musl lacks. */
	if (sites.count && module->survey.functions.count <= sites.count / 2)
		module_file_survey(module);
	module->forbids_slots = tap_table_is_sanitizer(module);
	vec_for_each(site, &sites) {
		struct plan_patch *patch = patch_at(choosing, site->address);

		if (!patch && site->tap == TAP_LOADER)
			tell_gap(choosing->planner, 1,
				 "libraries that are loaded later are not traced: %s cannot be "
				 "hooked",
				 path_base(module->path));
		if (!patch && site->tap == TAP_LOCK)
			tell_gap(choosing->planner, 1,
				 "--locks misses some calls: a function of %s cannot be hooked",
				 path_base(module->path));
		if (!patch || patch->form == FORM_ANNOUNCED) {
			log_debug("plan", 1, "no tap %u in %s", site->tap, module->path);
			continue;
		}
		module->forbids_slots &= site->tap != TAP_SANITIZER_WALK;
		if (patch->tap == TAP_LATE_SLOT)
			continue;
		patch->tap = site->tap;
		patch->neighbour = site->neighbour;
		patch->flags |= site->tap ? 0 : PATCH_READS_RETURN | PATCH_NO_SLOT;
		if (site->has_true_end)
			patch->flags &= ~(PATCH_READS_RETURN | PATCH_NO_SLOT);
		if (site->tap == TAP_LOCK) {
			patch->companion = (uint32_t)site->companion;
			map_insert(&module->lock_functions, site->address);
		} else if (site->companion) {
			patch->companion = (uint32_t)(site->companion - module_file_start(module));
		}
	}
	if (module->forbids_slots)
		tell_gap(
			choosing->planner, 1,
			"the ends of calls are estimated: the sanitizer in %s must see true return "
			"addresses, and has no symbols by which to tell it of ours",
			path_base(module->path));
}

/* It also moves the patches of Go's functions to the others. */
static void add_go_taps(struct choosing *choosing)
{
	const struct planner *planner = choosing->planner;

	go_program_tap(choosing->module->go, planner->modes.counting != COUNT_ALWAYS,
		       &choosing->of_go);
	vec_for_each(patch, &choosing->of_go) {
		if (patch->tap == TAP_EXIT_STATUS && planner->taps_exit)
			patch->tap = TAP_EXIT;
		vec_push(&choosing->patches, *patch);
	}
	vec_free(&choosing->of_go);
	if (planner->taps_locks)
		tell_gap(planner, 1,
			 "--locks does not see the locks of Go; a wait for one is shown as "
			 "go:parked beneath the function of the package sync");
}

static int compare_patches(const void *a, const void *b)
{
	return COMPARE(((const struct plan_patch *)a)->address,
		       ((const struct plan_patch *)b)->address);
}

static bool traces_imports(const struct planner *planner, const struct module_file *module)
{
	return planner->traces_library_calls && (!module->is_interpreter || module->traced_count) &&
	       (module->is_executable || planner->nests_library_calls);
}

/* Under an interpreter, -l means its program's libraries and the modules that -P has chosen. */
static bool traces_imports_among(const struct planner *planner, const struct module_file *module,
				 const struct module_list *loaded)
{
	return traces_imports(planner, module) &&
	       (!loaded->count || !loaded->items[0]->is_interpreter || module->traced_count);
}

static void tell_of_plain_functions(const struct planner *planner, struct module_file *module)
{
	auto_free char *name =
		function_label(module, module->first_plain, 0, planner->table->style);

	tell_gap(planner, module->plain_count,
		 "%zu of the functions of %s, such as %s, are not traced, for only the others were "
		 "built for tracing; -P . traces them too",
		 module->plain_count, path_base(module->path), name);
	module->plain_count = 0;
}

void planner_choose(struct planner *planner, struct module_file *module)
{
	struct choosing choosing = { .planner = planner, .module = module };

	if (module->is_chosen)
		return;
	module->is_chosen = true;

	bool is_selected = selection_concerns(planner->selection, module);
	const char *refusal = survey_refusal(module->file);

	if (refusal) {
		if (is_selected || module->is_executable)
			tell_gap(planner, 1, "%s is not traced: %s", module->path, refusal);
		return;
	}
	module->is_selected = is_selected;
	if (is_selected)
		selection_visit(planner->selection, module, trace_function, &choosing);
	if (module->plain_count)
		tell_of_plain_functions(planner, module);
	if (traces_imports(planner, module) || go_has_built(module->file))
		module_file_survey(module);
	if (choosing.patches.count)
		add_guards(&choosing);
	add_taps(&choosing);
	check_unwinder(&choosing);
	if (module->go)
		add_go_taps(&choosing);
	vec_sort(&choosing.patches, compare_patches);
	bytes_add(&module->own_patches, choosing.patches.items,
		  choosing.patches.count * sizeof(struct plan_patch));
	log_debug("plan", 1, "%s: %zu patches", module->path, choosing.patches.count);
	vec_free(&choosing.patches);
	map_free(&choosing.untraced);
}

static const struct plan_patch *own_patch_at(const struct module_file *module, uint64_t address)
{
	return address ? plan_find_patch(module, (void *)module->own_patches.items,
					 module->own_patches.count / sizeof(struct plan_patch),
					 address)
		       : NULL;
}

uint32_t planner_traced_id(const struct module_file *module, uint64_t address)
{
	const struct plan_patch *patch = own_patch_at(module, address);
	const uint64_t *of_go = map_find(&module->go_ids, address);

	return of_go ? (uint32_t)*of_go : patch ? patch->id : 0;
}

static void unchoose(struct module_file *module)
{
	const struct plan_patch *patches = (const void *)module->own_patches.items;

	for (size_t i = 0; i < module->own_patches.count / sizeof(*patches); i++)
		if (patches[i].id)
			*map_insert(&module->earlier_ids,
				    module_file_start(module) + plan_owner(&patches[i])) =
				patches[i].id;
	map_free(&module->go_ids);
	module->is_chosen = false;
	module->own_patches.count = module->plan.count = module->traced_count = 0;
}

void planner_start_over(struct planner *planner, struct module_files *files)
{
	planner->selected_count = 0;
	vec_for_each(module, &files->all)
		unchoose(*module);
}

static struct call_destination find_destination(const struct module_list *loaded, const char *name)
{
	struct export found;

	vec_for_each(module, loaded)
		if (linkage_exports((*module)->file, name, &found, 1))
			return (struct call_destination){ *module,
							  found.is_ifunc ? 0 : found.address };
	return (struct call_destination){};
}

static uint8_t flags_of_call(const char *name, struct call_destination destination)
{
	uint8_t flags = import_flags_by_name(name);

	if (destination.address && !survey_refusal(destination.module->file))
		flags |= survey_call_flags(destination.module->file,
					   module_file_frames(destination.module),
					   destination.address);

	const struct survey_function *surveyed =
		destination.address ? survey_find(&destination.module->survey, destination.address)
				    : NULL;

	return flags | (surveyed ? surveyed->flags : 0);
}

/* A call of a library, through a GOT slot or of one that is linked in. */
struct library_call {
	uint64_t owner; /* of its edits */
	const char *name, *library;
	struct call_destination destination;
};

/* The same slot keeps its id, whichever other modules are loaded. */
static uint32_t number_import(struct planner *planner, struct module_file *module,
			      const struct library_call *call)
{
	uint64_t *id = map_insert(&module->import_ids, call->owner);

	if (!*id) {
		bool is_linked = call->owner >= module_file_end(module);
		struct hooked_function hooked = { module, call->name, call->library,
						  .address = is_linked ? call->destination.address
								       : call->owner };

		*map_insert(&module->import_programs, call->owner) =
			plan_capture(planner, &hooked, call->destination);
		*id = function_table_add(planner->table, &hooked);
	}
	return (uint32_t)*id;
}

/* Whether the code that it resolves to is traced under its name. */
static bool traces_ifunc(const struct planner *planner, const struct module_file *module,
			 const char *name)
{
	for (size_t i = 0; module && i < module->ifunc_links.count; i++) {
		const struct ifunc_link *link = &module->ifunc_links.items[i];
		uint32_t id = strcmp(link->ifunc->name, name)
				      ? 0
				      : planner_traced_id(module, link->address);

		if (id && !strcmp(planner->table->functions.items[id].symbol, name))
			return true;
	}
	return false;
}

static bool wants_import(struct planner *planner, const struct module_file *module,
			 const struct module_list *loaded, const char *name)
{
	return tap_of_import(name) ||
	       (traces_imports_among(planner, module, loaded) && !import_is_plumbing(name) &&
		selection_keeps_import(planner->selection, module, name));
}

static void add_library_call(struct planner *planner, struct module_file *module,
			     const struct library_call *call, struct bytes *patches)
{
	struct call_destination destination = call->destination;
	uint64_t start = module_file_start(module);
	bool is_linked = call->owner >= module_file_end(module);
	struct plan_patch patch = {
		.address = (uint32_t)(call->owner - start),
		.companion = is_linked ? (uint32_t)(destination.address - start) : 0,
		.copy_size = ARCH_HOST.forwarder_size,
		.form = is_linked ? FORM_LINKED_CALL : FORM_IMPORT,
		.tap = tap_of_import(call->name),
	};

	if (patch.tap)
		return bytes_add(patches, &patch, sizeof(patch));
	if (destination.address ? planner_traced_id(destination.module, destination.address)
				: traces_ifunc(planner, destination.module, call->name))
		return;
	patch.id = number_import(planner, module, call);
	patch.programs = (uint32_t)*map_insert(&module->import_programs, call->owner);
	patch.flags = traced_flags(planner) | flags_of_call(call->name, destination);
	if (!planner->estimates_returns)
		tap_table_give_true_end(call->name, destination.module, &patch);
	if (patch.id)
		bytes_add(patches, &patch, sizeof(patch));
}

static void add_import(struct planner *planner, struct module_file *module,
		       const struct module_list *loaded, const struct import *import,
		       struct bytes *patches)
{
	struct library_call call = { import->slot, import->name, "",
				     find_destination(loaded, import->name) };

	if (call.destination.module)
		call.library = path_base(call.destination.module->path);
	add_library_call(planner, module, &call, patches);
}

/* A function whose own patch redirects its callers leaves none to redirect. */
static void add_linked_calls(struct planner *planner, struct module_file *module,
			     const struct module_list *loaded, struct bytes *patches)
{
	vec_for_each(linked, &module->survey.linked_calls) {
		const struct plan_patch *own = own_patch_at(module, linked->address);

		if ((!own || own->form != FORM_CALLERS) &&
		    wants_import(planner, module, loaded, linked->name))
			add_library_call(planner, module,
					 &(struct library_call){ linked->owner,
								 linked->name,
								 linked->library,
								 { module, linked->address } },
					 patches);
	}
}

/* A pointer that reaches a retpoline by way of other registers cannot be followed. */
static void tell_of_thunks(const struct planner *planner, const struct module_file *module,
			   const struct imports *imports, const struct map *called)
{
	bool has_thunk = false;

	vec_for_each(function, &module->survey.functions)
		has_thunk |= function->obstacle == OBSTACLE_THUNK;
	vec_for_each(import, imports)
		if (has_thunk && !map_find(called, import->slot) &&
		    !import_is_plumbing(import->name))
			return tell_gap(planner, 1,
					"some library calls of %s, such as those of %s, are not "
					"seen: they go through a retpoline",
					path_base(module->path), import->name);
}

static void add_imports(struct planner *planner, struct module_file *module,
			const struct module_list *loaded, struct bytes *patches)
{
	auto_vec struct imports imports = {};
	struct map called = {};
	size_t own_size = patches->count;

	vec_for_each(edit, &module->survey.edits)
		map_insert(&called, edit->owner);
	linkage_imports(module->file, &imports);
	vec_for_each(import, &imports) {
		if (map_find(&called, import->slot) && !*map_find(&called, import->slot) &&
		    wants_import(planner, module, loaded, import->name))
			add_import(planner, module, loaded, import, patches);
		if (map_find(&called, import->slot))
			*map_insert(&called, import->slot) = true;
	}
	if (traces_imports_among(planner, module, loaded))
		tell_of_thunks(planner, module, &imports, &called);
	map_free(&called);
	add_linked_calls(planner, module, loaded, patches);

	struct plan_patch *all = (void *)patches->items;
	size_t count = patches->count / sizeof(*all);

	for (size_t i = MAX(own_size / sizeof(*all), 1); i < count; i++)
		if (all[i].address < all[i - 1].address)
			return qsort(all, count, sizeof(*all), compare_patches);
}

const struct bytes *planner_plan(struct planner *planner, struct module_file *module,
				 const struct module_list *loaded)
{
	uint64_t hash =
		module->has_survey ? hash_bytes(loaded->items, loaded->count * sizeof(void *)) : 0;
	auto_vec struct bytes patches = {};

	if (module->plan.count && module->loaded_hash == hash)
		return &module->plan;
	module->loaded_hash = hash;
	bytes_add(&patches, module->own_patches.items, module->own_patches.count);
	if (module->has_survey)
		add_imports(planner, module, loaded, &patches);
	modes_apply(&planner->modes, planner->table, module, (struct plan_patch *)patches.items,
		    patches.count / sizeof(struct plan_patch));
	plan_write(module, &patches, tap_table_walks_own_stack(module), &module->plan);
	return &module->plan;
}
