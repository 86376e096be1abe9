#include "patch/go/program.h"

#include "arch/layout.h"
#include "binary/go/runtime_types.h"
#include "patch/runtimes/go.h"
#include "utils/log.h"
#include "utils/sort.h"
#include "utils/text.h"

struct go_program {
	struct go_pointers pointers;
	struct go_table table;
	struct go_body body; /* the latest to be read */
	struct arch_decoder decoder;
	struct plan_go_layout layout;
	struct go_patches taps;
	uint64_t base;
	const char *runtime_source; /* the path of one of the runtime's files */
};

static const struct go_body *read_body(struct go_program *program,
				       const struct go_function *function)
{
	go_body_read(&program->pointers, function, &program->body);
	return &program->body;
}

static bool makes_system_call(const struct go_body *body, const struct go_instruction *instruction)
{
	return instruction->size == body->cpu->system_call_size &&
	       !memcmp(body->code + instruction->offset, &body->cpu->system_call_code,
		       instruction->size);
}

static struct go_wish wish_for(const struct go_body *body, enum go_tap_place place)
{
	struct go_wish wish = { .keeps_point = place == GO_BEFORE_SYSTEM_CALL };

	if (place == GO_AT_ENTRY || place == GO_AT_C_ENTRY)
		return (struct go_wish){ .point = place == GO_AT_ENTRY ? body->entry : 0 };
	vec_for_each(instruction, &body->instructions) {
		if (wish.keeps_point ? makes_system_call(body, instruction) : instruction->is_exit)
			break;
		wish.point++;
	}
	return wish;
}

/* Of two functions with one name, one only adapts the other's convention. */
static bool add_tap(struct go_program *program, const struct go_function *function,
		    const struct go_tap *tap)
{
	if (function->is_assembly != tap->is_assembly)
		return false;

	const struct go_body *body = read_body(program, function);

	if ((!function->is_assembly && body->loads_goroutine) ||
	    go_windows_choose(body, wish_for(body, tap->place), program->base, &program->decoder,
			      &program->taps))
		return false;

	struct plan_patch *patch = &vec_last(&program->taps);

	patch->tap = tap->tap;
	if (tap->place == GO_AT_C_ENTRY)
		patch->form = FORM_JUMP;
	return true;
}

/* False if one is missing that the others need. */
static bool find_taps(struct go_program *program, uint32_t *recovery)
{
	uint64_t found = 0, needed = 0;

	for (size_t i = 0; go_taps[i].name; i++)
		needed |= (uint64_t)go_taps[i].is_needed << i;
	vec_for_each(function, &program->table.functions) {
		unsigned line;

		for (size_t i = 0; go_taps[i].name; i++)
			if (go_tap_names(&go_taps[i], function->name))
				found |= (uint64_t)add_tap(program, function, &go_taps[i]) << i;
		if (strcmp(function->name, GO_RECOVERY_NAME) != 0)
			continue;
		*recovery = (uint32_t)(function->address - program->base);
		program->runtime_source =
			go_table_find_line(&program->table, function->address, &line);
	}
	for (size_t i = 0; go_taps[i].name; i++)
		if (!(found >> i & 1))
			log_debug("plan", 1, "no tap in %s", go_taps[i].name);
	return (found & needed) == needed && program->runtime_source;
}

static void find_layout(struct go_program *program)
{
	struct go_runtime_types types;
	uint32_t recovery = 0;

	if (find_taps(program, &recovery) && go_runtime_types_read(&program->pointers, &types) &&
	    types.g_m == GO_THREAD_AT && types.g_sched == GO_SAVED_SP_AT)
		program->layout =
			(struct plan_go_layout){ (uint32_t)types.g_goid, (uint32_t)types.g_startpc,
						 (uint32_t)types.m_tls, recovery };
}

struct go_program *go_program_open(const struct elf_file *file, uint64_t base)
{
	const struct arch_cpu *cpu = elf_file_facts(file)->cpu;

	if (!cpu || !go_has_built(file))
		return NULL;

	struct go_program *program = xcalloc(1, sizeof(*program));

