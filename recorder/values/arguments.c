#include "recorder/values/arguments.h"

#include "binary/elf/debug_file.h"
#include "binary/elf/linkage.h"
#include "binary/names/clone_names.h"
#include "patch/function_table.h"
#include "patch/runtimes/libc_types.h"
#include "patch/runtimes/signatures.h"
#include "recorder/values/arguments_events.h"
#include "recorder/values/arguments_specs.h"
#include "utils/log.h"
#include "utils/suggest.h"
#include "utils/text.h"

enum {
	DEFAULT_STRING_SIZE = 256,
	LARGEST_STRING_SIZE = 56 << 10,
};

/* The two ends of a call, as indexes. */
enum {
	AT_ENTRY,
	AT_RETURN,
	ENDS
};

struct capture_plan {
	struct capture_program programs[ENDS];
	struct event_positions positions[ENDS];
	struct plain_numbers *numbers; /* for each end, or NULL */
	VEC(struct type *) types;      /* those made for specs */
};

/* What became of an -A or -R item. */
struct outcome {
	bool has_matched, has_captured, was_reported;
	struct elf_file *file; /* of the last function that it matched */
	struct suggestions near;
};

struct arguments {
	struct items own[ENDS]; /* of -A and -R */
	VEC(struct outcome) outcomes[ENDS];
	struct items all; /* the triggers that capture, then the above: copies that own nothing */
	size_t trigger_count;
	bool automatic, wants_stacks, has_told_of_clone;
	size_t string_size;
	struct watches watches;
	struct known_modules modules;
	struct map enums; /* by the address of a spec's type name: whether it was ever found */
	VEC(struct capture_plan *) plans;
	struct bytes payload;
};

/* One function, while its plan is made. */
struct planning {
	struct arguments *arguments;
	const struct traced_function *function;
	struct capture_plan *plan;
	struct value_choice *choice; /* in place of that */
	struct actions actions;
	bool is_automatic[ENDS];
	bool sought_signature, has_signature;
	struct signature signature;
};

static struct error *parse_items(struct arguments *arguments, const struct spec_list *uses,
				 struct pattern_style style, int end)
{
	struct items *items = &arguments->own[end];

	vec_for_each(use, uses) {
		struct error *err = items_parse(use->value, style,
						end ? ACTION_RETVAL : ACTION_ARGUMENT, items);

		if (err)
			return error_wrap(err, "-%c", use->letter);
	}
	vec_for_each(item, items) {
		vec_push(&arguments->all, *item);
		vec_push(&arguments->outcomes[end],
			 (struct outcome){ .near.wanted = item->pattern.text });
	}
	return NULL;
}

static struct error *read_options(struct arguments *arguments, const struct capture_config *options,
				  struct pattern_style style)
{
	struct error *err = parse_items(arguments, &options->arguments, style, AT_ENTRY);

	if (!err)
		err = parse_items(arguments, &options->results, style, AT_RETURN);
	for (size_t i = 0; !err && i < arguments->all.count; i++)
		err = specs_check_registers(&arguments->all.items[i]);
	for (size_t i = 0; !err && i < options->watches.count; i++)
		if ((err = watches_add(&arguments->watches, options->watches.items[i].value)))
			err = error_wrap(err, "-W");
	if (options->string_size > LARGEST_STRING_SIZE)
		log_notice("--string-size: a string holds %d bytes at most", LARGEST_STRING_SIZE);
	arguments->string_size =
		MIN(options->string_size ?: DEFAULT_STRING_SIZE, LARGEST_STRING_SIZE);
	arguments->automatic = options->automatic;
	arguments->wants_stacks = options->wants_stacks;
	return err;
}

struct error *arguments_new(const struct capture_config *options, struct pattern_style style,
			    const struct items *triggers, const char *symbol_directory,
			    struct arguments **out)
{
	struct arguments *arguments = xcalloc(1, sizeof(*arguments));
	uint32_t reads = 0;

	arguments->modules.symbol_directory = symbol_directory;
	arguments->modules.style = style.demangle;
	vec_for_each(item, triggers) {
		if (item->actions.flags & CAPTURING_ACTIONS)
			vec_push(&arguments->all, *item);
		reads |= item->actions.reads;
	}
	arguments->trigger_count = arguments->all.count;

