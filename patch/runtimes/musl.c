/* musl: its one library, which is also its loader; and any static program that is not glibc's. */
#include <elf.h>

#include "binary/elf/linkage.h"
#include "patch/runtimes/tap_search.h"
#include "patch/scan/instructions.h"
#include "utils/sort.h"

static bool is_library(const struct elf_file *file)
{
	return linkage_exports(file, "__dls3", &(struct export){}, 1);
}

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	return elf_file_is_static(file)
		       ? !glibc_runtime.is_in(file, symbols) && !go_runtime.is_in(file, symbols)
		       : is_library(file);
}

/* Unlike glibc's, this one does not call open(). */
static const struct runtime_tap taps[] = { { "fopen", .tap = TAP_OPEN }, {} };

/* An attached process has a libmcount that the loader does not know of. */
static void find_other_taps(struct tap_search *search)
{
	if (is_library(search->file))
		tap_search_add(search,
			       (struct runtime_tap){ "dl_iterate_phdr", .tap = TAP_LIST_MODULES },
			       0);
}

static struct plan_jump_buffer jump_buffer(const struct arch_cpu *cpu)
{
	return (struct plan_jump_buffer){ .sp_word = cpu->elf_machine == EM_X86_64 ? 6 : 13 };
}

/*
 * Built for size, _dl_debug_state() is one byte with no padding. A debugger takes its address, but
 * the calls that matter are those in dlopen().
 */
static void redirect_debug_calls(const struct elf_file *file, struct frames *frames,
				 const struct symbols *symbols, struct survey *survey)
{
	const struct symbol *state =
		is_library(file) ? symbols_find_function(symbols, "_dl_debug_state") : NULL;
	const struct symbol *caller = state ? symbols_find_function(symbols, "dlopen") : NULL;
	const struct survey_function *found = caller ? survey_find(survey, state->address) : NULL;

	(void)frames;
	if (!found || found->form)
		return;
	survey->functions.items[found - survey->functions.items] =
		(struct survey_function){ state->address, .size = found->size,
					  elf_file_facts(file)->cpu->forwarder_size, FORM_CALLERS };
	instructions_for_each(at, file, caller->address, caller->size)
		if (at.instruction.flow == FLOW_CALL && at.instruction.target == state->address)
			vec_push(&survey->edits, { at.address, 0, state->address,
						   at.instruction.size, EDIT_TO_STUB });
	sort_by_leading_key(survey->edits.items, survey->edits.count, sizeof(*survey->edits.items));
}

const struct runtime musl_runtime = {
	.is_in = is_in,
	.taps = taps,
	.find_other_taps = find_other_taps,
	.jump_buffer = jump_buffer,
	.amend_survey = redirect_debug_calls,
};
