#include "tests/unit/support/random_trace.h"

#include <limits.h>

#define FUNCTION_COUNT 7
#define MOST_CALLS 120
#define NOT_SET (-1)

static const char *const names[FUNCTION_COUNT] = { "a", "bb", "ccc", "dddd", "e", "ff", "libc" };

struct call {
	int function, argument, entry, exit;
	struct call *first_child, *next;
	bool is_absent, is_kept;
};

struct wishes {
	char mode;      /* F, N or 0 */
	char switches;  /* + or - or 0 */
	char source;    /* + or - or 0 */
	int only_above; /* the condition on `mode` */
	int depth, time, size;
	bool is_target, is_hidden, is_traced;
};

struct model {
	unsigned short random[3];
	struct call calls[MOST_CALLS];
	int call_count, now;
	struct bytes sketch, options;
	struct wishes wishes[FUNCTION_COUNT];
	int depth, time, size;
	bool has_filter, has_mode, has_target, has_source, drops_library, is_on;
};

static int below(struct model *model, int limit)
{
	return (int)(nrand48(model->random) % limit);
}

static void pass_time(struct model *model)
{
	int ns = below(model, 3) * below(model, 4);

	model->now += ns;
	text_printf(&model->sketch, " +%d", ns);
}

static void grow(struct model *model, struct call **link, int depth)
{
	while (model->call_count < MOST_CALLS && below(model, 10) >= depth) {
		struct call *call = &model->calls[model->call_count++];

		pass_time(model);
		call->function = below(model, FUNCTION_COUNT);
		call->argument = below(model, 4);
		call->entry = model->now;
		text_printf(&model->sketch, " %s=%d(", names[call->function], call->argument);
		grow(model, &call->first_child, depth + 1);
		pass_time(model);
		call->exit = model->now;
		text_add(&model->sketch, " )");
		*link = call;
		link = &call->next;
	}
}

static void add_mode(struct model *model, int function, char mode)
{
	struct wishes *wishes = &model->wishes[function];

	wishes->mode = mode;
	wishes->only_above = below(model, 2) ? below(model, 3) : NOT_SET;
	model->has_filter |= mode == 'F';
	model->has_mode = true;
	text_printf(&model->options, " -%c %s", mode, names[function]);
	if (wishes->only_above != NOT_SET)
		text_printf(&model->options, "@if:arg1>%d", wishes->only_above);
}

static void add_option(struct model *model, bool may_hide)
{
	int function = below(model, FUNCTION_COUNT);
	struct wishes *wishes = &model->wishes[function];
	struct bytes *text = &model->options;
	const char *name = names[function];
	bool heads = below(model, 2);

	switch (below(model, may_hide ? 15 : 14)) {
	case 0:
	case 1:
		add_mode(model, function, heads ? 'F' : 'N');
		break;
	case 2:
		wishes->is_target = model->has_target = true;
		text_printf(text, " -C %s", name);
		break;
	case 3:
		text_printf(text, " -D %d", model->depth = 1 + below(model, 4));
		break;
	case 4:
		text_printf(text, " -t %dns", model->time = below(model, 30));
		break;
	case 5:
		text_printf(text, " -Z %d", model->size = 10 * below(model, 4));
		break;
	case 6:
		text_printf(text, " -T %s@depth=%d", name, wishes->depth = below(model, 4));
		break;
	case 7:
		text_printf(text, " -T %s@time=%d", name, wishes->time = below(model, 20));
		break;
	case 8:
		text_printf(text, " -T %s@size=%d", name, wishes->size = 10 * below(model, 4));
		break;
	case 9:
		wishes->is_traced = true;
		text_printf(text, " -T %s@trace", name);
		break;
	case 10:
		wishes->switches = heads ? '+' : '-';
		text_printf(text, " -T %s@trace_%s", name, heads ? "on" : "off");
		break;
	case 11:
		model->is_on = false;
		wishes->switches = '+';
		text_printf(text, " --trace=off -T %s@trace_on", name);
		break;
	case 12:
		wishes->source = heads ? '+' : '-';
		model->has_source |= heads;
		text_printf(text, " -L /%c.c%s", name[0], heads ? "" : "@hide");
		break;
	case 13:
		model->drops_library = true;
		text_add(text, " --no-libcall");
		break;
	default:
		wishes->is_hidden = true;
		text_printf(text, " -H %s", name);
	}
}

