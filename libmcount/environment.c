#include "libmcount/environment.h"

#include <elf.h>

#include "libmcount/blocks.h"
#include "libmcount/buffer.h"
#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"
#include "libmcount/thread_storage.h"

#define PRELOAD "LD_PRELOAD="
#define INVITATION INVITATION_VARIABLE "="

/* The last of the two that are added. The other is PRELOAD, or else OWN_PRELOAD. */
#define ADDED_INVITATION "CALLTRAIL_FOLLOWED="
#define OWN_PRELOAD "CALLTRAIL_" PRELOAD

#define LENGTH(text) (sizeof(text) - 1)
#define LONGEST_VARIABLE (128 << 10)

/* The one in the environment that this program started with, and the one in use. */
static char first_invitation[INVITATION_SIZE + 1], invitation[INVITATION_SIZE + 1];

static __thread struct changed_environment {
	struct buffer entries, texts;
} thread_copy;

static char *value_of(char *entry, const char *key)
{
	return strncmp(entry, key, strlen(key)) ? NULL : entry + strlen(key);
}

/* The first entry with this key, or NULL. */
static char *const *find(char *const *environment, const char *key)
{
	while (*environment && !value_of(*environment, key))
		environment++;
	return *environment ? environment : NULL;
}

static bool copy_invitation(const char *value, char *out)
{
	if (!value || strlen(value) != INVITATION_SIZE)
		return false;
	strcpy(out, value);
	return true;
}

/* The auxiliary vector follows the entries, so the two that go become one that it ignores. */
static void remove_added(char **environment, char **added)
{
	char **preload = (char **)find(environment, PRELOAD);

	if (value_of(added[0], OWN_PRELOAD) && preload)
		*preload = added[0] + LENGTH(OWN_PRELOAD) - LENGTH(PRELOAD);
	else
		memset(added[0], 0, strlen(added[0]));
	memset(added[1], 0, strlen(added[1]));
	added[0] = NULL;
	added[1] = (char *)AT_IGNORE;
}

bool environment_take_invitation(char **environment, char out[INVITATION_SIZE + 1])
{
	char *const *own = environment ? find(environment, INVITATION) : NULL;
	char **added = environment ? (char **)find(environment, ADDED_INVITATION) : NULL;

	if (own)
		copy_invitation(*own + LENGTH(INVITATION), first_invitation);
	if (!added || added == environment || added[1] ||
	    !copy_invitation(*added + LENGTH(ADDED_INVITATION), out))
		return copy_invitation(first_invitation, out);
	remove_added(environment, added - 1);
	return true;
}

void environment_set_invitation(const char *value)
{
	memcpy(invitation, value, INVITATION_SIZE);
}

/* A bad pointer must fail in the program's own call, not here. */
static bool can_read(char *const *environment)
{
	for (char *const *entry = environment;; entry++) {
		if (kernel_readable_size(entry, sizeof(*entry), false) < sizeof(*entry))
			return false;
		if (!*entry)
			return true;

		size_t size = kernel_readable_size(*entry, LONGEST_VARIABLE, true);

		if (!size || (*entry)[size - 1])
			return false;
	}
}

static bool is_separator(char letter)
{
	return letter == ':' || letter == ' ' || !letter;
}

/* Where a PRELOAD names libmcount, or NULL. */
static const char *find_runtime(const char *preload)
{
	const char *path = blocks_pool()->runtime_path, *first = preload + LENGTH(PRELOAD);
	size_t length = strlen(path);

	for (const char *at = first; *at; at++)
		if ((at == first || is_separator(at[-1])) && !strncmp(at, path, length) &&
		    is_separator(at[length]))
			return at;
	return NULL;
}

static struct changed_environment *begin_copy(void)
{
	struct changed_environment *copy = of_thread(thread_copy);

	copy->entries.size = copy->texts.size = 0;
	return copy;
}

static void add_text(struct changed_environment *copy, const char *text, size_t size)
{
	buffer_add(&copy->texts, text, size == SIZE_MAX ? strlen(text) : size);
}

/* Returns where the next text begins. */
static size_t end_text(struct changed_environment *copy, const char *rest)
{
	add_text(copy, rest, strlen(rest) + 1);
	return copy->texts.size;
}

static void add_entry(struct changed_environment *copy, const void *entry)
{
	buffer_add(&copy->entries, &entry, sizeof(entry));
}

/* The first of the texts, if there is one, takes the place of `replaced`. */
static void add_entries(struct changed_environment *copy, char *const *environment,
			char *const *replaced)
{
	for (char *const *entry = environment; *entry; entry++)
		if (entry != replaced || copy->texts.size)
			add_entry(copy, entry == replaced ? (char *)copy->texts.bytes : *entry);
}

static char **end_copy(struct changed_environment *copy)
{
	add_entry(copy, NULL);
	return copy->entries.failed || copy->texts.failed ? NULL : (char **)copy->entries.bytes;
}

/* An invitation that this program has made itself is that of another calltrail. */
static bool needs_additions(char *const *environment, char *const *preload)
{
	char *const *entry = find(environment, INVITATION);
	const char *value = entry ? *entry + LENGTH(INVITATION) : NULL;

	if (value && !strcmp(value, invitation))
		return !preload || !find_runtime(*preload);
	return !value || !*value || !strcmp(value, first_invitation);
}

char **environment_with_runtime(char *const *environment)
{
	static char *const empty[] = { NULL };

	environment = environment ?: empty;
	if (!can_read(environment))
		return NULL;

	char *const *preload = find(environment, PRELOAD);

	if (!needs_additions(environment, preload))
		return NULL;

	struct changed_environment *copy = begin_copy();

	add_text(copy, preload ? *preload : PRELOAD, SIZE_MAX);
	add_text(copy, ":", preload && (*preload)[LENGTH(PRELOAD)]);

	size_t second = end_text(copy, blocks_pool()->runtime_path);

	add_text(copy, ADDED_INVITATION, SIZE_MAX);

	size_t third = end_text(copy, invitation);

	add_text(copy, OWN_PRELOAD, SIZE_MAX);
	end_text(copy, preload ? *preload + LENGTH(PRELOAD) : "");
	add_entries(copy, environment, preload);
	add_entry(copy, copy->texts.bytes + (preload ? third : 0));
	add_entry(copy, copy->texts.bytes + second);
	return end_copy(copy);
}

char **environment_without_runtime(char *const *environment)
{
	char *const *preload =
		environment && can_read(environment) ? find(environment, PRELOAD) : NULL;
	const char *own = preload ? find_runtime(*preload) : NULL;

	if (!own)
		return NULL;

	struct changed_environment *copy = begin_copy();
	const char *rest = own + strlen(blocks_pool()->runtime_path);
	bool is_first = own == *preload + LENGTH(PRELOAD);

	if (!is_first || *rest) {
		add_text(copy, *preload, (size_t)(own - *preload) - !is_first);
		end_text(copy, rest + is_first);
	}
	add_entries(copy, environment, preload);
	return end_copy(copy);
}