	struct error *err = read_options(arguments, options, style);

	if (err) {
		arguments_free(arguments);
		return err;
	}
	events_check_counters(reads);
	*out = arguments;
	return NULL;
}

static void plan_free(struct capture_plan *plan)
{
	for (int end = 0; end < ENDS; end++)
		capture_program_free(&plan->programs[end]);
	vec_for_each(type, &plan->types)
		free(*type);
	vec_free(&plan->types);
	free(plan->numbers);
	free(plan);
}

void arguments_free(struct arguments *arguments)
{
	if (!arguments)
		return;
	for (int end = 0; end < ENDS; end++) {
		vec_for_each(outcome, &arguments->outcomes[end])
			free(suggestions_finish(&outcome->near));
		vec_free(&arguments->outcomes[end]);
		items_free(&arguments->own[end]);
	}
	vec_for_each(plan, &arguments->plans)
		plan_free(*plan);
	vec_free(&arguments->plans);
	vec_free(&arguments->all);
	vec_free(&arguments->payload);
	map_free(&arguments->enums);
	watches_free(&arguments->watches);
	known_modules_free(&arguments->modules);
	free(arguments);
}

bool arguments_wanted(const struct arguments *arguments)
{
	return arguments->all.count || arguments->automatic || arguments->wants_stacks ||
	       arguments->watches.of_cpu || arguments->watches.variables.count;
}

bool arguments_spell_out(const struct arguments *arguments, const char *name)
{
	vec_for_each(item, &arguments->all)
		if (item_spells_out(item, name))
			return true;
	return false;
}

static bool find_in_dwarf(struct planning *planning, struct elf_file *file, uint64_t address)
{
	struct signatures *signatures =
		file && address ? known_signatures(&planning->arguments->modules, file) : NULL;

	return signatures && signatures_find(signatures, address, &planning->signature);
}

/*
 * The table comes before a separate debug file: it names flags, and libc's DWARF takes long to
 * unpack. It does not speak for a local function that happens to have the same name.
 */
static bool find_signature(struct planning *planning)
{
	const struct traced_function *function = planning->function;
	bool is_call = function->is_library_call;
	struct elf_file *file = is_call ? function->defining_file : function->file;
	uint64_t address = is_call ? function->defining_address : function->address;
	struct export export;

	if (file && debug_file_holds(file, DEBUG_DWARF) && find_in_dwarf(planning, file, address))
		return true;
	if ((is_call || linkage_exports(file, function->symbol, &export, 1)) &&
	    runtimes_find_signature(function->symbol, &planning->signature))
		return true;
	return find_in_dwarf(planning, file, address);
}

static const struct signature *signature_of(struct planning *planning)
{
	if (!planning->sought_signature)
		planning->has_signature = find_signature(planning);
	planning->sought_signature = true;
	return planning->has_signature ? &planning->signature : NULL;
}

static const struct type *find_enum(struct planning *planning, const char *name)
{
	const struct traced_function *function = planning->function;
	struct elf_file *files[] = { function->file, function->defining_file };
	const struct type *found = libc_type(name), *own = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(files) && files[i] && !own && (!i || !found); i++) {
		struct signatures *signatures =
			known_signatures(&planning->arguments->modules, files[i]);

		if (signatures)
			own = signatures_find_enum(signatures, name,
						   i ? function->defining_address
						     : function->address);
	}
	found = own ?: found;
	if (found && found->kind != TYPE_ENUM)
		found = NULL;
	*map_insert(&planning->arguments->enums, (uintptr_t)name) |= found != NULL;
	return found;
}

/* The user counts the parameters of the source, which a clone may have elsewhere or not at all. */
static void place_in_clone(struct planning *planning, const struct arg_spec *spec,
			   struct parameter *value)
{
	const struct signature *signature = signature_of(planning);
	unsigned number = 0;

