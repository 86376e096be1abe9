#include "recorder/planning.h"

static struct capture_programs plan_capture(void *tracees, struct hooked_function *function,
					    struct call_destination destination)
{
	const struct pipeline *pipeline = ((struct tracees *)tracees)->pipeline;

	if (!arguments_wanted(pipeline->arguments))
		return (struct capture_programs){};

	auto_free char *name = function_table_label(&pipeline->table, function);
	auto_cleanup(words_free) struct words aliases = {};

	function_table_aliases(&pipeline->table, function, &aliases);
	function->capture = arguments_plan(
		pipeline->arguments,
		&(struct traced_function){
			.file = function->module->file,
			.address = function->address,
			.symbol = function->symbol,
			.name = name,
			.aliases = &aliases,
			.module_path = function->module->path,
			.is_library_call = function->library,
			.is_go = !function->library && function->module->go &&
				 go_program_holds(function->module->go, function->address),
			.defining_file = destination.module ? destination.module->file : NULL,
			.defining_address = destination.address,
		});
	if (!function->capture)
		return (struct capture_programs){};
	function->numbers = capture_plan_numbers(function->capture);
	return (struct capture_programs){ capture_plan_program(function->capture, false),
					  capture_plan_program(function->capture, true) };
}

static void leave_out(void *tracees, const struct hooked_function *function, const char *reason)
{
	notices_leave_out(((struct tracees *)tracees)->notices, function, reason);
}

static void gap(void *tracees, uint64_t count, const char *text)
{
	notices_gap(((struct tracees *)tracees)->notices, count, "%s", text);
}

struct planner_callbacks planning_callbacks(struct tracees *tracees)
{
	return (struct planner_callbacks){ tracees, plan_capture, leave_out, gap };
}
