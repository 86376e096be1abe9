/* wait_text: names locks, and says who ended a wait, alike in every view. Texts are raw. */
#pragma once

#include "analysis/causes/waits.h"
#include "utils/text.h"

struct wait_naming {
	const struct recording *recording;
	const struct wait_findings *findings;
	enum demangle_style style;
	struct map globals; /* filled at first use */
};

/* "mutex", "rwlock" and so on. */
const char *lock_kind_name(enum lock_kind kind);

/* A new string: its variable's name, or NULL if it lies in none. */
char *lock_global_name(struct wait_naming *naming, const struct lock_row *lock);

/* "mutex table_lock", or "mutex first taken in open_db [db.c:12]" */
void lock_text(struct bytes *text, struct wait_naming *naming, uint32_t id);

/* "lookup [db.c:40]" */
void site_text(struct bytes *text, const struct wait_naming *naming, struct code_site site);

/* The members "name" and "source" of a JSON object, without a comma before them. */
void site_json(struct bytes *text, const struct wait_naming *naming, struct code_site site);

/* "compact [db.c:80]", "a timeout" and the like. */
void waker_text(struct bytes *text, const struct wait_naming *naming,
		const struct ended_wait *wait);

/* "waited 1.234 ms for mutex table_lock, held by compact [db.c:80] in thread 7" */
void wait_text(struct bytes *text, struct wait_naming *naming, const struct ended_wait *wait);

/* One JSON object. */
void wait_json(struct bytes *text, struct wait_naming *naming, const struct ended_wait *wait);
