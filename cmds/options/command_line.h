/*
 * command_line: sorts the words of a command line into a command, options and operands.
 *
 * Options may precede the command. So parsing only recognises each option, in any command's table,
 * and command_line_apply() stores the values once the command is known.
 */
#pragma once

#include "cmds/command.h"
#include "cmds/options/option_file.h"

/* An option of this name is replaced by the words of the file that it names. */
#define OPTION_FILE_NAME "opt-file"

struct grammar {
	const struct command *const *commands; /* ends with NULL */
	const struct command *default_command;
	const struct option_spec *general_options;
};

struct given_option {
	const struct option_spec *option;
	bool by_letter;
	const char *value;
	const char *file; /* that it was read from, or NULL */
};

struct command_line {
	const struct command *command;
	bool command_given;
	VEC(struct given_option) options;
	struct words operands;     /* followed by NULL */
	const char *operands_file; /* that they were read from, or NULL */
	struct words file_words;   /* owns them */
};

/* `words` end with NULL and must outlive the result. */
struct error *command_line_parse(const struct grammar *grammar, char **words,
				 struct command_line *out);
void command_line_free(struct command_line *line);

/* These warn of options that only other commands take, and of operands that are not used. */
void command_line_warn_of_ignored_options(const struct command_line *line,
					  const struct option_spec *general_options);
void command_line_warn_of_ignored_operands(const struct command_line *line, const char *reason);

/* Fills `args` from those options that `table` has, in the order given. */
struct error *command_line_apply(const struct command_line *line, const struct option_spec *table,
				 void *args);

/* For words that are options of one table and nothing else. `args` then points into them. */
struct error *command_line_read_options(struct words *words, const struct option_spec *table,
					void *args);