	program->pointers = go_pointers_open(file);
	program->base = base;
	if (!cpu->open_decoder(&program->decoder))
		abort(); /* out of memory, or a capstone without this CPU */
	if (!go_table_read(&program->pointers, &program->table)) {
		go_program_close(program);
		return NULL;
	}
	if (!go_runtime.refusal(file))
		find_layout(program);
	return program;
}

void go_program_close(struct go_program *program)
{
	if (!program)
		return;
	elf_file_facts(program->pointers.file)->cpu->close_decoder(&program->decoder);
	go_pointers_close(&program->pointers);
	go_table_free(&program->table);
	go_body_free(&program->body);
	vec_free(&program->taps);
	free(program);
}

struct survey_range go_program_code(const struct go_program *program)
{
	return (struct survey_range){ program->table.start, program->table.end };
}

bool go_program_holds(const struct go_program *program, uint64_t address)
{
	return go_table_find(&program->table, address);
}

struct plan_go_layout go_program_layout(const struct go_program *program)
{
	return program->layout;
}

/* The runtime also defines functions of other packages, such as time.Sleep. */
static bool is_defined_by_runtime(const struct go_program *program,
				  const struct go_function *function)
{
	size_t length = (size_t)(path_base(program->runtime_source) - program->runtime_source);
	unsigned line;
	const char *path = go_table_find_line(&program->table, function->address, &line);

	return path && path_base(path) == path + length &&
	       !strncmp(path, program->runtime_source, length);
}

static bool has_tap(const struct go_program *program, const struct go_function *function)
{
	vec_for_each(tap, &program->taps)
		if (program->base + tap->companion == function->address)
			return true;
	return false;
}

static enum obstacle find_obstacle(struct go_program *program, const struct go_function *function,
				   bool *is_of_runtime)
{
	if (!program->layout.id_at)
		return OBSTACLE_GO_UNKNOWN_RUNTIME;
	if (function->is_assembly || function->is_special) {
		*is_of_runtime |= is_defined_by_runtime(program, function);
		return OBSTACLE_GO_ASSEMBLY;
	}
	if (has_tap(program, function))
		return OBSTACLE_GO_SCHEDULER;

	const struct go_body *body = read_body(program, function);
	auto_vec struct go_patches patches = {};

	if (!body->entry)
		*is_of_runtime |= is_defined_by_runtime(program, function);
	if (body->loads_goroutine)
		return OBSTACLE_GO_OLD_CONVENTION;
	if (!body->entry && *is_of_runtime)
		return OBSTACLE_GO_NO_GOROUTINE;
	return body->obstacle
		       ?: go_windows_choose(body,
					    (struct go_wish){ body->entry, .hooks_exits = true,
							      .may_hop = true },
					    program->base, &program->decoder, &patches);
}

void go_program_survey(struct go_program *program, struct survey *survey)
{
	size_t kept = 0;

	vec_for_each(function, &survey->functions)
		if (!go_table_find(&program->table, function->address))
			survey->functions.items[kept++] = *function;
	survey->functions.count = kept;
	vec_for_each(function, &program->table.functions) {
		bool is_of_runtime = go_name_is_of_runtime(function->name);
		enum obstacle obstacle = find_obstacle(program, function, &is_of_runtime);

		vec_push(&survey->functions,
			 { function->address, .size = (uint32_t)function->size,
			   .form = obstacle ? FORM_NONE : FORM_GO, .obstacle = obstacle,
			   .is_of_runtime = is_of_runtime });
	}
	sort_by_leading_key(survey->functions.items, survey->functions.count,
			    sizeof(struct survey_function));
}

void go_program_patch(struct go_program *program, uint64_t address, bool hooks_exits,
		      struct go_patches *out)
{
	const struct go_body *body = read_body(program, go_table_find(&program->table, address));

	go_windows_choose(body, (struct go_wish){ body->entry, hooks_exits, .may_hop = true },
			  program->base, &program->decoder, out);
}

void go_program_tap(const struct go_program *program, bool follows_scheduler,
		    struct go_patches *out)
{
	vec_for_each(tap, &program->taps)
		if (program->layout.id_at && (follows_scheduler || tap->tap < TAP_GO_RUNS))
			vec_push(out, *tap);
}
