#include "trace/filter/spec.h"

#include "trace/filter/spec_scanner.h"
#include "utils/log.h"
#include "utils/suggest.h"

/* Reads what follows an action's name. */
typedef struct error *operand_scanner(struct scanner *scanner, struct item *item);

struct action_word {
	const char *name;
	uint32_t action;
	char separator; /* before the operand */
	operand_scanner *scan_operand;
};

/* As in uftrace, such a spec costs a warning, and the rest of the item counts. */
static bool skip_if_out_of_range(struct scanner *scanner, unsigned last)
{
	const char *digits = scanner->at + strcspn(scanner->at, "0123456789,;/%");
	size_t length = strcspn(scanner->at, ",;");

	if (!isdigit((unsigned char)*digits) || strtoull(digits, NULL, 0) - 1 < last)
		return false;
	log_notice_once("%.*s is ignored: arguments are numbered from 1 to %u", (int)length,
			scanner->at, last);
	scanner->at += length;
	return true;
}

static struct error *scan_depth(struct scanner *scanner, struct item *item)
{
	uint64_t depth = 0;
	struct error *err = scan_number(scanner, "a depth", 0, INT32_MAX, &depth);

	item->actions.depth = (uint32_t)depth;
	return err;
}

static struct error *scan_time(struct scanner *scanner, struct item *item)
{
	return scan_duration(scanner, &item->actions.time_ns);
}

static struct error *scan_size(struct scanner *scanner, struct item *item)
{
	return scan_number(scanner, "a size in bytes", 0, INT32_MAX, &item->actions.size);
}

static struct error *scan_color(struct scanner *scanner, struct item *item)
{
	static const char *const names[] = { "red",  "green", "blue", "yellow", "magenta",
					     "cyan", "bold",  "gray", NULL };
	unsigned index;
	struct error *err = scan_choice(scanner, "a colour", names, "", &index);

	item->actions.color = (enum color)(COLOR_RED + index);
	return err;
}

static struct error *scan_read(struct scanner *scanner, struct item *item)
{
	static const char *const names[] = { "proc/statm", "page-fault", "pmu-cycle",
					     "pmu-cache",  "pmu-branch", NULL };
	unsigned index;
	struct error *err = scan_choice(scanner, "something to read", names, "", &index);

	item->actions.reads |= 1U << index;
	return err;
}

static struct error *scan_if(struct scanner *scanner, struct item *item)
{
	if (item->actions.flags & ACTION_CONDITION)
		return scan_error(scanner, "a function can have one condition only");
	return scan_condition(scanner, &item->actions.condition);
}

static struct error *scan_cleared(struct scanner *scanner, struct item *item)
{
	static const char *const names[] = { "arg",       "retval",   "filter", "depth",
					     "time",      "size",     "hide",   "trace",
					     "finish",    "callsite", "read",   "color",
					     "backtrace", "recover",  "if",     "snapshot",
					     NULL };
	static const uint32_t actions[] = {
		ACTION_ARGUMENT,
		ACTION_RETVAL,
		ACTION_FILTER | ACTION_NOTRACE,
		ACTION_DEPTH,
		ACTION_TIME,
		ACTION_SIZE,
		ACTION_HIDE,
		ACTION_TRACE | ACTION_TRACE_ON | ACTION_TRACE_OFF,
		ACTION_FINISH,
		ACTION_CALLSITE,
		ACTION_READ,
		ACTION_COLOR,
		ACTION_BACKTRACE,
		ACTION_RECOVER,
		ACTION_CONDITION,
		ACTION_SNAPSHOT,
	};

	do {
		unsigned index;
		struct error *err = scan_choice(scanner, "an action to clear", names, "+", &index);

		if (err)
			return err;
		item->cleared |= actions[index];
	} while (scan_accept(scanner, "+"));
	return NULL;
}

