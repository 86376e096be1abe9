#include "patch/modes.h"

#include "arch/arch.h"
#include "wire/pool.h"

/* Each call within a followed depth costs more, and few are hidden beyond this one. */
#define DEEPEST_FOLLOWED 20

#define INSTRUCTIONS_TO_READ 64
#define SCOPE_ACTIONS (ACTION_FILTER | ACTION_NOTRACE | ACTION_DEPTH)

uint8_t modes_levels(uint32_t depth)
{
	return depth <= DEEPEST_FOLLOWED ? (uint8_t)depth : SCOPE_ANY_LEVELS;
}

/* With -L or size=, a call may not count as a level. With time=, a hidden one rules its callees. */
bool modes_can_hide(const struct filter_rules *rules)
{
	const struct filter_table *table = filter_rules_table(rules);

	return ((table->flags & SCOPE_ACTIONS) || table->depth <= DEEPEST_FOLLOWED) &&
	       !(table->flags & (ACTION_SIZE | ACTION_TIME)) && !filter_rules_need_source(rules);
}

/* Compiled code passes nothing in the flags, but hand-written code may. False if in doubt. */
static bool flags_are_dead_at(const struct elf_file *file, uint64_t address)
{
	for (int i = 0; i < INSTRUCTIONS_TO_READ; i++) {
		struct cursor code = elf_file_bytes(file, address);
		struct arch_instruction instruction;

		if (!cursor_left(&code) ||
		    !ARCH_HOST.skim(code.at, cursor_left(&code), address, &instruction))
			return false;
		if (instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP) {
			address = instruction.target;
			continue;
		}
		if (instruction.flow != FLOW_NEXT)
			return instruction.flow == FLOW_INDIRECT_CALL ||
			       (instruction.flow == FLOW_INDIRECT_JUMP &&
				(instruction.traits & TRAIT_USES_TARGET));

		enum flags_use use = ARCH_HOST.flags_use(code.at, &instruction);

		if (use != FLAGS_UNREAD)
			return use == FLAGS_REPLACED;
		address += instruction.size;
	}
	return false;
}

static void give_role(struct plan_patch *patch, const struct filter_table *rules,
		      const struct function_rule *rule)
{
	patch->scope_role = SCOPE_FOLLOWED | (rule->flags & ACTION_FILTER ? SCOPE_SELECTS : 0) |
			    (rule->flags & ACTION_NOTRACE ? SCOPE_MUTES : 0) |
			    (rule->flags & (ACTION_FILTER | ACTION_DEPTH) ? SCOPE_SETS_LEVELS : 0) |
			    (rule->flags & ACTION_CONDITION ? SCOPE_IS_CONDITIONAL : 0);
	patch->levels =
		modes_levels(rule->flags & ACTION_DEPTH ? rule->actions->depth : rules->depth);
}

/* A call with an action matters wherever it is, but for a match of -N inside another. */
static bool may_skip(const struct filter_table *rules, const struct function_rule *rule)
{
	return !rule->flags || (rule->flags == ACTION_NOTRACE && rules->depth == UINT32_MAX &&
				(rules->flags & SCOPE_ACTIONS) == ACTION_NOTRACE);
}

static void give_counter(const struct hook_modes *modes, struct plan_patch *patch)
{
	patch->counter = patch->id * modes_counters_per_function(modes);
	patch->stub_parts |= STUB_COUNTS;
	if (modes->counts_hidden && (patch->stub_parts & STUB_HIDES))
		patch->stub_parts |= STUB_COUNTS_HIDDEN;
	if (modes->counting == COUNT_ALWAYS)
		patch->flags |= PATCH_COUNTED;
}

bool modes_has_counter(const struct hook_modes *modes, uint32_t id)
{
	return modes->counting && (id + 1) * modes_counters_per_function(modes) <= MOST_COUNTERS &&
	       (modes->counting == COUNT_ALWAYS || id < POOL_CULLABLE_IDS);
}

static void apply(struct hook_modes *modes, struct function_table *table,
		  const struct module_file *module, struct plan_patch *patch)
{
	const struct filter_table *rules = filter_rules_table(table->rules);
	const struct function_rule *rule = filter_rule_of(rules, patch->id);

	if (patch->form == FORM_ANNOUNCED) {
		modes->hides &= !(rule->flags & (ACTION_FILTER | ACTION_DEPTH));
		return;
	}
	modes->hides &= patch->form != FORM_GO;
	if (modes->hides)
		give_role(patch, rules, rule);
	if (patch->tap || (patch->flags & PATCH_READS_RETURN))
		return;
	if (modes->retracts && !rule->flags)
		patch->flags |= PATCH_RETRACTS;
	if (modes->hides && may_skip(rules, rule))
		patch->stub_parts |= STUB_HIDES;
	if (modes_has_counter(modes, patch->id) && !rule->flags)
		give_counter(modes, patch);
	table->functions.items[patch->id].can_count = patch->stub_parts & STUB_COUNTS;
	if (patch->stub_parts && ARCH_HOST.flags_use && patch->form != FORM_IMPORT &&
	    patch->form != FORM_GO &&
	    !flags_are_dead_at(module->file, module_file_start(module) + plan_destination(patch)))
		patch->stub_parts |= STUB_KEEPS_FLAGS;
}

void modes_apply(struct hook_modes *modes, struct function_table *table,
		 const struct module_file *module, struct plan_patch *patches, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (patches[i].flags & PATCH_TRACED)
			apply(modes, table, module, &patches[i]);
}
