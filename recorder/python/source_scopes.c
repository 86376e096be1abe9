#include "recorder/python/source_scopes.h"

#include "utils/text.h"

struct scope {
	const char *name;
	size_t indent;
	bool is_class;
};

struct scopes {
	struct scope *items;
	size_t count, capacity;
};

struct reading {
	const char *at;
	unsigned line;
};

static void advance(struct reading *reading)
{
	reading->line += *reading->at == '\n';
	reading->at += *reading->at != '\0';
}

static void skip_string(struct reading *reading)
{
	const char quotes[] = { *reading->at, *reading->at, *reading->at };
	size_t count = strncmp(reading->at, quotes, sizeof(quotes)) ? 1 : sizeof(quotes);

	for (reading->at += count; *reading->at && strncmp(reading->at, quotes, count) != 0;
	     advance(reading))
		if (*reading->at == '\\')
			advance(reading);
	reading->at += *reading->at ? count : 0;
}

/* It goes on over the ends of lines within brackets and strings, and after a backslash. */
static void skip_statement(struct reading *reading)
{
	for (int depth = 0; *reading->at && (*reading->at != '\n' || depth > 0);) {
		char letter = *reading->at;

		if (letter == '"' || letter == '\'') {
			skip_string(reading);
		} else if (letter == '#') {
			reading->at += strcspn(reading->at, "\n");
		} else {
			depth += !!strchr("([{", letter) - !!strchr(")]}", letter);
			reading->at += letter == '\\' ? 1 + (reading->at[1] == '\r') : 0;
			advance(reading);
		}
	}
	advance(reading);
}

/* What follows the keyword and its spaces, or NULL. */
static const char *after(const char *text, const char *keyword)
{
	size_t spaces = text_starts_with(text, keyword) ? strspn(text + strlen(keyword), " \t") : 0;

	return spaces ? text + strlen(keyword) + spaces : NULL;
}

static size_t name_length(const struct scope *scope)
{
	return strcspn(scope->name, "(: \t\r\n\\");
}

/* Its name is NULL unless the statement opens a scope. */
static struct scope scope_of(const char *statement, size_t indent)
{
	const char *class_name = after(statement, "class");

	return (struct scope){ class_name ?: after(after(statement, "async") ?: statement, "def"),
			       indent, class_name != NULL };
}

void source_scopes_add(const char *source, unsigned line, const char *name, struct bytes *out)
{
	struct reading reading = { source, 1 };
	auto_vec struct scopes scopes = {};

	while (*reading.at && reading.line <= line) {
		size_t indent = strspn(reading.at, " \t\f");
		const char *statement = reading.at + indent;
		struct scope scope = scope_of(statement, indent);

		skip_statement(&reading);
		if (strchr("#\r\n", *statement))
			continue;
		while (scopes.count && vec_last(&scopes).indent >= indent)
			scopes.count--;

		/* In the statement of a def, a lambda or a comprehension is most often in its body.
		 */
		if (scope.name && ((reading.line <= line && *reading.at) || *name == '<'))
			vec_push(&scopes, scope);
	}
	vec_for_each(scope, &scopes) {
		bytes_add(out, scope->name, name_length(scope));
		text_add(out, scope->is_class ? "." : ".<locals>.");
	}
}