static const struct action_word action_words[] = {
	{ "filter", ACTION_FILTER, 0, NULL },       { "notrace", ACTION_NOTRACE, 0, NULL },
	{ "caller", ACTION_CALLER, 0, NULL },       { "hide", ACTION_HIDE, 0, NULL },
	{ "depth", ACTION_DEPTH, '=', scan_depth }, { "time", ACTION_TIME, '=', scan_time },
	{ "size", ACTION_SIZE, '=', scan_size },    { "trace", ACTION_TRACE, 0, NULL },
	{ "trace_on", ACTION_TRACE_ON, 0, NULL },   { "trace-on", ACTION_TRACE_ON, 0, NULL },
	{ "traceon", ACTION_TRACE_ON, 0, NULL },    { "trace_off", ACTION_TRACE_OFF, 0, NULL },
	{ "trace-off", ACTION_TRACE_OFF, 0, NULL }, { "traceoff", ACTION_TRACE_OFF, 0, NULL },
	{ "backtrace", ACTION_BACKTRACE, 0, NULL }, { "color", ACTION_COLOR, '=', scan_color },
	{ "finish", ACTION_FINISH, 0, NULL },       { "recover", ACTION_RECOVER, 0, NULL },
	{ "auto-args", ACTION_AUTO_ARGS, 0, NULL }, { "read", ACTION_READ, '=', scan_read },
	{ "callsite", ACTION_CALLSITE, 0, NULL },   { "if", ACTION_CONDITION, ':', scan_if },
	{ "snapshot", ACTION_SNAPSHOT, 0, NULL },   { "clear", ACTION_CLEAR, '=', scan_cleared },
};

static const struct action_word *find_action(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(action_words); i++) {
		if (strcasecmp(action_words[i].name, name) == 0)
			return &action_words[i];
	}
	return NULL;
}

