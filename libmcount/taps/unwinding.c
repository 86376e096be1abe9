#include "libmcount/taps/unwinding.h"

#include "libmcount/kernel.h"
#include "libmcount/loader.h"
#include "libmcount/module.h"
#include "libmcount/own_frames.h"
#include "libmcount/sites.h"
#include "libmcount/thread_storage.h"

/* An unwinder reads one entry through before it asks for the next. */
static __thread struct {
	struct arch_frame_table table;
	struct __attribute__((packed)) {
		uint8_t version, table_encoding, count_encoding, index_encoding;
		const void *table;
	} header; /* an .eh_frame_hdr without an index */
} thread_frame;

#define made_up (*of_thread(thread_frame))

struct backtrace {
	unwind_visitor *visit;
	void *argument;
	uint64_t (*get_ip)(void *context);
};

static int visit_if_real(void *context, void *argument)
{
	const struct backtrace *backtrace = argument;
	uint64_t ip = backtrace->get_ip(context), original;
	unsigned pushed;

	if (is_own_address(ip) || modules_find_original(ip, &original, &pushed))
		return 0;
	return backtrace->visit(context, backtrace->argument);
}

int unwinding_backtrace(unwind_visitor *visit, void *argument, const struct arch_hook *hook)
{
	struct backtrace backtrace = {
		visit,
		argument,
		(uint64_t(*)(void *))(hook->module->base + hook->patch->companion),
	};

	return ((int (*)(unwind_visitor *, void *))hook->target)(visit_if_real, &backtrace);
}

/* The plan gives the unwinder's bounds, unless it has the module to itself. */
static bool is_in_unwinder(uint64_t address, const struct arch_hook *hook)
{
	uint64_t offset = address - hook->module->base;

	return hook->patch->companion
		       ? offset - hook->patch->companion < (uint64_t)hook->patch->neighbour
		       : offset < hook->module->plan->extent;
}

uint64_t unwinding_get_cfa(void *context, const struct arch_hook *hook)
{
	uint64_t caller = sites_true_address((uint64_t)__builtin_return_address(0));
	uint64_t cfa = ((uint64_t(*)(void *))hook->target)(context);

	return is_in_unwinder(caller, hook) ? cfa : cfa & ~(uint64_t)SITE_RANK_MASK;
}

static const void *describe(uint64_t pc)
{
	uint64_t original;
	unsigned pushed;

	if (!modules_find_original(pc, &original, &pushed))
		return NULL;
	return arch_describe_frame(&made_up.table, pc, original, pushed);
}

static bool is_unknown_to_unwinders(uint64_t pc)
{
	return !loader_has_loaded_us() && is_own_address(pc);
}

const void *unwinding_find_fde(uint64_t pc, uint64_t bases[3], const struct arch_hook *hook)
{
	uint64_t start = pc;
	const void *fde = is_unknown_to_unwinders(pc) ? own_frames_find(pc, &start) : describe(pc);

	if (!fde)
		return ((const void *(*)(uint64_t, void *))hook->target)(pc, bases);
	bases[0] = bases[1] = 0; /* of text and data */
	bases[2] = start;        /* of the function */
	return fde;
}

static const void *made_up_index(void)
{
	const uint8_t absolute = 0, omitted = 0xff;

	made_up.header =
		(__typeof__(made_up.header)){ 1, absolute, omitted, omitted, &made_up.table };
	return &made_up.header;
}

int unwinding_find_object(uint64_t pc, uint64_t result[5], const struct arch_hook *hook)
{
	bool is_own = is_unknown_to_unwinders(pc);

	if (!is_own && !describe(pc))
		return ((int (*)(uint64_t, void *))hook->target)(pc, result);

	/* As in struct dl_find_object, which older headers lack. */
	result[0] = result[3] = 0; /* flags and link map */
	result[1] = pc;
	result[2] = pc + 1;
	result[4] = (uint64_t)(is_own ? own_frames_index() : made_up_index());
	return 0;
}

/* Each unwinder keeps the address that it seeks in the first words of the visitor's argument. */
static int visit_sought_stub(module_visitor *visit, void *argument)
{
	const uint64_t *words = argument;
	size_t count = kernel_readable_size(argument, 3 * sizeof(*words), false) / sizeof(*words);
	uint64_t original;
	unsigned pushed;

	while (count && !modules_find_original(words[count - 1], &original, &pushed))
		count--;
	if (!count)
		return 0;

	/* These unwinders take every address for the end of a call. */
	arch_describe_frame(&made_up.table, words[count - 1], original + 1, pushed);

	const Elf64_Phdr segments[] = {
		{ PT_LOAD, .p_vaddr = words[count - 1], .p_memsz = 1 },
		{ PT_GNU_EH_FRAME, .p_vaddr = (uint64_t)made_up_index(),
		  .p_memsz = sizeof(made_up.header) },
	};

	return visit(&(struct dl_phdr_info){ 0, "", segments, .dlpi_phnum = ARRAY_SIZE(segments) },
		     offsetof(struct dl_phdr_info, dlpi_adds), argument);
}

int unwinding_list_modules(module_visitor *visit, void *argument, const struct arch_hook *hook)
{
	int result = ((int (*)(module_visitor *, void *))hook->target)(visit, argument);
	struct dl_phdr_info own = own_frames_module();

	return result ?: visit(&own, offsetof(struct dl_phdr_info, dlpi_adds), argument) ?: visit_sought_stub(visit, argument);
}