	if (!signature) {
		if (!planning->arguments->has_told_of_clone)
			log_notice("%s is a clone, which may lack some parameters of its source: "
				   "without -g, argN means the Nth that it has",
				   planning->function->symbol);
		planning->arguments->has_told_of_clone = true;
		return;
	}
	vec_for_each(parameter, &signature->parameters) {
		if (type_is_float(parameter->type) != (spec->source == ARG_FLOAT) ||
		    ++number != spec->number)
			continue;
		if (spec->format_given || !type_is_scalar(parameter->type))
			value->place = parameter->place;
		else
			*value = *parameter;
		if (spec->format_given && value->place.count == 1)
			value->place.pieces[0].size =
				MIN(MAX(value->place.pieces[0].size, value->type->size),
				    sizeof(uint64_t));
	}
}

static void add_spec(struct planning *planning, const struct arg_spec *spec, bool is_hidden)
{
	struct capture_plan *plan = planning->plan;

	vec_push(&plan->types, xmalloc(sizeof(struct type)));

	struct parameter value = spec_parameter(
		spec, spec->format == 'e' ? find_enum(planning, spec->type_name) : NULL,
		spec->format_given ? NULL : signature_of(planning), vec_last(&plan->types));
	bool is_numbered = spec->source == ARG_INTEGER && !type_is_float(value.type);

	if (planning->function->is_go)
		spec_adapt_to_go(spec, signature_of(planning), &value);
	else if (spec->source != ARG_RETURN && !spec->register_count && !spec->stack_word &&
		 clone_changes_parameters(planning->function->symbol))
		place_in_clone(planning, spec, &value);
	capture_program_add_value(&plan->programs[spec->source == ARG_RETURN], &value,
				  is_numbered ? (uint8_t)spec->number : 0, is_hidden);
}

/* With `only`, just the parameter that counts as that argN, hidden. */
static void add_parameters(struct planning *planning, const struct signature *signature,
			   unsigned only)
{
	unsigned number = 0;

	vec_for_each(parameter, &signature->parameters) {
		bool is_numbered = !type_is_float(parameter->type) && ++number <= UINT8_MAX;
		struct parameter value = *parameter;

		if (only && (!is_numbered || number != only))
			continue;
		if (only)
			value.pointee = NULL;
		capture_program_add_value(&planning->plan->programs[AT_ENTRY], &value,
					  is_numbered ? (uint8_t)number : 0, only);
	}
}

/* Values describe themselves there, and lie in no register. */
static void choose_values(struct value_choice *choice, const struct arg_specs *specs,
			  bool is_automatic, int end)
{
	if (end == AT_RETURN)
		choice->shows_result = specs->count || is_automatic;
	else if (!specs->count && is_automatic)
		choice->shown = UINT64_MAX;
	vec_for_each(spec, specs) {
		if (spec->number >= sizeof(choice->formats))
			continue;
		choice->shown |= spec->number ? 1ULL << (spec->number - 1) : 0;
		choice->formats[spec->number] = spec->format_given ? spec->format : '\0';
	}
}

/* Returns whether anything is known of this end, be it only that it has no values. */
static bool add_values(struct planning *planning, int end)
{
	const struct traced_function *function = planning->function;
	auto_vec struct arg_specs specs = {};

	items_merge_specs(&planning->arguments->all, function->name, function->module_path,
			  function->is_library_call, end == AT_RETURN, &specs);
	if (planning->choice) {
		choose_values(planning->choice, &specs, planning->is_automatic[end], end);
		return true;
	}
	vec_for_each(spec, &specs)
		add_spec(planning, spec, false);
	if (specs.count || !planning->is_automatic[end])
		return specs.count;

	const struct signature *signature = signature_of(planning);

	if (signature && end == AT_ENTRY)
		add_parameters(planning, signature, 0);
	else if (signature && signature->result.type->kind != TYPE_VOID)
		capture_program_add_value(&planning->plan->programs[end], &signature->result, 0,
					  false);
	return signature;
}

static bool has_argument(const struct capture_program *program, unsigned number)
{
	vec_for_each(field, &program->fields)
		if (field->argument == number)
			return true;
	return false;
}

static void add_condition(struct planning *planning)
{
	const struct capture_program *program = &planning->plan->programs[AT_ENTRY];
	const struct condition *condition = &planning->actions.condition;
	struct arg_spec spec = { ARG_INTEGER, condition->argument, 'd', true, .size = 8 };

	if (!(planning->actions.flags & ACTION_CONDITION) || has_argument(program, spec.number))
		return;
	if (signature_of(planning))
		add_parameters(planning, &planning->signature, spec.number);
	if (!has_argument(program, spec.number))
		add_spec(planning, &spec, true);
}

