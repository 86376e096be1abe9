/* go: programs that Go's toolchain has built. patch/go/ works out their patches. */
#include "patch/runtimes/go.h"

#include "binary/go/pc_table.h"
#include "patch/scan/instructions.h"
#include "utils/text.h"

const struct go_tap go_taps[] = {
	{ "runtime.sigtramp", TAP_GO_SIGNAL, GO_AT_C_ENTRY, .is_assembly = true,
	  .is_needed = true },
	{ "runtime.gogo", TAP_GO_RUNS, .is_assembly = true, .is_needed = true },
	{ "runtime.mcall", TAP_GO_PARKS, .is_assembly = true, .is_needed = true },
	{ "runtime.schedule", TAP_GO_IS_PREEMPTED, .is_needed = true },
	{ "runtime.asyncPreempt2", TAP_GO_IS_PREEMPTED, .is_needed = true },
	{ "runtime.asyncPreempt2", TAP_GO_PREEMPTION_ENDS, GO_AT_EXIT, .is_needed = true },
	{ "runtime.goexit1", TAP_GO_ENDS, .is_needed = true },
	{ "runtime.coroexit", .tap = TAP_GO_ENDS },
	{ "runtime.exit", TAP_EXIT_STATUS, GO_BEFORE_SYSTEM_CALL, .is_assembly = true },
	{ "syscall.rawVforkSyscall", TAP_GO_VFORK, .is_assembly = true },
	{ ".Syscall6", TAP_GO_SYSTEM_CALL, GO_BEFORE_SYSTEM_CALL, .is_assembly = true },
	{ "syscall.Syscall", TAP_GO_SYSTEM_CALL, GO_BEFORE_SYSTEM_CALL, .is_assembly = true },
	{ "syscall.RawSyscall", TAP_GO_SYSTEM_CALL, GO_BEFORE_SYSTEM_CALL, .is_assembly = true },
	{ "syscall.RawSyscall6", TAP_GO_SYSTEM_CALL, GO_BEFORE_SYSTEM_CALL, .is_assembly = true },
	{},
};

/* The package that makes system calls has moved between versions. */
bool go_tap_names(const struct go_tap *tap, const char *name)
{
	if (*tap->name != '.')
		return !strcmp(name, tap->name);
	return !strcmp(strrchr(name, '.') ?: "", tap->name) &&
	       (go_name_is_of_runtime(name) || text_starts_with(name, "syscall."));
}

bool go_name_is_of_runtime(const char *name)
{
	static const char *const prefixes[] = {
		"runtime.",
		"runtime/internal/",
		"runtime/cgo.",
		"runtime/race.",
		"internal/runtime/",
		"internal/abi.",
		"internal/bytealg.",
		"internal/chacha8rand.",
		"internal/cpu.",
		"type:",
		"type..",
		"go:",
		"go.buildid",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(name, prefixes[i]))
			return true;
	return !strchr(name, '.') && !text_starts_with(name, "_cgoexp_");
}

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	(void)symbols;
	return go_has_built(file);
}

static const char *refusal(const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);

	if (!facts->cpu || !facts->cpu->go)
		return "it is a Go program, and those are traced on x86-64 only";
	if (!facts->interpreter && !elf_file_is_static(file))
		return "it is a Go library, and Go is traced in executables only";
	return go_is_too_old(file) ? "it was built by a Go older than 1.18" : NULL;
}

/* The C that cgo adds: the runtime's own, and a wrapper for each function that Go calls. */
static bool is_of_cgo(const char *name)
{
	return text_starts_with(name, "x_cgo") || text_starts_with(name, "_cgo") ||
	       text_starts_with(name, "runtime.") ||
	       text_has_word("crosscall1 crosscall_amd64 threadentry setg_gcc fatalf "
			     "pthread_key_destructor",
			     name);
}

enum import_user {
	USED_BY_CGO = 1,
	USED_BY_PROGRAM = 2,
};

static enum import_user user_at(const struct symbols *symbols, uint64_t address)
{
	const struct symbol *symbol = symbols_find(symbols, address);

	return symbol && is_of_cgo(symbol->name) && !strstr(symbol->name, "func_")
		       ? USED_BY_CGO
		       : USED_BY_PROGRAM;
}

static void note_imports(const struct elf_file *file, const struct survey_function *function,
			 enum import_user user, struct map *users)
{
	instructions_for_each(at, file, function->address, function->size) {
		uint64_t target = at.instruction.target;

		if (target && target - function->address >= function->size)
			*map_insert(users, arch_flow_is_direct(at.instruction.flow)
						   ? instructions_slot_behind(file, target)
						   : target) |= user;
	}
}

/* Also the library calls that only cgo's own code makes. */
static void leave_out_cgo(const struct elf_file *file, struct frames *frames,
			  const struct symbols *symbols, struct survey *survey)
{
	auto_cleanup(map_free) struct map users = {}; /* by GOT slot */
	auto_cleanup(map_free) struct map linked = {};
	size_t kept = 0;

	(void)frames;
	if (!go_has_built(file))
		return;
	vec_for_each(function, &survey->functions) {
		const struct symbol *symbol = symbols_find(symbols, function->address);

		function->is_of_runtime |= symbol && is_of_cgo(symbol->name);
		note_imports(file, function, user_at(symbols, function->address), &users);
	}

	/* For a libc that is linked in, the edit is in the caller and not in a shared stub. */
	vec_for_each(call, &survey->linked_calls)
		map_insert(&linked, call->owner);
	vec_for_each(edit, &survey->edits)
		if ((map_find(&linked, edit->owner)
			     ? user_at(symbols, edit->address)
			     : *map_insert(&users, edit->owner)) != USED_BY_CGO)
			survey->edits.items[kept++] = *edit;
	survey->edits.count = kept;
}

const struct runtime go_runtime = {
	.is_in = is_in,
	.refusal = refusal,
	.amend_survey = leave_out_cgo,
	.owns_signals = true,
};
