#include "patch/runtimes/signatures.h"

#include "binary/dwarf/convention.h"
#include "binary/names/libc_aliases.h"
#include "patch/runtimes/libc_types.h"
#include "patch/runtimes/runtimes.h"
#include "utils/text.h"

static void add_parameter(struct convention *convention, const char *type_name,
			  struct signature *out)
{
	const struct type *type = libc_type(type_name);

	vec_push(&out->parameters,
		 (struct parameter){ type, .place = convention_argument(convention, type) });
}

static void read_prototype(const struct runtime_prototype *row, const struct libc_alias *alias,
			   struct signature *out)
{
	auto_free char *parameters = xstrdup(row->parameters);
	auto_free char *added = xstrdup(alias->added);
	struct convention convention = {};
	char *rest = parameters, *rest_added = added;

	*out = (struct signature){ .result.type = libc_type(row->result) };
	out->result.place = convention_result(&convention, out->result.type);
	for (const char *word; (word = strsep(&rest, " ")) && *word;) {
		while (out->parameters.count >= alias->kept && rest_added && *rest_added)
			add_parameter(&convention, strsep(&rest_added, " "), out);
		add_parameter(&convention, word, out);
	}
}

bool runtimes_find_signature(const char *symbol, struct signature *out)
{
	struct libc_alias alias;

	if (libc_alias_find(symbol, &alias))
		symbol = alias.name;
	else
		alias = (struct libc_alias){ .added = "" };
	runtimes_for_each(runtime) {
		for (const struct runtime_prototype *row = runtime->prototypes; row && row->names;
		     row++) {
			if (text_has_word(row->names, symbol)) {
				read_prototype(row, &alias, out);
				return true;
			}
		}
	}
	return false;
}