static char *suggest_action(const char *word)
{
	static const char *const specs[] = { "arg1", "arg2", "arg3", "arg4", "fparg1", "retval" };
	struct suggestions near = { .wanted = word };

	for (size_t i = 0; i < ARRAY_SIZE(action_words); i++) {
		if (i == 0 || action_words[i].action != action_words[i - 1].action)
			suggestions_offer(&near, action_words[i].name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		suggestions_offer(&near, specs[i]);
	return suggestions_finish(&near);
}

char *item_suggest_action(const struct item *item)
{
	return item->module ? suggest_action(item->module) : xstrdup("");
}

static struct error *scan_action(struct scanner *scanner, const struct action_word *word,
				 struct item *item)
{
	struct error *err = NULL;

	scanner->at += strlen(word->name);
	if (word->scan_operand && *scanner->at == word->separator) {
		scanner->at++;
		if (word->action == ACTION_CONDITION &&
		    skip_if_out_of_range(scanner, LAST_CONDITION_ARGUMENT))
			return NULL;
		err = word->scan_operand(scanner, item);
	} else if (word->action == ACTION_CLEAR) {
		item->cleared = ACTION_ANY;
	} else if (word->scan_operand) {
		err = scan_error(scanner, "expected %c and a value after %s", word->separator,
				 word->name);
	}
	item->actions.flags |= word->action;
	return err;
}

static struct error *scan_spec_word(struct scanner *scanner, uint32_t allowed, struct item *item)
{
	bool is_return = tolower((unsigned char)*scanner->at) == 'r';
	uint32_t action = is_return ? ACTION_RETVAL : ACTION_ARGUMENT;
	struct arg_spec spec;

	if (!(allowed & action))
		return scan_error(scanner, "this option takes no %s; use %s",
				  is_return ? "return value" : "arguments",
				  is_return ? "-R" : "-A");

	if (skip_if_out_of_range(scanner, LAST_ARGUMENT))
		return NULL;

	struct error *err = scan_arg_spec(scanner, &spec);

	if (err)
		return err;
	vec_push(&item->specs, spec);
	item->actions.flags |= action;
	return NULL;
}

static struct error *scan_word(struct scanner *scanner, uint32_t allowed, struct item *item)
{
	auto_free char *name = xstrndup(scanner->at, strcspn(scanner->at, ",;=:/%@ \t"));
	const struct action_word *word = find_action(name);
	bool stands_alone = strchr(",; \t", scanner->at[strlen(name)]);

	/* Where no action can occur, a program may well be called "filter". */
	if (allowed || !stands_alone) {
		if (scan_sees_arg_spec(scanner))
			return scan_spec_word(scanner, allowed, item);
		if (word && !(allowed & word->action))
			return scan_error(scanner, "this option does not take %s", word->name);
		if (word)
			return scan_action(scanner, word, item);
	}
	if (!*name)
		return scan_error(scanner, "expected %sthe name of a module, without its folder",
				  allowed ? "an action, or " : "");
	if (!stands_alone || item->module) {
		auto_free char *hint = allowed ? suggest_action(name) : xstrdup("");

		if (stands_alone)
			return scan_error(scanner,
					  "%s is no action, and %s is the module already%s", name,
					  item->module, hint);
		return scan_error(scanner, "%s is no action or module%s", name, hint);
	}

	/* A file's name may have spaces within it. */
	size_t length = strcspn(scanner->at, ",;=:/%@");

	while (isspace((unsigned char)scanner->at[length - 1]))
		length--;
	item->module = xstrndup(scanner->at, length);
	scanner->at += length;
	return NULL;
}

static struct error *scan_item(struct scanner *scanner, struct pattern_style style,
			       uint32_t allowed, struct item *item)
{
	auto_free char *pattern = xstrndup(scanner->at, strcspn(scanner->at, "@;"));

	item->text = xstrndup(scanner->at, strcspn(scanner->at, ";"));
	if (!*pattern)
		return scan_error(scanner, "expected a name or a pattern");

	struct error *err = pattern_compile(pattern, style, &item->pattern);

	scanner->at += strlen(pattern);
	if (err || !scan_accept(scanner, "@"))
		return err;
	do {
		scan_skip_spaces(scanner);
		err = scan_word(scanner, allowed, item);
		scan_skip_spaces(scanner);
		if (!err && !scan_is_at_word_end(scanner))
			err = scan_error(scanner, "expected a comma or the end");
	} while (!err && scan_accept(scanner, ","));
	if (item->actions.flags & ACTION_SNAPSHOT) {
		item->actions.snapshot_ns = item->actions.time_ns;
		item->actions.flags &= ~ACTION_TIME;
	}
	return err;
}

static void item_free(struct item *item)
{
	vec_for_each(spec, &item->specs)
		free(spec->type_name);
	vec_free(&item->specs);
	pattern_free(&item->pattern);
	free(item->module);
	free(item->text);
}

struct error *items_parse(const char *text, struct pattern_style style, uint32_t allowed,
			  struct items *out)
{
	struct scanner scanner = { text, text };

	do {
		struct item item = {};
		struct error *err = scan_item(&scanner, style, allowed, &item);

		if (err) {
			item_free(&item);
			return err;
		}
		vec_push(out, item);
		scanner.at += strspn(scanner.at, "; ");
	} while (*scanner.at);
	return NULL;
}

void items_free(struct items *items)
{
	vec_for_each(item, items)
		item_free(item);
	vec_free(items);
}

bool item_matches(const struct item *item, const char *name, const char *module_path,
		  bool is_library_call)
{
	return module_matches(item->module, module_path, is_library_call) &&
	       pattern_names_function(&item->pattern, name);
}

struct actions item_actions_for(const struct item *item, const char *name)
{
	struct actions actions = item->actions;

	if (actions.flags & ACTION_CONDITION)
		actions.condition.argument =
			(uint8_t)pattern_argument(&item->pattern, name, actions.condition.argument);
	return actions;
}

static bool has_place(const struct arg_spec *spec)
{
	return spec->register_count || spec->stack_word;
}

/* A spec that names its place means that place, whatever number it carries. */
static bool same_value(const struct arg_spec *a, const struct arg_spec *b)
{
	if (a->source == ARG_RETURN || b->source == ARG_RETURN)
		return a->source == b->source;
	if (has_place(a) || has_place(b))
		return a->stack_word == b->stack_word && !strcmp(a->registers[0], b->registers[0]);
	return a->source == b->source && a->number == b->number;
}

bool items_merge_specs(const struct items *items, const char *name, const char *module_path,
		       bool is_library_call, bool of_return, struct arg_specs *out)
{
	auto_vec VEC(bool) is_exact = {};
	size_t first = out->count;
	bool matched = false;

	vec_for_each(item, items) {
		bool item_is_exact = item->pattern.syntax == PATTERN_EXACT;

		if (!item_matches(item, name, module_path, is_library_call))
			continue;
		matched = true;
		vec_for_each(given, &item->specs) {
			struct arg_spec spec = *given;
			size_t place = 0;

			if ((spec.source == ARG_RETURN) != of_return)
				continue;
			if (spec.source == ARG_INTEGER)
				spec.number = pattern_argument(&item->pattern, name, spec.number);
			while (place < is_exact.count &&
			       !same_value(&out->items[first + place], &spec))
				place++;
			if (place == is_exact.count) {
				vec_push(out, spec);
				vec_push(&is_exact, item_is_exact);
			} else if (item_is_exact || !is_exact.items[place]) {
				out->items[first + place] = spec;
				is_exact.items[place] = item_is_exact;
			}
		}
	}
	return matched;
}