static int unless_set(int own, int inherited)
{
	return own == NOT_SET ? inherited : own;
}

/* Whether any of these siblings, or anything below them, is kept. */
static bool sift(const struct model *model, struct call *first, int outer_time, int outer_size)
{
	bool keeps_any = false;

	for (struct call *call = first; call; call = call->next) {
		const struct wishes *wishes = &model->wishes[call->function];
		const char *name = names[call->function];
		int size = unless_set(wishes->size, outer_size);

		call->is_absent = 10 * (int)strlen(name) < size ||
				  (model->drops_library && text_starts_with(name, "lib"));

		int time = call->is_absent ? outer_time : unless_set(wishes->time, outer_time);
		bool is_wanted = (wishes->is_target || !model->has_target) &&
				 call->exit - call->entry >= time;

		call->is_kept = sift(model, call->first_child, time, size) ||
				(!call->is_absent && (is_wanted || wishes->is_traced ||
						      (wishes->switches && model->has_mode)));
		keeps_any |= call->is_kept;
	}
	return keeps_any;
}

static void show_calls(struct model *model, const struct call *first, bool is_selected, int levels,
		       struct bytes *out);

static void show_frame(struct model *model, const struct call *call, int levels, struct bytes *out)
{
	auto_vec struct bytes inside = {};
	bool was_on = model->is_on;

	show_calls(model, call->first_child, true, levels - 1, &inside);
	if (!was_on && !model->is_on && !inside.count)
		return;
	text_printf(out, " %s", names[call->function]);
	if (was_on)
		text_printf(out, "=%d", call->argument);
	text_printf(out, "%s(@%d%s %s)@%d", was_on ? "" : "~", call->entry, text_string(&inside),
		    model->is_on ? "" : "~", call->exit);
}

static void show_call(struct model *model, const struct call *call, bool is_selected, int levels,
		      struct bytes *out)
{
	const struct wishes *wishes = &model->wishes[call->function];
	int mode = call->argument > wishes->only_above ? wishes->mode : 0;
	bool is_hidden = wishes->is_hidden || wishes->source == '-' ||
			 (model->has_source && !wishes->source);

	if (mode == 'N')
		return;
	if (mode == 'F') {
		is_selected = true;
		levels = model->depth;
	}
	if (is_selected)
		levels = unless_set(wishes->depth, levels);
	if (is_selected && wishes->switches)
		model->is_on = wishes->switches == '+';
	if (is_selected && levels > 0 && !is_hidden)
		show_frame(model, call, levels, out);
	else
		show_calls(model, call->first_child, is_selected, levels, out);
}

static void switch_unseen(struct model *model, const struct call *call)
{
	char switches = model->wishes[call->function].switches;

	if (switches && !call->is_absent)
		model->is_on = switches == '+';
	for (const struct call *child = call->first_child; child; child = child->next)
		switch_unseen(model, child);
}

static void show_calls(struct model *model, const struct call *first, bool is_selected, int levels,
		       struct bytes *out)
{
	for (const struct call *call = first; call; call = call->next) {
		if (call->is_absent)
			show_calls(model, call->first_child, is_selected, levels, out);
		else if (call->is_kept)
			show_call(model, call, is_selected, levels, out);
		else
			switch_unseen(model, call);
	}
}

struct random_trace random_trace_new(unsigned seed, bool may_hide)
{
	struct model model = { .random = { 1, (unsigned short)seed, (unsigned short)(seed >> 16) },
			       .depth = INT_MAX,
			       .is_on = true };
	auto_vec struct bytes expected = {};
	struct call *first = NULL;

	for (int i = 0; i < FUNCTION_COUNT; i++)
		model.wishes[i] =
			(struct wishes){ .depth = NOT_SET, .time = NOT_SET, .size = NOT_SET };
	grow(&model, &first, 0);
	for (int left = 1 + below(&model, 6); left > 0; left--)
		add_option(&model, may_hide);
	sift(&model, first, model.time, model.size);
	show_calls(&model, first, !model.has_filter, model.depth, &expected);
	return (struct random_trace){ text_string(&model.sketch), text_string(&model.options),
				      xstrdup(text_string(&expected) + (expected.count > 0)) };
}

void random_trace_free(struct random_trace *trace)
{
	free(trace->sketch);
	free(trace->options);
	free(trace->expected);
}
