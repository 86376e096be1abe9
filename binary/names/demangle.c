#include "binary/names/demangle.h"

#include <ctype.h>
#include <fnmatch.h>
#include <setjmp.h>

#include "binary/names/mangled_outline.h"
#include "utils/text.h"

/* Keeps out the rest of libiberty, which has its own xmalloc, basename and ARRAY_SIZE. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

#define INITIALISER_PREFIX "_GLOBAL__sub_I_"

enum {
	/* libiberty works on the stack, and on its own refuses names of over 1024 bytes. */
	LONGEST_NAME = 8192,
	LONGEST_D_NAME = 1024,
	DEEPEST_NESTING = 256,
	/* A name may refer to its own parts, and so double its text with every few bytes. */
	LONGEST_TEXT = 64 << 10,
};

struct printing {
	struct bytes text;
	jmp_buf too_long;
};

static void take_piece(const char *piece, size_t size, void *context)
{
	struct printing *printing = context;

	/* libiberty has no other way to stop, and holds no memory while it calls back. */
	if (printing->text.count + size > LONGEST_TEXT)
		longjmp(printing->too_long, 1);
	bytes_add(&printing->text, piece, size);
}

typedef int name_printer(const char *name, int options, demangle_callbackref take, void *context);

/* A new string of `name` by way of `print`, or else of `node`. NULL if that fails. */
static char *printed(name_printer *print, const char *name, struct demangle_component *node,
		     int options)
{
	auto_free struct printing *printing = xcalloc(1, sizeof(*printing));

	if (setjmp(printing->too_long) == 0) {
		if (print ? print(name, options, take_piece, printing)
			  : cplus_demangle_print_callback(options, node, take_piece, printing)) {
			vec_push(&printing->text, '\0');
			return (char *)printing->text.items;
		}
	}
	vec_free(&printing->text);
	return NULL;
}

/* A C++ name in the simple style, while it is built from libiberty's tree. */
struct simple_name {
	struct bytes text;
	size_t last_part; /* where it starts: a constructor repeats it */
	bool needs_separator;
	bool failed;
};

static void add_text(struct simple_name *name, const char *text, size_t length)
{
	bytes_add(&name->text, text, length);
}

static void add_part(struct simple_name *name, const char *text, size_t length)
{
	if (name->needs_separator)
		add_text(name, "::", 2);
	name->needs_separator = true;
	name->last_part = name->text.count;
	add_text(name, text, length);
}

static void add_word(struct simple_name *name, const char *word)
{
	add_part(name, word, strlen(word));
}

static void add_printed(struct simple_name *name, struct demangle_component *node)
{
	auto_free char *text = printed(NULL, NULL, node, DMGL_PARAMS | DMGL_ANSI);

	if (text)
		add_part(name, text, strlen(text) - (text[0] && text[strlen(text) - 1] == ' '));
	else
		name->failed = true;
}

static void add_constructor(struct simple_name *name, const char *mark)
{
	if (!name->text.count) {
		name->failed = true;
		return;
	}

	auto_free char *word = xasprintf("%s%.*s", mark, (int)(name->text.count - name->last_part),
					 (const char *)name->text.items + name->last_part);

	add_word(name, word);
}

/* The abbreviations that the ABI has for std and a few of its classes. */
static void add_abbreviation(struct simple_name *name, const struct demangle_component *node)
{
	static const struct {
		const char *printed, *simple;
	} classes[] = {
		{ "std::string", "basic_string<>" },   { "std::basic_string<", "basic_string<>" },
		{ "std::istream", "basic_istream" },   { "std::ostream", "basic_ostream" },
		{ "std::iostream", "basic_iostream" },
	};
	auto_free char *text = xstrndup(node->u.s_string.string, (size_t)node->u.s_string.len);

	add_word(name, "std");
	if (strncmp(text, "std::", 5) != 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		if (!strncmp(text, classes[i].printed, strlen(classes[i].printed))) {
			add_word(name, classes[i].simple);
			return;
		}
	}
	add_part(name, text + 5, strcspn(text + 5, "<"));
}

/* What stands before the name of an object or a helper that the compiler made. */
static const char *special_prefix(enum demangle_component_type type)
{
	switch (type) {
	case DEMANGLE_COMPONENT_VTABLE:
		return "__vtable__";
	case DEMANGLE_COMPONENT_VTT:
		return "__VTT__";
	case DEMANGLE_COMPONENT_CONSTRUCTION_VTABLE:
		return "__construction_vtable__";
	case DEMANGLE_COMPONENT_TYPEINFO:
		return "__typeinfo__";
	case DEMANGLE_COMPONENT_TYPEINFO_NAME:
		return "__typeinfo_name__";
	case DEMANGLE_COMPONENT_GUARD:
		return "__guard_variable__";
	case DEMANGLE_COMPONENT_REFTEMP:
		return "__ref_temp__";
	case DEMANGLE_COMPONENT_TLS_INIT:
		return "TLS_init::";
	case DEMANGLE_COMPONENT_TLS_WRAPPER:
		return "TLS_wrap::";
	default:
		return NULL;
	}
}

