#include "libmcount/loader.h"

#include "libmcount/blocks.h"
#include "libmcount/freestanding.h"
#include "libmcount/go/goroutines.h"
#include "libmcount/imports.h"
#include "libmcount/kernel.h"
#include "libmcount/own_frames.h"
#include "libmcount/patch/patch.h"
#include "libmcount/request.h"
#include "libmcount/sites.h"

#define MAX_NAME 4096

/* From version 2 on, there is one list for each namespace of dlmopen(). */
struct module_list {
	struct r_debug debug;
	const struct module_list *next;
};

static const struct module_list *first_list;
static const char *executable_path = "";

/* A static program has no lists, so it gets one. */
static struct link_map only_module;
static const struct module_list own_list = { .debug.r_map = &only_module };

/* Its release store after an update pairs with the acquire load in loader_is_idle(). */
static bool is_updating;
static bool is_running; /* the new modules may be running, so the recorder patches them */

static const struct module_list *next_list(const struct module_list *list)
{
	return list->debug.r_version >= 2 ? list->next : NULL;
}

static void list_module(struct buffer *request, struct listed_module listed, const char *name)
{
	static const uint8_t zeros[8];
	size_t length = text_length(name, MAX_NAME);

	listed.name_size = (uint16_t)align_up(length + 1, sizeof(zeros));
	buffer_add(request, &listed, sizeof(listed));
	buffer_add(request, name, length);
	buffer_add(request, zeros, listed.name_size - length);
}

static struct process_module *find_loaded(const struct link_map *map)
{
	struct process_module *module = modules_first();

	while (module && !(module->is_loaded && module->dynamic == (uint64_t)map->l_ld))
		module = module->next;
	return module;
}

static bool is_listed_as_new(const struct buffer *fresh, const struct link_map *map)
{
	const struct listed_module *listed = (const void *)fresh->bytes;

	for (size_t i = 0; i < fresh->size / sizeof(*listed); i++)
		if (listed[i].dynamic == (uint64_t)map->l_ld)
			return true;
	return false;
}

/* Lists the modules in the order in which symbols are looked up; the new ones in `fresh` too. */
static void list_namespace(const struct module_list *list, struct buffer *request,
			   struct buffer *fresh)
{
	for (const struct link_map *map = list->debug.r_map; map; map = map->l_next) {
		struct process_module *module = find_loaded(map);
		struct listed_module listed = {
			.bias = map->l_addr,
			.dynamic = (uint64_t)map->l_ld,
			.module = module ? module->plan->module : NO_MODULE,
			.state = module ? LISTED_KEPT : LISTED_NEW,
			.is_executable = map == first_list->debug.r_map,
		};

		/* The linker itself is in every namespace. */
		if (!map->l_ld || is_own_address(listed.dynamic) || is_listed_as_new(fresh, map))
			continue;
		if (module)
			module->is_listed = true;
		else
			buffer_add(fresh, &listed, sizeof(listed));
		list_module(request, listed,
			    module                 ? ""
			    : listed.is_executable ? executable_path
						   : map->l_name);
	}
}

static bool list_gone(struct buffer *request)
{
	bool any = false;

	for (struct process_module *module = modules_first(); module; module = module->next) {
		if (module->is_loaded && !module->is_listed) {
			struct listed_module listed = { module->bias, module->dynamic,
							module->plan->module,
							.state = LISTED_GONE };

			list_module(request, listed, "");
			module->is_loaded = module->is_changed = false;
			any = true;
		}
		module->is_listed = false;
	}
	return any;
}

/* Prefers the one whose stubs were made for this address. */
static struct process_module *find_unloaded(const struct plan *plan,
					    const struct listed_module *listed)
{
	struct process_module *without_stubs = NULL;

	for (struct process_module *module = modules_first(); module; module = module->next) {
		if (module->is_loaded || module->plan->identity != plan->identity)
			continue;
		if (module->dynamic == listed->dynamic)
			return module;
		if (!module->hooks)
			without_stubs = module;
	}
	return without_stubs;
}

static struct process_module *module_for(const struct plan *plan,
					 const struct listed_module *listed)
{
	struct process_module *module = find_unloaded(plan, listed);

	if (!module) {
		module = malloc(sizeof(*module) + plan->size);
		if (!module)
			return NULL;
		*module = (struct process_module){ .plan = memcpy(module + 1, plan, plan->size) };
		modules_add(module);
	}
	module->is_deferred = false;
	module->bias = listed->bias;
	module->base = listed->bias + plan->base;
	module->dynamic = listed->dynamic;
	return module;
}

static void begin_request(struct buffer *request, uint64_t type)
{
	buffer_add(request, &type, sizeof(type));
}

