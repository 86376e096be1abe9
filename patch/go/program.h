/* program: works out the patches (FORM_GO) for the functions and the runtime of a Go program. */
#pragma once

#include "patch/go/windows.h"

struct go_program;

/* NULL unless the file has Go's table of functions. Patches will have offsets from `base`. */
struct go_program *go_program_open(const struct elf_file *file, uint64_t base);
void go_program_close(struct go_program *program);

/* Where the code of its functions lies. */
struct survey_range go_program_code(const struct go_program *program);

bool go_program_holds(const struct go_program *program, uint64_t address);

/* All zero if the runtime is not understood. None of its functions can be traced then. */
struct plan_go_layout go_program_layout(const struct go_program *program);

/* Adds its functions to a survey of the file's other code. */
void go_program_survey(struct go_program *program, struct survey *survey);

/* Adds those for a function in which the survey found no obstacle, without their id. */
void go_program_patch(struct go_program *program, uint64_t address, bool hooks_exits,
		      struct go_patches *out);

/* With `follows_scheduler`, also those by which calls are told apart by goroutine. */
void go_program_tap(const struct go_program *program, bool follows_scheduler,
		    struct go_patches *out);