/* Whether the simple style shows only the node's left side. */
static bool is_decoration(enum demangle_component_type type)
{
	switch (type) {
	case DEMANGLE_COMPONENT_TYPED_NAME:
	case DEMANGLE_COMPONENT_TEMPLATE:
	case DEMANGLE_COMPONENT_CLONE:
	case DEMANGLE_COMPONENT_THUNK:
	case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
	case DEMANGLE_COMPONENT_COVARIANT_THUNK:
	case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
	case DEMANGLE_COMPONENT_NONTRANSACTION_CLONE:
	case DEMANGLE_COMPONENT_HIDDEN_ALIAS:
	case DEMANGLE_COMPONENT_CONST_THIS:
	case DEMANGLE_COMPONENT_VOLATILE_THIS:
	case DEMANGLE_COMPONENT_RESTRICT_THIS:
	case DEMANGLE_COMPONENT_REFERENCE_THIS:
	case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
		return true;
	default:
		return false;
	}
}

static void add_leaf(struct simple_name *name, struct demangle_component *node)
{
	char lambda[32];

	switch (node->type) {
	case DEMANGLE_COMPONENT_NAME:
		if (!strncmp(node->u.s_name.s, "(anonymous namespace)", 21))
			add_word(name, "_GLOBAL__N_1");
		else
			add_part(name, node->u.s_name.s, (size_t)node->u.s_name.len);
		break;
	case DEMANGLE_COMPONENT_SUB_STD:
		add_abbreviation(name, node);
		break;
	case DEMANGLE_COMPONENT_CTOR:
		add_constructor(name, "");
		break;
	case DEMANGLE_COMPONENT_DTOR:
		add_constructor(name, "~");
		break;
	case DEMANGLE_COMPONENT_CAST:
	case DEMANGLE_COMPONENT_CONVERSION:
		add_word(name, "operator(cast)");
		break;
	case DEMANGLE_COMPONENT_UNARY: /* in a name, only a literal's suffix */
		add_word(name, "operator\"\"");
		break;
	case DEMANGLE_COMPONENT_LAMBDA:
		snprintf(lambda, sizeof(lambda), "$_%d", node->u.s_unary_num.num);
		add_word(name, lambda);
		break;
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
		break;
	default:
		add_printed(name, node);
	}
}

static char *simple_from_tree(struct demangle_component *tree)
{
	struct demangle_component *pending[DEEPEST_NESTING] = { tree };
	struct simple_name name = {};

	for (size_t count = 1, steps = 0; count && !name.failed;) {
		struct demangle_component *node = pending[--count];
		const char *prefix = node ? special_prefix(node->type) : NULL;

		if (!node || count + 2 > ARRAY_SIZE(pending) || name.text.count > LONGEST_NAME ||
		    ++steps > LONGEST_NAME) {
			name.failed = true;
		} else if (prefix) {
			add_text(&name, prefix, strlen(prefix));
			pending[count++] = node->u.s_binary.left;
		} else if (is_decoration(node->type)) {
			pending[count++] = node->u.s_binary.left;
		} else if (node->type == DEMANGLE_COMPONENT_DEFAULT_ARG) {
			pending[count++] = node->u.s_unary_num.sub;
		} else if (node->type == DEMANGLE_COMPONENT_QUAL_NAME ||
			   node->type == DEMANGLE_COMPONENT_LOCAL_NAME ||
			   node->type == DEMANGLE_COMPONENT_TAGGED_NAME) {
			pending[count++] = node->u.s_binary.right;
			pending[count++] = node->u.s_binary.left;
		} else {
			add_leaf(&name, node);
		}
	}
	if (name.failed || !name.text.count) {
		vec_free(&name.text);
		return NULL;
	}
	add_text(&name, "", 1);
	return (char *)name.text.items;
}

/* Removes each `opening`, which ends in '<', and all up to its '>'. */
static char *drop_arguments(char *text, const char *opening)
{
	char *kept = text;
	unsigned depth = 0;

	if (!text)
		return NULL;
	for (const char *at = text; *at; at++) {
		if (!depth && !strncmp(at, opening, strlen(opening)) &&
		    strncmp(at, "::<impl ", 8) != 0) {
			at += strlen(opening) - 1;
			depth = 1;
		} else if (!depth) {
			*kept++ = *at;
		} else if (*at == '<') {
			depth++;
		} else if (*at == '>' && at[-1] != '-') {
			depth--;
		}
	}
	*kept = '\0';
	return text;
}

static char *demangle_cxx(const char *name, enum demangle_style style)
{
	auto_free void *memory = NULL;

	if (style == DEMANGLE_FULL)
		return printed(cplus_demangle_v3_callback, name, NULL,
			       DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT);

	struct demangle_component *tree = cplus_demangle_v3_components(name, DMGL_ANSI, &memory);

	/* Only the text interface tries both manglings that dependent names have had. */
	return tree ? simple_from_tree(tree)
		    : drop_arguments(printed(cplus_demangle_v3_callback, name, NULL, 0), "<");
}

static char *demangle_outline(const char *name)
{
	auto_free char *outline = mangled_outline(name);

	return outline ? demangle_cxx(outline, DEMANGLE_SIMPLE) : NULL;
}

