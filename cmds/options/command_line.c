#include "cmds/options/command_line.h"

#include "utils/log.h"
#include "utils/suggest.h"
#include "utils/text.h"

#define DEEPEST_OPTION_FILE 8

/* The command line itself, or a file of options. */
struct source {
	const struct grammar *grammar;
	struct command_line *line;
	char **next;
	const char *file;
	unsigned nesting;
};

struct rows {
	const struct option_spec **items;
	size_t count, capacity;
};

static struct error *read_source(struct source *source);

static void collect_row(void *rows, const struct option_spec *option, size_t offset,
			const char *heading)
{
	(void)offset, (void)heading;
	vec_push((struct rows *)rows, option);
}

/* Every command's rows. Returns how many at the front are general or the current command's. */
static size_t collect_rows(const struct source *source, struct rows *rows)
{
	options_visit(source->grammar->general_options, collect_row, rows);
	options_visit(source->line->command->options, collect_row, rows);

	size_t own = rows->count;

	for (const struct command *const *command = source->grammar->commands; *command; command++)
		options_visit((*command)->options, collect_row, rows);
	return own;
}

static bool is_first_of_its_name(const struct rows *rows, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (strcmp(rows->items[i]->name, rows->items[index]->name) == 0)
			return false;
	}
	return true;
}

/* Looks among the first `count` rows. Finding none is no error. */
static struct error *find_abbreviated(const struct rows *rows, size_t count, const char *start,
				      const struct option_spec **out)
{
	auto_vec struct bytes list = {};
	size_t found = 0;

	for (size_t i = 0; i < count; i++) {
		if (!text_starts_with(rows->items[i]->name, start) ||
		    !is_first_of_its_name(rows, i))
			continue;
		*out = rows->items[i];
		text_printf(&list, "%s--%s", found++ ? ", " : "", rows->items[i]->name);
	}
	if (found > 1)
		return error_new("--%s is ambiguous: it may be %s", start, text_string(&list));
	return NULL;
}

static struct error *unknown_option(const struct rows *rows, const char *typed)
{
	auto_free char *wanted = xasprintf("--%s", typed + strspn(typed, "-"));
	struct suggestions near = { .wanted = wanted };

	vec_for_each(row, rows) {
		auto_free char *name = xasprintf("--%s", (*row)->name);

		if (strlen(wanted) > strlen("--x"))
			suggestions_offer(&near, name);
	}

	auto_free char *hint = suggestions_finish(&near);

	return error_new("unknown option %s%s", typed, *hint ? hint : "; see --help");
}

static struct error *find_by_name(const struct source *source, const char *typed,
				  const struct option_spec **out)
{
	auto_vec struct rows rows = {};
	size_t own = collect_rows(source, &rows);
	const char *name = typed + strlen("--");

	vec_for_each(row, &rows) {
		if (strcmp((*row)->name, name) == 0) {
			*out = *row;
			return NULL;
		}
	}
	*out = NULL;
	if (!*name)
		return unknown_option(&rows, typed);

	struct error *err = find_abbreviated(&rows, own, name, out);

	if (!*out)
		err = find_abbreviated(&rows, rows.count, name, out);
	return *out ? err : unknown_option(&rows, typed);
}

static struct error *find_by_letter(const struct source *source, const char *word, char letter,
				    const struct option_spec **out)
{
	auto_vec struct rows rows = {};

	collect_rows(source, &rows);
	vec_for_each(row, &rows) {
		if ((*row)->letter == letter) {
			*out = *row;
			return NULL;
		}
	}
	return unknown_option(&rows, word);
}

static struct error *read_option_file(const struct source *outer, const char *path)
{
	auto_vec struct words words = {};

	if (outer->nesting == DEEPEST_OPTION_FILE)
		return error_new("%s includes itself", path);

	struct error *err = option_file_read(path, &words);

	vec_for_each(word, &words)
		vec_push(&outer->line->file_words, *word);
	if (err)
		return err;
	vec_push(&words, NULL);

	struct source source = { outer->grammar, outer->line, words.items, path,
				 outer->nesting + 1 };

	err = read_source(&source);
	return err && !outer->file ? error_wrap(err, "%s", path) : err;
}

static struct error *name_option(struct error *err, const struct given_option *given)
{
	if (given->by_letter)
		return error_wrap(err, "-%c", given->option->letter);
	return error_wrap(err, "--%s", given->option->name);
}

/* Takes the value from the next word, if the option needs one and has none yet. */
static struct error *add_option(struct source *source, struct given_option given)
{
	const char *value_name = given.option->value_name;

	if (!value_name && given.value)
		return name_option(error_new("it takes no value"), &given);
	if (value_name && !given.value && !option_value_is_optional(given.option)) {
		if (!*source->next)
			return name_option(error_new("expected %s after it", value_name), &given);
		given.value = *source->next++;
	}
	if (strcmp(given.option->name, OPTION_FILE_NAME) == 0)
		return read_option_file(source, given.value);
	given.file = source->file;
	vec_push(&source->line->options, given);
	return NULL;
}

static struct error *read_long_option(struct source *source, const char *word)
{
	const char *equals = strchrnul(word, '=');
	auto_free char *typed = xstrndup(word, (size_t)(equals - word));
	struct given_option given = { .value = *equals ? equals + 1 : NULL };
	struct error *err = find_by_name(source, typed, &given.option);

	return err || !given.option ? err : add_option(source, given);
}

static struct error *read_letters(struct source *source, const char *word)
{
	for (const char *at = word + 1; *at; at++) {
		struct given_option given = { .by_letter = true };
		struct error *err = find_by_letter(source, word, *at, &given.option);

		if (!given.option)
			return err;
		if (given.option->value_name && at[1])
			given.value = at + 1;
		err = add_option(source, given);
		if (err || given.option->value_name)
			return err;
	}
	return NULL;
}

