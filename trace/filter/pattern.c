#include "trace/filter/pattern.h"

#include <fnmatch.h>

#include "binary/elf/named_code.h"
#include "binary/names/clone_names.h"
#include "binary/names/libc_aliases.h"
#include "trace/filter/regex.h"
#include "utils/text.h"

#define SPECIAL_CHARACTERS ".?*+-^$|()[]{}"

static struct error *compile_regex(struct pattern *pattern)
{
	const char *text = pattern->text;

	pattern->matches_all = strcmp(text, ".") == 0 || strcmp(text, ".*") == 0;
	if (pattern->matches_all)
		return NULL;

	struct error *err = regex_compile(text, (struct regex_options){}, &pattern->regex);

	if (!err || (!strstr(text, "operator") && !strstr(text, ".(*")))
		return err;
	/* It is a name such as Matrix::operator[] or Go's os.(*File).Read. */
	error_free(err);
	pattern->syntax = PATTERN_EXACT;
	return NULL;
}

struct error *pattern_compile(const char *text, struct pattern_style style, struct pattern *out)
{
	char *demangled = demangle(text, style.demangle);

	*out = (struct pattern){ .syntax = style.syntax,
				 .text = demangled ?: xstrdup(text),
				 .ignores_aliases = style.ignores_aliases };
	if (demangled || !strpbrk(text, SPECIAL_CHARACTERS) || text_starts_with(text, "operator "))
		out->syntax = PATTERN_EXACT;
	if (out->syntax == PATTERN_GLOB)
		out->matches_all = strcmp(text, "*") == 0;

	struct error *err = out->syntax == PATTERN_REGEX ? compile_regex(out) : NULL;

	if (err)
		pattern_free(out);
	return err;
}

void pattern_free(struct pattern *pattern)
{
	regex_free(pattern->regex);
	free(pattern->text);
	*pattern = (struct pattern){};
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	if (pattern->matches_all || strcmp(pattern->text, name) == 0)
		return true;
	if (pattern->syntax == PATTERN_REGEX)
		return regex_matches(pattern->regex, name);
	return pattern->syntax == PATTERN_GLOB && fnmatch(pattern->text, name, 0) == 0;
}

static bool names_alias(const struct pattern *pattern, const char *name, struct libc_alias *alias)
{
	return !pattern->ignores_aliases && libc_alias_find(name, alias) &&
	       pattern_matches(pattern, alias->name);
}

static bool names_original(const struct pattern *pattern, const char *name)
{
	size_t length = pattern->ignores_aliases ? 0 : clone_base_length(name);
	auto_free char *original = length ? xstrndup(name, length) : NULL;

	return original && pattern_matches(pattern, original);
}

bool pattern_names_function(const struct pattern *pattern, const char *name)
{
	return pattern_matches(pattern, name) || names_original(pattern, name) ||
	       names_alias(pattern, name, &(struct libc_alias){});
}

unsigned pattern_argument(const struct pattern *pattern, const char *name, unsigned number)
{
	struct libc_alias alias;

	if (!pattern_matches(pattern, name) && names_alias(pattern, name, &alias))
		return libc_alias_argument(&alias, number);
	return number;
}

bool module_matches(const char *wanted, const char *module_path, bool is_library_call)
{
	if (!wanted)
		return true;
	if (strcasecmp(wanted, "plt") == 0)
		return is_library_call;
	if (strcmp(wanted, "kernel") == 0 && module_is_kernel(module_path))
		return true;
	return module_path && text_starts_with(path_base(module_path), wanted);
}
