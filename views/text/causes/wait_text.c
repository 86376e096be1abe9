#include "views/text/causes/wait_text.h"

#include <inttypes.h>

#include "views/text/causes/process_text.h"

const char *lock_kind_name(enum lock_kind kind)
{
	static const char *const names[LOCK_KINDS] = { "mutex",  "spinlock",  "rwlock",
						       "rwlock", "condition", "semaphore" };

	return names[kind];
}

static uint64_t global_key(uint32_t session, uint64_t address)
{
	return hash_bytes((uint64_t[]){ session, address }, 2 * sizeof(address));
}

char *lock_global_name(struct wait_naming *naming, const struct lock_row *lock)
{
	const struct catalog *catalog = &naming->recording->catalog;

	if (!naming->globals.count)
		vec_for_each(name, &catalog->lock_names)
			*map_insert(&naming->globals, global_key(name->session, name->address)) =
				(uint64_t)name;

	const uint64_t *found =
		map_find(&naming->globals,
			 global_key(catalog->tasks.items[lock->task].session, lock->address));
	const struct lock_name *name = found ? (const struct lock_name *)*found : NULL;

	if (!name)
		return NULL;

	auto_free char *shown = demangle(name->symbol, naming->style) ?: xstrdup(name->symbol);

	return name->offset ? xasprintf("%s+%#" PRIx64, shown, name->offset) : take_pointer(shown);
}

void site_text(struct bytes *text, const struct wait_naming *naming, struct code_site site)
{
	auto_free char *name = code_site_name(naming->recording, site, naming->style);
	auto_free char *source = code_site_source(naming->recording, site);

	text_printf(text, source ? "%s [%s]" : "%s", name, source);
}

void site_json(struct bytes *text, const struct wait_naming *naming, struct code_site site)
{
	auto_free char *name = code_site_name(naming->recording, site, naming->style);
	auto_free char *source = code_site_source(naming->recording, site);

	text_add(text, "\"name\": ");
	text_add_json(text, name);
	if (source) {
		text_add(text, ", \"source\": ");
		text_add_json(text, source);
	}
}

void lock_text(struct bytes *text, struct wait_naming *naming, uint32_t id)
{
	const struct lock_row *lock = &naming->findings->locks.items[id];
	auto_free char *name = lock_global_name(naming, lock);

	text_printf(text, "%s%s ", lock->is_shared ? "shared " : "", lock_kind_name(lock->kind));
	text_add(text, name ?: lock_has_holders(lock->kind) ? "first taken in " : "first used in ");
	if (!name)
		site_text(text, naming, lock->first_site);
}

void waker_text(struct bytes *text, const struct wait_naming *naming, const struct ended_wait *wait)
{
	static const char *const others[] = {
		[WAKER_UNKNOWN] = "something that was not seen",
		[WAKER_TIMEOUT] = "a timeout or an error",
		[WAKER_CALL] = "",
		[WAKER_SOFT_INTERRUPT] = "a software interrupt in ",
		[WAKER_INTERRUPT] = "a timer or a device",
		[WAKER_UNTRACED] = "the untraced thread ",
		[WAKER_OUTSIDE] = "a timer, a device or an untraced process",
	};

	text_add(text, others[wait->waker.kind]);
	if (wait->waker.task != NO_TASK)
		site_text(text, naming, wait->waker.site);
	else if (wait->waker.kind == WAKER_UNTRACED)
		text_printf(text, "%s%s%u", wait->waker.name, *wait->waker.name ? " " : "",
			    wait->waker.tid);
}

static bool has_holder(const struct ended_wait *wait)
{
	return wait->waker.holder.function != NO_FUNCTION || wait->waker.holder.place != NO_PLACE;
}

void wait_text(struct bytes *text, struct wait_naming *naming, const struct ended_wait *wait)
{
	text_add(text, "waited ");
	short_duration_text(text, wait->end - wait->start);
	if (wait->lock != NO_LOCK) {
		text_add(text, " for ");
		lock_text(text, naming, wait->lock);
	}

	text_add(text, has_holder(wait) ? ", held by " : ", woken by ");
	if (has_holder(wait))
		site_text(text, naming, wait->waker.holder);
	else
		waker_text(text, naming, wait);
	if (wait->waker.task != NO_TASK)
		text_printf(text, " in thread %u", wait->waker.tid);
}

void wait_json(struct bytes *text, struct wait_naming *naming, const struct ended_wait *wait)
{
	static const char *const kinds[] = { "unknown",   "timeout",  "call",   "soft-interrupt",
					     "interrupt", "untraced", "outside" };
	auto_vec struct bytes lock = {};

	text_add_char(text, '{');
	site_json(text, naming, wait->site);
	text_printf(text, ", \"tid\": %u, \"start_ns\": %" PRIu64 ", \"duration_ns\": %" PRIu64,
		    recording_task(naming->recording, wait->task)->tid, wait->start,
		    wait->end - wait->start);
	if (wait->lock != NO_LOCK) {
		lock_text(&lock, naming, wait->lock);
		text_add(text, ", \"lock\": ");
		text_add_json(text, text_string(&lock));
	}
	if (has_holder(wait)) {
		text_add(text, ", \"holder\": {");
		site_json(text, naming, wait->waker.holder);
		text_add_char(text, '}');
	}
	text_printf(text, ", \"waker\": {\"kind\": \"%s\"", kinds[wait->waker.kind]);
	if (wait->waker.tid)
		text_printf(text, ", \"tid\": %u", wait->waker.tid);
	if (wait->waker.task != NO_TASK) {
		text_printf(text, ", \"time_ns\": %" PRIu64 ", ", wait->waker.time);
		site_json(text, naming, wait->waker.site);
	} else if (wait->waker.kind == WAKER_UNTRACED) {
		text_add(text, ", \"thread_name\": ");
		text_add_json(text, wait->waker.name);
	}
	text_add(text, "}}");
}
