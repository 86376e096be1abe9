#include "binary/names/clone_names.h"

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

size_t clone_base_length(const char *name)
{
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			if (text_starts_with(dot, kinds[i].suffix))
				return (size_t)(dot - name);
	return 0;
}

bool clone_changes_parameters(const char *symbol)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (kinds[i].changes_parameters && strstr(symbol, kinds[i].suffix))
			return true;
	return false;
}
