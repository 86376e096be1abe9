#include "cmds/options/capture_options.h"

#include "recorder/values/arguments.h"

#define WHOLE_FIELD(name, letter, help)                                                            \
	{                                                                                          \
		name, letter, "FUNC[@MODULE]", parse_repeated, 0, help, NULL                       \
	}

const struct option_spec selection_option_table[] = {
	WHOLE_FIELD("patch", 'P',
		    "trace the functions that match, in the executable or in the libraries whose "
		    "names start with MODULE; @. is every module (default: .)"),
	WHOLE_FIELD(
		"unpatch", 'U',
		"do not trace the functions that match; the last -P or -U that matches decides"),
	{},
};

#define ROW(name, letter, value_name, parser, field, help)                                         \
	OPTION(name, letter, value_name, parser, struct capture_config, field, help)

const struct option_spec argument_option_table[] = {
	ROW("argument", 'A', "FUNC[@SPEC,..]", parse_repeated, arguments,
	    "record FUNC's arguments"),
	ROW("retval", 'R', "FUNC[@SPEC]", parse_repeated, results, "record FUNC's return value"),
	ROW("auto-args", 'a', NULL, parse_flag, automatic,
	    "record the arguments and return value of every function whose types are known"),
	ROW("watch", 'W', "cpu|var:NAME", parse_repeated, watches,
	    "record when the CPU or a global variable has changed"),
	ROW("string-size", 0, "SIZE", parse_size, string_size,
	    "keep up to SIZE bytes of a string (default: 256)"),
	{},
};
