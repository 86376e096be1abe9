#include "views/text/info/info_json.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "trace/naming.h"
#include "utils/text.h"

/* Any other fact is a text, even if it looks like a number. */
static bool is_numeric_key(const char *key)
{
	static const char *const endings[] = { "_ns",       "_kb",        "_switches", "_faults",
					       "_iops",     "_functions", "_online",   "_possible",
					       "_paranoid", "_restrict",  "_status" };
	const char *ending = strrchr(key, '_');

	for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++) {
		if (strcmp(ending, endings[i]) == 0)
			return true;
	}
	return false;
}

static void add_fact(struct bytes *text, const struct fact *fact)
{
	char *end;
	long long whole = strtoll(fact->value, &end, 10);
	double real = *end == '.' ? strtod(fact->value, &end) : 0;

	text_add_json(text, fact->key);
	text_add(text, ": ");
	if (!is_numeric_key(fact->key) || !*fact->value || *end || real > 1e18 || real < -1e18)
		text_add_json(text, fact->value);
	else if (real != 0)
		text_printf(text, "%.3f", real);
	else
		text_printf(text, "%lld", whole);
}

/* Returns what must precede the next member. */
static const char *add_facts(struct bytes *text, const struct catalog *catalog)
{
	const char *separator = "\n  ";

	vec_for_each(fact, &catalog->facts) {
		if (catalog_fact(catalog, fact->key) != fact->value)
			continue;
		text_add(text, separator);
		add_fact(text, fact);
		separator = ",\n  ";
	}
	return separator;
}

static void add_tasks(struct bytes *text, const struct catalog *catalog)
{
	text_add(text, "\"tasks\": [");
	catalog_for_each_thread(task, catalog) {
		text_printf(text,
			    "%s\n    {\"tid\": %u, \"pid\": %u, \"start_ns\": %" PRIu64
			    ", \"data_size\": %" PRIu64 ", \"name\": ",
			    task->thread ? "," : "", task->tid, task->pid, task->start_time,
			    info_thread_data_size(catalog, task));
		text_add_json(text, catalog_last_task(catalog, task)->name);
		text_add_char(text, '}');
	}
	text_add_char(text, ']');
}

static void add_what_is_missing(struct bytes *text, const struct catalog *catalog)
{
	text_add(text, "\"missing\": [");
	vec_for_each(gap, &catalog->gaps) {
		text_printf(text, "%s\n    {\"count\": %" PRIu64 ", \"text\": ",
			    gap == catalog->gaps.items ? "" : ",", gap->count);
		text_add_json(text, gap->text);
		text_add_char(text, '}');
	}
	text_add(text, "],\n  \"left_out\": [");
	vec_for_each(function, &catalog->left_out) {
		const struct module *module = &catalog->modules.items[function->module];
		auto_free char *name =
			naming_show(function->name, module, function->address, DEMANGLE_SIMPLE);

		text_add(text, function == catalog->left_out.items ? "\n" : ",\n");
		text_add(text, "    {\"name\": ");
		text_add_json(text, name);
		text_add(text, ", \"module\": ");
		text_add_json(text, module->path);
		text_add(text, ", \"reason\": ");
		text_add_json(text, function->reason);
		text_add_char(text, '}');
	}
	text_add_char(text, ']');
}

void info_json(struct bytes *text, const struct recording *recording,
	       const struct walk_losses *losses, uint64_t counted_calls)
{
	const struct catalog *catalog = &recording->catalog;
	int status = (int)catalog_number(catalog, "exit_status");

	text_add_char(text, '{');
	text_add(text, add_facts(text, catalog));
	if (catalog_fact(catalog, "exit_status"))
		text_printf(text, "\"%s\": %d,\n  ",
			    WIFSIGNALED(status) ? "exit_signal" : "exit_code",
			    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	text_printf(text,
		    "\"state\": \"%s\",\n  \"calls\": %" PRIu64 ",\n  \"counted_calls\": %" PRIu64
		    ",\n  \"lost_events\": %" PRIu64 ",\n  ",
		    info_state(recording, losses), info_count_calls(catalog) + counted_calls,
		    counted_calls, losses->lost_records);
	add_tasks(text, catalog);
	text_add(text, ",\n  ");
	add_what_is_missing(text, catalog);
	text_add(text, "\n}\n");
}

void info_json_machine(struct bytes *text, const struct catalog *catalog)
{
	text_add_char(text, '{');
	add_facts(text, catalog);
	text_add(text, "\n}\n");
}

void info_json_tasks(struct bytes *text, const struct catalog *catalog)
{
	text_add_char(text, '{');
	add_tasks(text, catalog);
	text_add(text, "}\n");
}
