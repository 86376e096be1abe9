#include "recorder/kernel/event_choice.h"

#include "binary/elf/probes.h"
#include "recorder/kernel/tracefs.h"
#include "trace/event.h"
#include "utils/file.h"
#include "utils/log.h"
#include "utils/map.h"
#include "utils/mistake.h"
#include "utils/text.h"

#define SWITCHES "linux:schedule"
#define KERNEL_SUFFIX "@kernel"

static bool add_builtin(struct event_choice *choice, const char *name)
{
	bool is_news = !strcmp(name, EVENT_NAME_TASK_NAME) || !strcmp(name, EVENT_NAME_TASK_EXIT);
	bool is_switches = !strcmp(name, SWITCHES);

	choice->has_task_news |= is_news;
	choice->has_switches |= is_switches;
	return is_news || is_switches;
}

static struct error *add_item(struct event_choice *choice, const char *text,
			      struct pattern_style style)
{
	const char *suffix = strchrnul(text, '@');
	auto_free char *name = xstrndup(text, (size_t)(suffix - text));
	struct wanted_event wanted = { .is_tracepoint = *suffix };

	if (add_builtin(choice, text))
		return NULL;
	if (*suffix && strcmp(suffix, KERNEL_SUFFIX) != 0)
		return error_at(text, suffix, "expected " KERNEL_SUFFIX ", or nothing");
	if (!*name)
		return error_at(text, text, "expected PROVIDER:NAME or SYSTEM:NAME" KERNEL_SUFFIX);

	struct error *err = pattern_compile(name, style, &wanted.pattern);

	if (err)
		return err;
	wanted.text = xstrdup(text);
	wanted.near.wanted = wanted.pattern.text;
	choice->has_tracepoints |= wanted.is_tracepoint;
	choice->has_probes |= !wanted.is_tracepoint;
	vec_push(&choice->wanted, wanted);
	return NULL;
}

struct error *event_choice_parse(const struct kernel_config *options, struct pattern_style style,
				 struct event_choice *out)
{
	*out = (struct event_choice){ .has_switches = !options->no_events && !options->no_switches,
				      .has_task_news = !options->no_events };
	vec_for_each(use, &options->events) {
		auto_free char *copy = xstrdup(use->value);

		for (char *rest = copy, *item; (item = strsep(&rest, ";"));) {
			struct error *err = add_item(out, item, style);

			if (err)
				return error_wrap(err, "-E");
		}
	}
	return NULL;
}

void event_choice_free(struct event_choice *choice)
{
	vec_for_each(wanted, &choice->wanted) {
		free(suggestions_finish(&wanted->near));
		pattern_free(&wanted->pattern);
		free(wanted->text);
	}
	vec_free(&choice->wanted);
}

bool event_choice_takes(struct event_choice *choice, const char *name, bool is_tracepoint)
{
	bool is_taken = false;

	vec_for_each(wanted, &choice->wanted) {
		if (wanted->is_tracepoint != is_tracepoint)
			continue;
		if (pattern_matches(&wanted->pattern, name))
			is_taken = wanted->has_matched = true;
		else if (!wanted->has_matched)
			suggestions_offer(&wanted->near, name);
	}
	return is_taken;
}

void event_choice_report_unmatched(struct event_choice *choice, bool of_tracepoints)
{
	vec_for_each(wanted, &choice->wanted) {
		if (wanted->has_matched || wanted->is_tracepoint != of_tracepoints)
			continue;

		auto_free char *hint = suggestions_finish(&wanted->near);

		log_notice("-E %s matches no %s (--list-event shows them)%s", wanted->text,
			   of_tracepoints ? "tracepoint"
					  : "SDT probe; a tracepoint ends in " KERNEL_SUFFIX,
			   hint);
	}
}

static struct error *list_probes(const char *path)
{
	auto_elf_file struct elf_file *file = NULL;
	auto_vec struct probes probes = {};
	struct map listed = {};
	struct error *err = elf_file_open(path, &file);

	if (err)
		return err;
	probes_read(file, &probes);
	vec_for_each(probe, &probes) {
		auto_free char *name = xasprintf("%s:%s", probe->provider, probe->name);
		auto_free char *label = text_escaped(name);

		if (!(*map_insert(&listed, hash_bytes(name, strlen(name))))++)
			printf("[SDT event] %s\n", label);
	}
	map_free(&listed);
	return NULL;
}

static struct error *list_tracepoints(void)
{
	struct tracefs *tracefs = NULL;
	struct error *err = tracefs_open(&tracefs);

	if (err)
		return err;

	auto_free char *names = file_read_text(tracefs_fd(tracefs), "available_events");

	if (!names)
		err = error_errno("cannot read available_events in tracefs");
	for (char *rest = names, *name; (name = strsep(&rest, "\n")) && *name;)
		printf("[kernel event] %s" KERNEL_SUFFIX "\n", name);
	tracefs_close(tracefs);
	return err;
}

struct error *event_choice_list(const char *path)
{
	struct error *err = path ? list_probes(path) : NULL;

	if (err)
		return err;
	printf("[perf event] " SWITCHES "\n[perf event] " EVENT_NAME_TASK_NAME
	       "\n[perf event] " EVENT_NAME_TASK_EXIT "\n");
	err = list_tracepoints();
	if (err)
		log_notice("tracepoints cannot be listed: %s", err->message);
	error_free(err);
	return NULL;
}
