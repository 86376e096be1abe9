#include "utils/choice.h"

#include "utils/suggest.h"
#include "utils/text.h"

struct error *choice_find(const char *value, const char *const *choices, int *index)
{
	auto_vec struct bytes list = {};
	struct suggestions near = { .wanted = value };

	for (int i = 0; choices[i]; i++) {
		if (strcmp(value, choices[i]) == 0) {
			*index = i;
			return NULL;
		}
	}
	for (int i = 0; choices[i]; i++) {
		text_printf(&list, "%s%s", i ? ", " : "", choices[i]);
		suggestions_offer(&near, choices[i]);
	}

	auto_free char *hint = suggestions_finish(&near);

	return error_new("'%s' is not one of %s%s", value, text_string(&list), hint);
}
