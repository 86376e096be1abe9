#include "patch/runtimes/runtimes.h"

#include "utils/text.h"

/* libunwind comes first: the symbols that it has loaded also show the C++ runtime's taps. */
const struct runtime *const runtimes[] = {
	&libunwind_runtime,       &cxx_runtime,   &sanitizers_runtime, &libc_runtime,
	&glibc_runtime,           &go_runtime,    &musl_runtime,       &ocaml_runtime,
	&instrumentation_runtime, &posix_runtime, &python_runtime,     NULL,
};

const char *runtimes_refusal(const struct elf_file *file)
{
	const char *refusal = NULL;

	runtimes_for_each(runtime)
		if (!refusal && runtime->refusal && runtime_is_in(runtime, file, NULL))
			refusal = runtime->refusal(file);
	return refusal;
}

struct runtime_call runtimes_find_call(const char *name, const struct runtime **owner)
{
	runtimes_for_each(runtime) {
		for (const struct runtime_call *call = runtime->calls; call && call->name; call++) {
			if (call->is_prefix ? !text_starts_with(name, call->name)
					    : strcmp(name, call->name) != 0)
				continue;
			if (owner)
				*owner = runtime;
			return *call;
		}
	}
	return (struct runtime_call){};
}
