#include "binary/names/clone_names.h"

#include <ctype.h>

#include "utils/text.h"

static const struct {
	const char *suffix;
	bool changes_parameters;
} kinds[] = {
	{ ".constprop", true }, { ".isra", true },        { ".part.", true },
	{ ".argprom", true },   { ".argelim", true },     { ".specialized", true },
	{ ".clone.", true },    { ".lto_priv", false },   { ".llvm.", false },
	{ ".__uniq.", false },  { ".localalias", false }, { ".simdclone", true },
};

/* Go's names have dots too, as in main.part.String. */
static bool starts_with_suffix(const char *dot, const char *suffix)
{
	size_t length = strlen(suffix);

	return text_starts_with(dot, suffix) &&
	       (suffix[length - 1] == '.' ? isdigit((unsigned char)dot[length])
					  : !isalpha((unsigned char)dot[length]));
}

size_t clone_base_length(const char *name)
{
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (starts_with_suffix(dot, kinds[i].suffix))
				return (size_t)(dot - name);
	return 0;
}

bool clone_changes_parameters(const char *symbol)
{
	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (kinds[i].changes_parameters && starts_with_suffix(dot, kinds[i].suffix))
				return true;
	return false;
}
