#include "cmds/options/general_options.h"

#include "cmds/options/command_line.h"
#include "utils/log.h"

static struct error *parse_directory(const struct option_spec *option, const char *value,
				     void *field)
{
	struct invocation *invocation = field;

	(void)option;
	if (!*value)
		return error_new("the name of the directory is empty");
	invocation->directory = value;
	invocation->directory_given = true;
	return NULL;
}

static struct error *parse_color(const struct option_spec *option, const char *value, void *field)
{
	static const char *const modes[] = { "auto", "yes", "no", NULL };
	int mode = COLOR_AUTO;
	struct error *err = NULL;
	bool on;

	(void)option;
	if (option_read_switch(value, &on))
		mode = on ? COLOR_ALWAYS : COLOR_NEVER;
	else
		err = choice_find(value, modes, &mode);
	*(enum color_mode *)field = (enum color_mode)mode;
	return err;
}

static struct error *parse_verbose(const struct option_spec *option, const char *value, void *field)
{
	(void)option, (void)value, (void)field;
	log_raise_verbosity();
	return NULL;
}

static struct error *parse_domains(const struct option_spec *option, const char *value, void *field)
{
	(void)option, (void)field;
	log_limit_domains(value);
	return NULL;
}

static struct error *parse_logfile(const struct option_spec *option, const char *value, void *field)
{
	(void)option, (void)field;
	return log_to_file(value);
}

#define GENERAL(name, letter, value_name, parser, field, help)                                     \
	OPTION(name, letter, value_name, parser, struct general_args, field, help)

const struct option_spec general_option_table[] = {
	GENERAL("data", 'd', "DIR", parse_directory, invocation,
		"the directory of the recording (default: calltrail.data)"),
	GENERAL(OPTION_FILE_NAME, 0, "FILE", parse_nothing, invocation,
		"read options from FILE, which may also name the command and the program"),
	GENERAL("color", 0, "WHEN", parse_color, invocation.output.color,
		"yes, no or auto (default)"),
	GENERAL("no-pager", 0, NULL, parse_flag, invocation.output.no_pager,
		"do not start a pager"),
	GENERAL("verbose", 'v', NULL, parse_verbose, invocation,
		"print diagnostics; repeat for more"),
	GENERAL("debug", 0, NULL, parse_verbose, invocation, NULL),
	GENERAL("debug-domain", 0, "LIST", parse_domains, invocation,
		"print diagnostics of these domains only; LIST is DOMAIN[:LEVEL],... and a domain "
		"is a name such as plan"),
	GENERAL("logfile", 0, "FILE", parse_logfile, invocation,
		"append notices and diagnostics to FILE"),
	GENERAL("help", 'h', NULL, parse_flag, help,
		"list the options of a command, or the commands if none is given"),
	GENERAL("usage", 0, NULL, parse_flag, usage, "list the commands"),
	GENERAL("version", 'V', NULL, parse_flag, version, "print the version"),
	{},
};
