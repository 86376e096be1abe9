/* choice: looks a word up in a fixed list, such as the values that an option allows. */
#pragma once

#include "utils/error.h"

/* `choices` ends with NULL. If `value` is not among them, the error lists them and suggests one. */
struct error *choice_find(const char *value, const char *const *choices, int *index);