/* Leaves out what lies within more than `kept` pairs of brackets. */
static char *cut_nested(char *text, const char brackets[2], unsigned kept, bool keeps_brackets)
{
	char *end = text;
	unsigned depth = 0;

	for (const char *at = text; *at;) {
		size_t length = 1;
		bool is_kept = depth <= kept;

		if (text_starts_with(at, "operator")) {
			length = strlen("operator") + strspn(at + strlen("operator"), "<>=-");
		} else if (*at == brackets[0]) {
			is_kept = depth++ < kept + keeps_brackets;
		} else if (*at == brackets[1] && depth) {
			is_kept = --depth < kept + keeps_brackets;
		}
		if (is_kept)
			end = (char *)memmove(end, at, length) + length;
		at += length;
	}
	*end = '\0';
	return text;
}

static bool is_of_d(const char *name)
{
	return text_starts_with(name, "_D") &&
	       (isdigit((unsigned char)name[2]) || !strcmp(name, "_Dmain")) &&
	       strlen(name) <= LONGEST_D_NAME;
}

static char *demangle_d(const char *name, enum demangle_style style)
{
	char *text = dlang_demangle(name, 0), *end = text;

	if (!text || style == DEMANGLE_FULL)
		return text;
	if (strrchr(text, ')') && !strchr(strrchr(text, ')'), '.'))
		strrchr(text, ')')[1] = '\0'; /* such as " const" */
	for (const char *at = cut_nested(text, "()", 0, false); *at; at++)
		if (*at != '!')
			*end++ = *at;
	*end = '\0';
	return text;
}

/* The compiler makes several functions of one in the source. */
static const char *variant_of(const char *name)
{
	static const char *const variants[][2] = {
		{ "_ZT[hvc]*", "thunk" }, { "_ZN*D0Ev", "deleting" },    { "_ZN*D1Ev", "complete" },
		{ "_ZN*D2Ev", "base" },   { "_ZN*C1[EI]*", "complete" }, { "_ZN*C2[EI]*", "base" },
	};

	if (strchr(name, '.'))
		return strchr(name, '.') + 1;
	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		if (!fnmatch(variants[i][0], name, 0))
			return variants[i][1];
	return NULL;
}

bool demangle_parts(const char *name, struct demangled_parts *out)
{
	const int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
	auto_free char *whole = NULL, *bare = NULL;

	if (is_of_d(name) && (whole = dlang_demangle(name, 0))) {
		bare = xstrndup(whole, (size_t)((strrchr(whole, '(') ?: strchr(whole, 0)) - whole));
	} else if (strlen(name) > LONGEST_NAME) {
		return false;
	} else if ((whole = printed(rust_demangle_callback, name, NULL, 0))) {
		bare = xstrdup(whole);
	} else {
		whole = printed(cplus_demangle_v3_callback, name, NULL, options | DMGL_PARAMS);
		bare = printed(cplus_demangle_v3_callback, name, NULL, options);
	}
	if (!whole || !bare)
		return false;

	/* The type of a template's result comes first, and may hold the name too. */
	const char *parameters = NULL;

	for (const char *at = whole; *bare && (at = strstr(at, bare)); at++)
		parameters = at[strlen(bare)] == '(' ? at : parameters;
	*out = (struct demangled_parts){
		.parameters = xstrdup(parameters ? parameters + strlen(bare) : ""),
		.brief_name = cut_nested(xstrdup(bare), "<>", 1, true),
		.variant = variant_of(name),
	};
	out->name = take_pointer(bare);
	return true;
}

void demangled_parts_free(struct demangled_parts *parts)
{
	free(parts->name);
	free(parts->brief_name);
	free(parts->parameters);
}

char *demangle(const char *name, enum demangle_style style)
{
	if (style != DEMANGLE_NONE && is_of_d(name))
		return demangle_d(name, style);

	bool is_initialiser = !strncmp(name, INITIALISER_PREFIX, strlen(INITIALISER_PREFIX));
	const char *mangled = is_initialiser ? name + strlen(INITIALISER_PREFIX) : name;

	if (style == DEMANGLE_NONE || mangled[0] != '_' ||
	    (mangled[1] != 'Z' && mangled[1] != 'R') || strlen(mangled) > LONGEST_NAME ||
	    (is_initialiser && style == DEMANGLE_FULL))
		return NULL;

	/* Rust goes first, as its older names are valid C++ too. */
	auto_free char *text = printed(rust_demangle_callback, mangled, NULL, 0);

	if (text && style == DEMANGLE_SIMPLE)
		drop_arguments(text, "::<");
	if (!text && mangled[1] == 'Z')
		text = demangle_cxx(mangled, style) ?: demangle_outline(mangled);
	if (text && is_initialiser)
		return xasprintf(INITIALISER_PREFIX "%s", text);
	return take_pointer(text);
}

/* libiberty's code for D calls this. Its own would bring a second xmalloc with it. */
void *xrealloc(void *memory, size_t size);
void *xrealloc(void *memory, size_t size)
{
	return xreallocarray(memory, size, 1);
}
