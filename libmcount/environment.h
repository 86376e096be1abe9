/*
 * environment: the variables by which libmcount gets into a program, and finds the recorder there.
 *
 * If a traced program starts another without them, two variables are added at the end of its
 * environment. libmcount removes those again before any of the new program's code runs.
 */
#pragma once

#include "wire/welcome.h"

/* Copies the invitation, and removes what was added. False if there is no invitation. */
bool environment_take_invitation(char **environment, char out[INVITATION_SIZE + 1]);

/* The one to pass on to other programs. */
void environment_set_invitation(const char *value);

/*
 * These return a changed copy, which lasts until the thread's next call; or NULL if the environment
 * is right as it is or cannot be read.
 */
char **environment_with_runtime(char *const *environment);
char **environment_without_runtime(char *const *environment);
