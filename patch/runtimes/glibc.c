#include "patch/runtimes/glibc.h"

#include <elf.h>

#include "arch/arch.h"
#include "patch/runtimes/tap_search.h"
#include "utils/text.h"

enum glibc_part glibc_part_of(const struct elf_file *file)
{
	static const char *const sonames[] = {
		[GLIBC_LIBC] = "libc.so.",
		[GLIBC_LOADER] = "ld-linux",
		[GLIBC_PTHREAD] = "libpthread.so.",
		[GLIBC_DL] = "libdl.so.",
	};
	const char *soname = elf_file_facts(file)->soname;

	for (enum glibc_part part = GLIBC_LIBC; soname && part < ARRAY_SIZE(sonames); part++)
		if (text_starts_with(soname, sonames[part]))
			return part;
	return GLIBC_NO_PART;
}

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	(void)symbols;
	return glibc_part_of(file) != GLIBC_NO_PART ||
	       (elf_file_is_static(file) && elf_file_note(file, "GNU", NT_GNU_ABI_TAG).at);
}

bool glibc_starts(const struct elf_file *program)
{
	const char *loader = elf_file_facts(program)->interpreter;

	return loader ? !text_starts_with(path_base(loader), "ld-musl-")
		      : glibc_part_of(program) != GLIBC_NO_PART;
}

bool glibc_has_old_tunables(const struct elf_file *program)
{
	const char *path = elf_file_facts(program)->interpreter;
	auto_elf_file struct elf_file *loader = NULL;

	if (path)
		error_free(elf_file_open(path, &loader));
	if (!loader)
		return false;

	struct cursor image = elf_file_image(loader);

	return memmem(image.at, cursor_left(&image), OLD_HWCAPS_TUNABLE,
		      strlen(OLD_HWCAPS_TUNABLE));
}

static const struct runtime_tap taps[] = {
	{ "_dl_find_object", .tap = TAP_FIND_OBJECT },
	{ "_dl_catch_exception", .tap = TAP_INSERT_SLOT },
	{ "_dl_catch_error", .tap = TAP_INSERT_SLOT },
	{},
};

/* The function to which `mcount` gives its caller's return address, or 0. */
static uint64_t find_arc_counter(const struct elf_file *file, uint64_t mcount)
{
	const struct arch_cpu *cpu = elf_file_facts(file)->cpu;
	struct cursor code = elf_file_bytes(file, mcount);
	struct arch_instruction instruction;

	/* Where a call leaves its return address in a register, mcount gets it as an argument. */
	if (!cpu->call_pushes)
		return mcount;
	for (uint64_t at = mcount; cpu->skim(code.at, cursor_left(&code), at, &instruction) &&
				   !arch_flow_ends(instruction.flow);
	     at += instruction.size) {
		if (instruction.flow == FLOW_CALL)
			return instruction.target;
		cursor_take(&code, instruction.size);
	}
	return 0;
}

static void find_other_taps(struct tap_search *search)
{
	uint64_t mcount = tap_search_function(search->file, search->symbols, "_mcount");
	uint64_t counter = mcount ? find_arc_counter(search->file, mcount) : 0;

	if (counter)
		vec_push(search->sites, { counter, .tap = TAP_PROFILER });
}

static struct plan_jump_buffer jump_buffer(const struct arch_cpu *cpu)
{
	switch (cpu->elf_machine) {
	case EM_X86_64:
		return (struct plan_jump_buffer){
			.sp_word = 6, .rotation = 17, .is_guarded = true, .guard_at = 0x30
		};
	case EM_AARCH64:
		return (struct plan_jump_buffer){ .sp_word = 13, .is_guarded = true };
	default:
		return (struct plan_jump_buffer){};
	}
}

static bool only_returns(const struct elf_file *file, uint64_t address)
{
	struct cursor code = elf_file_bytes(file, address);
	struct arch_instruction instruction;

	while (elf_file_facts(file)->cpu->skim(code.at, cursor_left(&code), address,
					       &instruction)) {
		if (!(instruction.traits & TRAIT_LANDING_PAD))
			return instruction.flow == FLOW_RETURN;
		cursor_take(&code, instruction.size);
	}
	return false;
}

/*
 * Before glibc 2.34, _start first takes the address of __libc_csu_fini, which is empty and which
 * nothing calls in a dynamic program. It is often too short to patch, but has no calls to miss.
 */
static void mark_unused_finaliser(const struct elf_file *file, struct frames *frames,
				  const struct symbols *symbols, struct survey *survey)
{
	const struct elf_facts *facts = elf_file_facts(file);
	struct cursor code = elf_file_bytes(file, facts->entry);
	struct arch_instruction instruction;

	(void)frames, (void)symbols;
	for (uint64_t at = facts->entry;
	     facts->interpreter &&
	     facts->cpu->skim(code.at, cursor_left(&code), at, &instruction) &&
	     instruction.flow == FLOW_NEXT;
	     at += instruction.size) {
		const struct survey_function *function =
			survey_find(survey, instruction.target ?: instruction.constant);

		if (function && function->obstacle && only_returns(file, function->address))
			survey->functions.items[function - survey->functions.items].obstacle =
				OBSTACLE_NOT_CALLED;
		if (function)
			return;
		cursor_take(&code, instruction.size);
	}
}

const struct runtime glibc_runtime = {
	.is_in = is_in,
	.taps = taps,
	.find_other_taps = find_other_taps,
	.jump_buffer = jump_buffer,
	.amend_survey = mark_unused_finaliser,
};
