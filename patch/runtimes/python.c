#include "patch/runtimes/python.h"

#include <elf.h>

#include "binary/elf/linkage.h"
#include "patch/runtimes/tap_search.h"
#include "utils/text.h"
#include "wire/python.h"

#define OLDEST_MINOR 9
#define NEWEST_MINOR 14
#define RELEASE_CANDIDATE 0xc /* before that, a version's structures may still change */

static bool exports(const struct elf_file *file, const char *name)
{
	return linkage_exports(file, name, &(struct export){}, 1);
}

static uint64_t find_variable(const struct elf_file *file, const char *name)
{
	struct cursor symbols = linkage_symbol_table(file);
	Elf64_Sym symbol;

	while (cursor_copy(&symbols, &symbol, sizeof(symbol)))
		if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
		    !strcmp(elf_file_dynamic_string(file, symbol.st_name), name))
			return symbol.st_value;
	return 0;
}

/* An executable may have its own copy of a library's variable, which the library's slot leads to.
 */
uint64_t python_find_symbol(const struct elf_file *file, const char *name)
{
	struct export function;

	if (linkage_exports(file, name, &function, 1))
		return function.address;

	uint64_t address = find_variable(file, name);
	uint64_t slot =
		address && elf_file_facts(file)->soname ? linkage_variable_slot(file, name) : 0;

	return slot ? slot | PYTHON_ADDRESS_IS_SLOT : address;
}

static bool is_known_version(unsigned major, unsigned minor)
{
	return major == 3 && minor >= OLDEST_MINOR && minor <= NEWEST_MINOR;
}

struct python_build python_build_of(const struct elf_file *file)
{
	if (!exports(file, "Py_InitializeEx") || !exports(file, "PyEval_EvalCode"))
		return (struct python_build){};

	uint64_t place = find_variable(file, "Py_Version");
	struct cursor bytes = elf_file_bytes(file, place);
	uint64_t version = place ? cursor_uint(&bytes, sizeof(version)) : 0;
	struct python_build build = { version >> 24 & 0xff, version >> 16 & 0xff,
				      .is_free_threaded = exports(file, "_Py_DecRefShared") };

	/* Py_Version came with 3.11. */
	if (!version) {
		build.major = exports(file, "PyString_FromString") ? 2 : 3;
		build.minor = exports(file, "Py_NewRef")       ? 10
			      : exports(file, "PyCMethod_New") ? 9
							       : 0;
	}

	/* Before 3.13, --with-trace-refs adds two words to every object. */
	build.is_known = is_known_version(build.major, build.minor) &&
			 (!version || (version >> 4 & 0xf) >= RELEASE_CANDIDATE) &&
			 !exports(file, "PyModule_Create2TraceRefs");
	return build;
}

static bool needs_known_library(const struct elf_facts *facts)
{
	const char *prefix = "libpython3.";

	for (size_t i = 0; i < facts->needed_count; i++) {
		const char *name = path_base(facts->needed[i]);

		if (text_starts_with(name, prefix))
			return is_known_version(3,
						(unsigned)strtoul(name + strlen(prefix), NULL, 10));
	}
	return false;
}

bool python_is_interpreter(const struct elf_file *file, const char *path)
{
	if (linkage_needs(file, "Py_BytesMain"))
		return needs_known_library(elf_file_facts(file));
	return strstr(path_base(path), "python") && python_build_of(file).is_known;
}

static bool is_in(const struct elf_file *file, const struct symbols *symbols)
{
	(void)symbols;
	return python_build_of(file).is_known;
}

/* Whichever of the first three the compiler has inlined, another runs before the program's first
 * line. */
static const struct runtime_tap taps[] = {
	{ "PyEval_EvalCode", .tap = TAP_PYTHON_RUNS },
	{ "PyImport_ImportModule", .tap = TAP_PYTHON_RUNS },
	{ "PyRun_SimpleStringFlags", .tap = TAP_PYTHON_RUNS },
	{ "PyEval_SetProfile", .tap = TAP_PYTHON_SET_PROFILE },
	{ "PyEval_SetProfileAllThreads", .tap = TAP_PYTHON_SET_PROFILE },
	{ "_PyEval_SetProfile", .tap = TAP_PYTHON_SET_PROFILE_OF },
	{ "Py_NewInterpreter", .tap = TAP_PYTHON_NEW_INTERPRETER },
	{ "Py_NewInterpreterFromConfig", .tap = TAP_PYTHON_NEW_INTERPRETER },
	{ "_Py_NewInterpreter", .tap = TAP_PYTHON_NEW_INTERPRETER },
	{},
};

static void find_thread_taps(struct tap_search *search)
{
	static const struct runtime_tap thread_taps[] = {
		{ "PyGILState_Ensure", .tap = TAP_PYTHON_ENSURE_STATE },
		{ "PyThreadState_New", .tap = TAP_PYTHON_NEW_STATE },
		{},
	};

	if (python_build_of(search->file).minor < FIRST_WITH_MONITORING)
		tap_search_add_all(search, thread_taps);
}

const struct runtime python_runtime = {
	.is_in = is_in,
	.taps = taps,
	.find_other_taps = find_thread_taps,
};
