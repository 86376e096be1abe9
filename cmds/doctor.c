/* doctor: tries each thing that calltrail asks of a machine, and says how to turn on the rest. */
#include "cmds/command.h"
#include "cmds/doctor/trials.h"
#include "utils/text.h"

static void print_row(const char *name, const char *verdict, const char *text)
{
	auto_free char *safe = text_escaped(text);

	printf("%-15s%-5s%s\n", name, verdict, safe);
}

static void print_cet(void)
{
	if (machine_has_shadow_stacks())
		print_row("CET", "on",
			  "record turns shadow stacks off; -p refuses a process with one");
	else
		print_row("CET", "off", "no shadow stacks here, so nothing has to be turned off");
}

static struct error *doctor_run(void *args, struct invocation *invocation)
{
	(void)args;
	for (const struct trial *trial = trials; trial->name; trial++) {
		struct error *err = trial->run();

		print_row(trial->name, err ? "no" : "yes", trial->serves);
		if (err)
			print_row("", "", err->message);
		if (err && trial->is_essential)
			invocation->exit_status = EXIT_FAILURE;
		error_free(err);
	}
	print_cet();
	return NULL;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "say what works on this machine, and how to turn on the rest",
	.options = (const struct option_spec[]){ {} },
	.run = doctor_run,
};
