/*
 * callers: names the real callers of a traced call, for `slower --stack`.
 *
 * It unwinds the copy of the stack that was taken at the call's entry.
 */
#pragma once

#include "binary/names/demangle.h"
#include "binary/process/unwind.h"
#include "utils/words.h"

/* Of one thread. */
struct callers {
	struct unwinder unwinder;
	enum demangle_style style;
};

/* Reads the process's map at once, since the process may have ended by the time it is needed. */
void callers_open(struct callers *callers, struct code_files *files, uint32_t pid,
		  enum demangle_style style);
void callers_close(struct callers *callers);

/*
 * Appends raw names, innermost first. `payload` is that of an EVENT_NAME_STACK. True if they stop
 * short at a traced function, whose own stack then tells the rest.
 */
bool callers_name(struct callers *callers, struct cursor payload, struct words *out);
