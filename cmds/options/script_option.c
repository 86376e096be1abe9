#include "cmds/options/script_option.h"

#include "cmds/options/command_line.h"
#include "utils/text.h"

/* What follows the sign of a comment, or NULL. */
static const char *comment_in(const char *line)
{
	line += strspn(line, " \t" BYTE_ORDER_MARK);
	if (*line != '#' && !text_starts_with(line, "--"))
		return NULL;
	line += strspn(line, *line == '#' ? "#" : "-");
	return line + strspn(line, " \t");
}

static const char *options_in(const char *comment)
{
	if (text_starts_with(comment, "uftrace-option:") ||
	    text_starts_with(comment, "calltrail-option:"))
		return strchr(comment, ':') + 1;
	return NULL;
}

/* After a backslash at the end of a line, they go on in the next comment. */
static struct error *read_words(const char *path, struct words *words)
{
	auto_fclose FILE *file = fopen(path, "re");
	auto_free char *line = NULL;
	auto_vec struct bytes text = {};
	size_t capacity = 0;

	for (bool goes_on = false; file && getline(&line, &capacity, file) > 0;) {
		const char *comment = comment_in(line) ?: "";
		const char *options = goes_on ? comment : options_in(comment);

		if (!options)
			continue;
		bytes_add(&text, options, strcspn(options, "\r\n"));
		goes_on = text.count && vec_last(&text) == '\\';
		if (!goes_on)
			break;
		vec_last(&text) = ' ';
	}
	if (!file || ferror(file))
		return error_errno("cannot read %s", path);
	return words_split(text_string(&text), words);
}

/* One that comes with calltrail, for a bare name that is not in this folder. It is never freed. */
static char *find_bundled(const char *name)
{
	static const char *const folders[] = { "../share/calltrail/scripts", "scripts" };
	auto_free char *tool = realpath("/proc/self/exe", NULL);

	if (!tool || strchr(name, '/') || !access(name, F_OK))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		auto_free char *path = xasprintf("%.*s%s/%s", (int)(path_base(tool) - tool), tool,
						 folders[i], name);

		if (!access(path, F_OK))
			return realpath(path, NULL);
	}
	return NULL;
}

struct error *script_option_apply(struct script_option *option, const char *path,
				  const struct option_spec *table, void *args)
{
	if (option->path)
		return error_new("there is a script already: %s", option->path);
	option->path = path = find_bundled(path) ?: path;

	const struct command command = { .name = "record", .options = table };
	const struct command *const commands[] = { &command, NULL };
	const struct grammar grammar = { commands, &command, (const struct option_spec[]){ {} } };
	auto_cleanup(command_line_free) struct command_line line = {};
	struct error *err = read_words(path, &option->words);

	if (err)
		return err;
	vec_push(&option->words, NULL);
	err = command_line_parse(&grammar, option->words.items, &line)
		      ?: command_line_apply(&line, table, args);
	if (!err && line.operands.count)
		err = error_new("'%s' is no option", line.operands.items[0]);
	return err ? error_wrap(err, "the options in %s", path) : NULL;
}