static void carry_out(const struct buffer *plans, const struct buffer *fresh)
{
	const struct listed_module *listed = (const void *)fresh->bytes;
	struct buffer failures = {};

	begin_request(&failures, REQUEST_FAILURES);
	for (size_t at = 0; listed && at < plans->size; listed++) {
		const struct plan *plan = (const void *)(plans->bytes + at);
		struct process_module *module = module_for(plan, listed);

		at += plan->size;
		if (module) {
			if (plan->flags & PLAN_FORBIDS_SLOTS)
				sites_forbid_slots();
			if (plan->go.id_at)
				goroutines_start(&plan->go);
			shared_store(&module->is_loaded, true);
			if (patch_prepare(module, is_running, &failures) && !is_running)
				patch_apply(module, &failures);
		}
	}
	if (failures.size > sizeof(uint64_t))
		request_send(&failures, is_running);
	buffer_free(&failures);
}

/* The recorder has not answered. These modules will run, so it must patch them from outside. */
static void defer(const struct buffer *fresh)
{
	static const struct plan none = { .size = sizeof(none), .module = NO_MODULE };
	const struct listed_module *listed = (const void *)fresh->bytes;

	for (size_t i = 0; i < fresh->size / sizeof(*listed); i++) {
		struct process_module *module = module_for(&none, &listed[i]);

		if (module)
			module->is_deferred = module->is_loaded = true;
	}
	if (fresh->size && blocks_have_reader())
		shared_store(&blocks_pool()->has_deferred_modules, 1);
}

static void update(void)
{
	struct buffer request = {}, fresh = {};

	shared_store(&is_updating, true);
	begin_request(&request, REQUEST_PLANS);
	for (const struct module_list *each = first_list; each; each = next_list(each))
		list_namespace(each, &request, &fresh);

	bool has_news = (list_gone(&request) || fresh.size) && !fresh.failed;

	if (has_news && !request_send(&request, is_running)) {
		defer(&fresh);
	} else if (has_news) {
		/* A handler might run code that is not executable just now. */
		uint64_t mask = signals_hold();

		carry_out(&request, &fresh);
		signals_restore(mask);
	}
	buffer_free(&request);
	buffer_free(&fresh);
	shared_store(&is_updating, false);
}

/* NULL if there is no such entry. */
static const ElfW(Dyn) * find_debug_entry(const ElfW(Dyn) * entry)
{
	while (entry && entry->d_tag && entry->d_tag != DT_DEBUG)
		entry++;
	return entry && entry->d_tag ? entry : NULL;
}

static const ElfW(Dyn) * find_dynamic_section(const ElfW(Phdr) * headers, size_t count)
{
	uint64_t bias = 0, address = 0;

	for (size_t i = 0; i < count; i++) {
		if (headers[i].p_type == PT_PHDR)
			bias = (uint64_t)headers - headers[i].p_vaddr;
		if (headers[i].p_type == PT_DYNAMIC)
			address = headers[i].p_vaddr;
	}
	return address ? (const ElfW(Dyn) *)(bias + address) : NULL;
}

bool loader_note_loaded(const ElfW(Phdr) * headers, size_t count)
{
	own_frames_note_loaded();
	if (loader_is_glibc() || &_dl_debug_addr)
		first_list = (const struct module_list *)(loader_is_glibc() ? &_r_debug
									    : _dl_debug_addr);

	/* If the executable refers to _r_debug, that is a stale copy. */
	const ElfW(Dyn) *entry = find_debug_entry(
		first_list ? first_list->debug.r_map->l_ld : find_dynamic_section(headers, count));

	if (entry && entry->d_un.d_ptr)
		first_list = (const struct module_list *)entry->d_un.d_ptr;
	return first_list;
}

bool loader_has_loaded_us(void)
{
	return own_frames_are_known_to_loader();
}

bool loader_note_program(const struct order_program *program)
{
	if (first_list)
		return true;

	const ElfW(Dyn) *entry = find_debug_entry((const ElfW(Dyn) *)program->dynamic);

	only_module = (struct link_map){ program->bias, .l_ld = (ElfW(Dyn) *)program->entry };
	first_list = entry ? (const struct module_list *)entry->d_un.d_ptr : &own_list;
	return first_list;
}

bool loader_is_idle(void)
{
	for (const struct module_list *each = first_list; each; each = next_list(each))
		if (each->debug.r_state != RT_CONSISTENT)
			return false;
	return !shared_load(&is_updating);
}

void loader_update(void)
{
	is_updating = false; /* a fork may have left it set */
	if (loader_is_idle())
		arch_call_preserving_vectors(update);
}

void loader_start(const char *executable, bool has_threads)
{
	struct buffer request = {};

	executable_path = executable;
	if (!has_threads)
		return arch_call_preserving_vectors(update);
	begin_request(&request, REQUEST_ATTACH);
	request_send(&request, false);
	buffer_free(&request);
}

void loader_prepare(void)
{
	for (struct process_module *module = modules_first(); module; module = module->next)
		module->is_loaded &= !module->is_deferred;
	is_running = true;
	update();
	is_running = false;
}

bool loader_is_up_to_date(void)
{
	struct buffer request = {}, fresh = {};

	if (!loader_is_idle())
		return false;
	for (const struct module_list *each = first_list; each; each = next_list(each))
		list_namespace(each, &request, &fresh);

	bool is_same = !list_gone(&request) && !fresh.size;

	buffer_free(&request);
	buffer_free(&fresh);
	return is_same;
}
