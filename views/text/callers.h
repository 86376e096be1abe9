/* callers: the real callers of a traced call, from the stack that was captured at its entry. */
#pragma once

#include "binary/names/demangle.h"
#include "binary/process/unwind.h"
#include "utils/words.h"

/* Of one thread. */
struct callers {
	struct unwinder unwinder;
	enum demangle_style style;
};

/* Reads the process's map now, for it may be gone when it is needed. */
void callers_open(struct callers *callers, struct code_files *files, uint32_t pid,
		  enum demangle_style style);
void callers_close(struct callers *callers);

/*
 * Appends raw names, innermost first. `payload` is that of an EVENT_NAME_STACK. True if they stop
 * short at a traced function, whose own stack then tells the rest.
 */
bool callers_name(struct callers *callers, struct cursor payload, struct words *out);
