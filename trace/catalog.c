#include "trace/catalog.h"

#include "binary/elf/named_code.h"
#include "trace/process.h"
#include "utils/sort.h"

static void free_causes(struct catalog *catalog)
{
	vec_for_each(crash, &catalog->crashes)
		vec_free(&crash->frames);
	vec_for_each(place, &catalog->places) {
		vec_for_each(line, &place->lines) {
			free(line->name);
			free(line->path);
		}
		vec_free(&place->lines);
		free(place->symbol);
	}
	vec_for_each(name, &catalog->lock_names)
		free(name->symbol);
	vec_free(&catalog->processes);
	map_free(&catalog->latest_processes);
	vec_free(&catalog->crashes);
	vec_free(&catalog->places);
	vec_free(&catalog->lock_names);
}

void catalog_free(struct catalog *catalog)
{
	vec_for_each(module, &catalog->modules) {
		free(module->path);
		free(module->build_id);
		vec_free(&module->mappings);
	}
	vec_for_each(function, &catalog->functions)
		function_free(function);
	vec_for_each(session, &catalog->sessions) {
		free(session->id);
		free(session->executable);
		words_free(&session->command);
	}
	vec_for_each(task, &catalog->tasks) {
		free(task->name);
		free(task->first_name);
		vec_free(&task->chunks);
	}
	vec_for_each(event, &catalog->events)
		free(event->name);
	vec_for_each(fact, &catalog->facts) {
		free(fact->key);
		free(fact->value);
	}
	vec_for_each(function, &catalog->left_out) {
		free(function->name);
		free(function->reason);
	}
	vec_for_each(gap, &catalog->gaps)
		free(gap->text);
	vec_free(&catalog->modules);
	vec_free(&catalog->functions);
	vec_free(&catalog->sessions);
	vec_free(&catalog->tasks);
	vec_free(&catalog->events);
	vec_free(&catalog->facts);
	vec_free(&catalog->left_out);
	vec_free(&catalog->gaps);
	sampled_addresses_free(&catalog->sampled);
	free_causes(catalog);
	text_pool_free(&catalog->symbols);
}

uint32_t catalog_add_module(struct catalog *catalog, const char *path, const char *build_id)
{
	vec_push(&catalog->modules, { .path = xstrdup(path), .build_id = xstrdup(build_id) });
	return catalog->modules.count - 1;
}

uint32_t catalog_add_function(struct catalog *catalog, uint32_t module, uint64_t address,
			      const char *symbol)
{
	vec_push(&catalog->functions,
		 { .symbol = text_pool_add(&catalog->symbols, symbol),
		   .address = address,
		   .module = module,
		   .is_kernel = module_is_kernel(catalog->modules.items[module].path) });
	return catalog->functions.count - 1;
}

uint32_t catalog_add_event(struct catalog *catalog, const char *name)
{
	vec_push(&catalog->events, { xstrdup(name), event_role_of(name) });
	return catalog->events.count - 1;
}

uint32_t catalog_add_task(struct catalog *catalog, struct task task, const char *name)
{
	task.name = xstrdup(name);
	task.first_name = xstrdup(name);
	task.thread = catalog->tasks.count;
	task.successor = NO_TASK;
	vec_push(&catalog->tasks, task);
	return task.thread;
}

void catalog_set_fact(struct catalog *catalog, const char *key, const char *value)
{
	vec_push(&catalog->facts, { xstrdup(key), xstrdup(value) });
}

const char *catalog_fact(const struct catalog *catalog, const char *key)
{
	for (size_t i = catalog->facts.count; i-- > 0;) {
		if (strcmp(catalog->facts.items[i].key, key) == 0)
			return catalog->facts.items[i].value;
	}
	return NULL;
}

int64_t catalog_number(const struct catalog *catalog, const char *key)
{
	const char *value = catalog_fact(catalog, key);

	return value ? strtoll(value, NULL, 10) : 0;
}

void catalog_sort_mappings(struct catalog *catalog)
{
	vec_for_each(module, &catalog->modules)
		sort_by_leading_key(module->mappings.items, module->mappings.count,
				    sizeof(struct mapping));
	catalog->has_sorted_mappings = true;
}

static size_t count_mappings_up_to(const struct module *module, uint64_t session)
{
	return sort_count_up_to(module->mappings.items, module->mappings.count,
				sizeof(struct mapping), session);
}

uint64_t catalog_address(const struct catalog *catalog, uint32_t function, uint32_t task,
			 uint64_t time)
{
	const struct function *wanted = &catalog->functions.items[function];
	const struct task *owner = &catalog->tasks.items[task];
	const struct module *module = &catalog->modules.items[wanted->module];
	size_t first = 0, end = module->mappings.count;
	uint64_t bias = 0;
	int best = 0;

	if (catalog->has_sorted_mappings) {
		size_t low = owner->session ? count_mappings_up_to(module, owner->session - 1) : 0;
		size_t high = count_mappings_up_to(module, owner->session);

		first = low < high ? low : first;
		end = low < high ? high : end;
	}

	/* A forked child has its parent's maps, and a map may be noted just after its first use. */
	for (size_t i = first; i < end; i++) {
		const struct mapping *mapping = &module->mappings.items[i];
		int fit = 1 + 4 * (mapping->session == owner->session) +
			  2 * (mapping->time <= time) + (mapping->pid == owner->pid);

		if (fit > best || (fit == best && mapping->time <= time)) {
			best = fit;
			bias = mapping->bias;
		}
	}
	return bias + wanted->address;
}

const struct task *catalog_last_task(const struct catalog *catalog, const struct task *task)
{
	while (task->successor != NO_TASK)
		task = &catalog->tasks.items[task->successor];
	return task;
}