static bool names_function(const struct item *item, const struct traced_function *function)
{
	return item_matches(item, function->name, function->module_path, function->is_library_call);
}

static void read_triggers(struct planning *planning)
{
	const struct arguments *arguments = planning->arguments;

	for (size_t i = 0; i < arguments->trigger_count; i++) {
		const struct item *item = &arguments->all.items[i];

		if (!names_function(item, planning->function))
			continue;
		planning->actions.flags |= item->actions.flags;
		planning->actions.reads |= item->actions.reads;
		if (item->actions.flags & ACTION_CONDITION)
			planning->actions.condition =
				item_actions_for(item, planning->function->name).condition;
	}
}

static void plan_values(struct planning *planning, int end)
{
	struct arguments *arguments = planning->arguments;
	auto_vec VEC(struct outcome *) matched = {};

	planning->is_automatic[end] =
		arguments->automatic || (planning->actions.flags & ACTION_AUTO_ARGS);
	for (size_t i = 0; i < arguments->own[end].count; i++) {
		const struct item *item = &arguments->own[end].items[i];
		struct outcome *outcome = &arguments->outcomes[end].items[i];

		if (names_function(item, planning->function)) {
			vec_push(&matched, outcome);
			planning->is_automatic[end] |= !item->specs.count;
		} else if (!outcome->has_matched &&
			   strcmp(planning->function->name, item->pattern.text) != 0) {
			suggestions_offer(&outcome->near, planning->function->name);
		}
	}

	bool is_known = add_values(planning, end);

	vec_for_each(outcome, &matched) {
		(*outcome)->has_matched = true;
		(*outcome)->file = planning->function->file;
		(*outcome)->has_captured |= is_known;
	}
}

static void plan_numbers(struct capture_plan *plan, int end)
{
	struct plain_numbers numbers = capture_program_numbers(&plan->programs[end]);

	if (!numbers.count)
		return;
	plan->numbers = plan->numbers ?: xcalloc(ENDS, sizeof(numbers));
	plan->numbers[end] = numbers;
}

static bool is_spelt_out(const struct arguments *arguments, const char *name)
{
	vec_for_each(item, &arguments->all)
		if (!strcmp(item->pattern.text, name))
			return true;
	return false;
}

const struct capture_plan *arguments_plan(struct arguments *arguments,
					  const struct traced_function *given)
{
	struct traced_function as_named = *given, *function = &as_named;

	for (size_t i = 0; given->aliases && i < given->aliases->count; i++)
		if (!is_spelt_out(arguments, function->name) &&
		    is_spelt_out(arguments, given->aliases->items[i]))
			function->name = given->aliases->items[i];

	struct capture_plan *plan = xcalloc(1, sizeof(*plan));
	struct planning planning = { .arguments = arguments, .function = function, .plan = plan };

	read_triggers(&planning);
	for (int end = 0; end < ENDS; end++) {
		struct event_wishes wishes = { &arguments->watches, planning.actions.reads,
					       end == AT_ENTRY &&
						       (planning.actions.flags & ACTION_CALLSITE),
					       end == AT_ENTRY && arguments->wants_stacks };

		plan->programs[end].string_size = arguments->string_size;
		events_compile(&wishes, &arguments->modules, function->file, &plan->programs[end],
			       &plan->positions[end]);

		bool has_events =
			plan->programs[end].fixed_size || arguments->watches.variables.count;

		plan_values(&planning, end);
		if (end == AT_ENTRY)
			add_condition(&planning);
		capture_program_finish(&plan->programs[end]);
		if (!has_events)
			plan_numbers(plan, end);
	}
	signature_free(&planning.signature);
	if (!plan->programs[AT_ENTRY].code.count && !plan->programs[AT_RETURN].code.count) {
		plan_free(plan);
		return NULL;
	}
	vec_push(&arguments->plans, plan);
	return plan;
}

void arguments_choose(struct arguments *arguments, const struct traced_function *function,
		      struct value_choice *out)
{
	struct planning planning = { .arguments = arguments, .function = function, .choice = out };

