/* main: picks the command and runs it. The one place that prints an error and ends the tool. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "cmds/options/command_line.h"
#include "cmds/options/general_options.h"
#include "trace/recording.h"
#include "utils/log.h"
#include "utils/suggest.h"
#include "utils/text.h"

/* In the order of --help. */
static const struct command *const commands[] = {
	&record_command, &live_command,     &slower_command,
	&top_command,    &snapshot_command, &replay_command,
	&report_command, &graph_command,    &why_command,
	&info_command,   &dump_command,     &tui_command,
	&script_command, &patches_command,  &symbolize_command,
	&recv_command,   &doctor_command,   NULL,
};

static const struct grammar grammar = { commands, &live_command, general_option_table };

/* This fits a screen of 24 lines, with the prompt that follows it. */
static void print_usage(void)
{
	printf("usage: calltrail [COMMAND] [OPTION...] [PROGRAM [ARGUMENT...]]\n\n"
	       "Traces the function calls of a program that was not rebuilt for it.\n\n"
	       "Commands:\n");
	for (const struct command *const *command = commands; *command; command++)
		printf("  %-10s %s\n", (*command)->name, (*command)->summary);
	printf("`calltrail COMMAND --help` lists the options of a command.\n");
}

static void print_command_help(const struct command *command)
{
	printf("usage: calltrail %s [OPTION...]%s%s\n\n%s: %s\n", command->name,
	       command->operands ? " " : "", command->operands ?: "", command->name,
	       command->summary);
	options_print_help(command->options, "Options", stdout);
	options_print_help(general_option_table, "General", stdout);
}

static char *join_words(char **words)
{
	struct bytes text = {};

	for (char **word = words; *word; word++) {
		text_add(&text, word == words ? "" : " ");
		text_add(&text, *word);
	}
	return text_string(&text);
}

/* A mistyped command is taken for a program, and fails as one that is not there. */
static struct error *suggest_command(struct error *err, const char *word)
{
	struct suggestions near = { .wanted = word };

	if (strchr(word, '/') || access(word, F_OK) == 0)
		return err;
	for (const struct command *const *command = commands; *command; command++)
		suggestions_offer(&near, (*command)->name);
	suggestions_offer(&near, "--help");
	suggestions_offer(&near, "--version");

	auto_free char *hint = suggestions_finish(&near);

	if (!*hint)
		return err;

	struct error *longer = error_new("%s\n%s is no command either%s", err->message, word, hint);

	error_free(err);
	return longer;
}

static struct error *run_command(const struct command_line *line, struct invocation *invocation)
{
	static char *no_words[] = { NULL };
	/* What the parsers hang on the arguments lives as long as the process. */
	static void *args;
	const struct command *command = line->command;

	invocation->words = command->operands ? line->operands.items : no_words;
	invocation->word_count = command->operands ? line->operands.count : 0;
	if (!command->operands && line->operands.count) {
		if (recording_exists(line->operands.items[0]))
			return error_new(
				"%s takes options only, not '%s'; a recording is named with -d",
				command->name, line->operands.items[0]);
		command_line_warn_of_ignored_operands(line, "this command takes options only");
	}
	command_line_warn_of_ignored_options(line, general_option_table);
	args = xcalloc(1, MAX(command->args_size, 1));

	struct error *err =
		command_line_apply(line, command->options, args) ?: command->run(args, invocation);

	if (err && err->code == ENOENT && !line->command_given && line->operands.count)
		return suggest_command(err, line->operands.items[0]);
	return err;
}

static struct error *run(char **argv, struct general_args *general)
{
	auto_cleanup(command_line_free) struct command_line line;

	/* A program of that name is run as ./help. */
	if (argv[1] && !strcmp(argv[1], "help"))
		argv[1] = "--help";

	struct error *err = command_line_parse(&grammar, argv + 1, &line);

	err = err ?: command_line_apply(&line, general_option_table, general);
	if (err)
		return err;
	if (general->help && line.command_given)
		print_command_help(line.command);
	else if (general->help)
		print_usage();
	else if (general->version)
		printf("calltrail %s\n", CALLTRAIL_VERSION_LINE);
	else if (general->usage || !argv[1])
		print_usage();
	else
		err = run_command(&line, &general->invocation);
	if (!err && fflush(stdout) != 0)
		err = error_errno("cannot write the output");
	return err;
}

/* The way the traced program ended, so that a shell sees the same. The core dump was its own. */
static int end_by_signal(int number)
{
	sigset_t only;

	setrlimit(RLIMIT_CORE, &(struct rlimit){});
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	return 128 + number;
}

int main(int argc, char **argv)
{
	if (argc < 1)
		return EXIT_FAILURE;

	auto_free char *command_line = join_words(argv);
	bool is_uftrace = strcmp(path_base(argv[0]), "uftrace") == 0;
	struct general_args general = { .invocation = {
						.directory = is_uftrace ? "uftrace.data"
									: "calltrail.data",
						.command_line = command_line,
					} };
	struct error *err = run(argv, &general);
	int status = general.invocation.exit_status;

	/* A reader that has seen enough, such as head, is no failure. */
	if (err && err->code != EPIPE) {
		log_error(err);
		status = status ?: EXIT_FAILURE;
	}
	error_free(err);
	if (general.invocation.exit_signal)
		return end_by_signal(general.invocation.exit_signal);
	return status;
}