/* A file may name a command again, or another one: the first that was named stands. */
static bool read_command(struct source *source, const char *word)
{
	struct command_line *line = source->line;

	if (line->command_given && !source->file)
		return false;
	for (const struct command *const *command = source->grammar->commands; *command;
	     command++) {
		if (strcmp((*command)->name, word) != 0)
			continue;
		if (!line->command_given)
			line->command = *command;
		line->command_given = true;
		return true;
	}
	return false;
}

/* Operands on the command line replace those from a file. */
static void keep_operands(const struct source *source, struct words *operands)
{
	struct command_line *line = source->line;

	if (!operands->count)
		return;
	if (line->operands.count)
		command_line_warn_of_ignored_operands(line,
						      "the words after the options replace them");
	line->operands.count = 0;
	vec_for_each(operand, operands)
		vec_push(&line->operands, *operand);
	line->operands_file = source->file;
}

static struct error *read_source(struct source *source)
{
	auto_vec struct words operands = {};
	bool options_ended = false;
	bool may_be_command = true;

	while (*source->next) {
		char *word = *source->next++;
		struct error *err = NULL;

		if (options_ended) {
			vec_push(&operands, word);
		} else if (strcmp(word, "--") == 0) {
			options_ended = true;
		} else if (word[0] == '-' && word[1]) {
			err = word[1] == '-' ? read_long_option(source, word)
					     : read_letters(source, word);
		} else if (may_be_command && read_command(source, word)) {
			may_be_command = false;
		} else {
			vec_push(&operands, word);
			may_be_command = false;
			options_ended = source->line->command->runs_program ||
					!source->line->command->operands || source->file;
		}
		if (err)
			return err;
	}
	keep_operands(source, &operands);
	return NULL;
}

struct error *command_line_parse(const struct grammar *grammar, char **words,
				 struct command_line *out)
{
	struct source source = { .grammar = grammar, .line = out, .next = words };

	*out = (struct command_line){ .command = grammar->default_command };

	struct error *err = read_source(&source);

	vec_push(&out->operands, NULL);
	out->operands.count--;
	return err;
}

void command_line_warn_of_ignored_operands(const struct command_line *line, const char *reason)
{
	log_notice("%s%s'%s'%s ignored: %s", line->operands_file ?: "",
		   line->operands_file ? ": " : "", line->operands.items[0],
		   line->operands.count > 1 ? " and all after it are" : " is", reason);
}

static bool row_is_meant(const struct option_spec *row, const struct given_option *given)
{
	return given->by_letter ? row->letter == given->option->letter
				: strcmp(row->name, given->option->name) == 0;
}

void command_line_warn_of_ignored_options(const struct command_line *line,
					  const struct option_spec *general_options)
{
	auto_vec struct rows rows = {};
	auto_vec struct bytes names = {};
	const char *advice = "";

	options_visit(general_options, collect_row, &rows);
	options_visit(line->command->options, collect_row, &rows);
	vec_for_each(given, &line->options) {
		bool is_known = false;

		vec_for_each(row, &rows)
			is_known |= row_is_meant(*row, given);
		if (is_known)
			continue;
		text_add(&names, names.count ? ", " : "");
		if (given->by_letter)
			text_printf(&names, "-%c", given->option->letter);
		else
			text_printf(&names, "--%s", given->option->name);
		if (!strcmp(given->option->name, "output"))
			advice = !strcmp(line->command->name, "record")
					 ? "; -d names the recording"
					 : "; use > to write to a file";
	}
	if (names.count)
		log_notice("%s ignores %s, which other commands take%s", line->command->name,
			   text_string(&names), advice);
}

void command_line_free(struct command_line *line)
{
	words_free(&line->file_words);
	vec_free(&line->operands);
	vec_free(&line->options);
}

struct application {
	const struct given_option *given;
	char *args;
	struct error *err;
};

static void apply_to_row(void *context, const struct option_spec *row, size_t offset,
			 const char *heading)
{
	struct application *application = context;
	const struct given_option *given = application->given;

	(void)heading;
	if (!row_is_meant(row, given) || application->err)
		return;
	/* Before the command was known, another command's row may have said that it needs none. */
	if (row->value_name && !given->value && !option_value_is_optional(row))
		application->err =
			error_new("put it after the command, with its %s", row->value_name);
	else
		application->err = row->parse(row, given->value, application->args + offset);
}

struct error *command_line_apply(const struct command_line *line, const struct option_spec *table,
				 void *args)
{
	vec_for_each(given, &line->options) {
		struct application application = { .given = given, .args = args };

		options_visit(table, apply_to_row, &application);
		if (!application.err)
			continue;

		struct error *err = name_option(application.err, given);

		return given->file ? error_wrap(err, "%s", given->file) : err;
	}
	return NULL;
}

struct error *command_line_read_options(struct words *words, const struct option_spec *table,
					void *args)
{
	static const struct command *const no_commands[] = { NULL };
	static const struct option_spec no_options[] = { {} };
	const struct command command = { .name = "", .options = table };
	auto_cleanup(command_line_free) struct command_line line;

	vec_push(words, NULL);
	words->count--;

	struct error *err = command_line_parse(
		&(struct grammar){ no_commands, &command, no_options }, words->items, &line);

	if (!err && line.operands.count)
		return error_new("'%s' is no option; -F %s shows that function alone",
				 line.operands.items[0], line.operands.items[0]);
	return err ?: command_line_apply(&line, table, args);
}