	*out = (struct value_choice){};
	read_triggers(&planning);
	for (int end = 0; end < ENDS; end++)
		plan_values(&planning, end);
	if (planning.actions.flags & ACTION_CONDITION)
		out->hidden = 1ULL << (planning.actions.condition.argument - 1) & ~out->shown;
	out->wants_events = (planning.actions.flags & (ACTION_READ | ACTION_CALLSITE)) ||
			    arguments->watches.of_cpu || arguments->watches.variables.count;
}

size_t arguments_string_size(const struct arguments *arguments)
{
	return arguments->string_size;
}

struct cursor capture_plan_program(const struct capture_plan *plan, bool of_return)
{
	return cursor_over(plan->programs[of_return].code.items,
			   plan->programs[of_return].code.count);
}

const struct plain_numbers *capture_plan_numbers(const struct capture_plan *plan)
{
	return plan->numbers;
}

void arguments_decode(struct arguments *arguments, struct capture_history **history,
		      const struct capture_sample *sample, const struct capture_sink *sink)
{
	const struct capture_plan *plan = sample->plan;
	struct capture_output output = { &plan->programs[sample->is_return], sample->data,
					 sample->size, &arguments->modules, sink };
	struct captured_events source = { &output, sample, &plan->positions[sample->is_return],
					  &arguments->watches };

	if (sample->size < output.program->fixed_size) {
		sink->call(sink->context, NULL, 0);
		return;
	}
	arguments->payload.count = 0;
	capture_output_values(&output, &arguments->payload);
	events_deliver(&source, history, &arguments->payload);
}

void arguments_describe(const struct arguments *arguments,
			void (*visit)(void *context, const char *key, const char *value),
			void *context)
{
	static const char *const keys[ENDS] = { "argspec", "retspec" };
	static const uint32_t actions[ENDS] = { ACTION_ARGUMENT, ACTION_RETVAL };

	for (int end = 0; end < ENDS; end++) {
		auto_vec struct bytes text = {};

		for (size_t i = 0; i < arguments->trigger_count; i++)
			if (arguments->all.items[i].actions.flags &
			    (actions[end] | ACTION_AUTO_ARGS))
				text_printf(&text, ";%s", arguments->all.items[i].text);
		vec_for_each(item, &arguments->own[end])
			text_printf(&text, ";%s", item->text);
		if (text.count)
			visit(context, keys[end], text_string(&text) + 1);
	}
	if (arguments->automatic)
		visit(context, "auto_args", "true");
}

static void report_outcome(const struct arguments *arguments, char option, const struct item *item,
			   struct outcome *outcome, struct absence_explainer explainer)
{
	if (outcome->has_captured || outcome->was_reported)
		return;
	outcome->was_reported = true;
	if (outcome->has_matched) {
		log_notice(
			"-%c %s: no types are known; %s, or give a spec as in %s@%s", option,
			item->text,
			absence_of_debug_info(outcome->file, arguments->modules.symbol_directory),
			item->pattern.text, option == 'A' ? "arg1" : "retval");
		return;
	}

	auto_free char *action = item_suggest_action(item),
		       *name = suggestions_finish(&outcome->near);
	auto_free char *cause =
		item->module ? NULL : absence_explain(explainer, item->pattern.text);

	outcome->near.count = 0;
	log_notice("-%c %s matches no function%s", option, item->text, *action ? action : cause ?: name);
}

void arguments_report_unmatched(struct arguments *arguments, struct absence_explainer explainer)
{
	for (int end = 0; end < ENDS; end++)
		for (size_t i = 0; i < arguments->own[end].count; i++)
			report_outcome(arguments, end == AT_ENTRY ? 'A' : 'R',
				       &arguments->own[end].items[i],
				       &arguments->outcomes[end].items[i], explainer);
	vec_for_each(item, &arguments->all) {
		vec_for_each(spec, &item->specs) {
			const uint64_t *was_found =
				map_find(&arguments->enums, (uintptr_t)spec->type_name);

			if (was_found && !*was_found)
				log_notice("%s: no enum is called %s (build with -g), so numbers "
					   "are shown",
					   item->text, spec->type_name);
		}
	}
	watches_report_unmatched(&arguments->watches);
}
