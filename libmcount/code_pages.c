#include "libmcount/code_pages.h"

#include <sys/resource.h>

#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"
#include "libmcount/own_memory.h"
#include "wire/order.h"

#define LOWEST_ADDRESS 0x100000
#define SEARCH_STEP (1 << 20)

/* This far to either side of a module, every page is tried before giving up. */
#define NEIGHBOURHOOD (128 << 20)

#define NEAR_DATA (1 << 30)

/* To align a library, the loader needs up to this much more room than it keeps. */
#define LOADER_SLACK (2 << 20)

static void *map_at(uint64_t address, size_t size)
{
	long result = kernel_call(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if ((uint64_t)result == address)
		return (void *)result;
	if (!kernel_failed(result)) /* a kernel before 4.17 takes the address as a hint */
		kernel_call(SYS_munmap, result, size);
	return NULL;
}

static void *search_down(uint64_t from, uint64_t lowest, size_t size, size_t step)
{
	void *pages = NULL;

	for (uint64_t top = align_down(from, kernel_page_size()); !pages && top >= lowest + size;
	     top -= step)
		pages = map_at(top - size, size);
	return pages;
}

static uint64_t lowest_within(uint64_t reach, uint64_t end)
{
	return MAX(end, reach + LOWEST_ADDRESS) - reach;
}

/*
 * Stubs outlive their library. Right next to it, they would keep it from returning to its place,
 * and each load would need new ones. The heap grows upwards from the executable: so go below the
 * module, or else as far above as can be.
 */
static void *search_around(struct code_span module, uint64_t lowest, uint64_t highest, size_t size)
{
	static uint64_t last_found;
	bool is_in_reach = last_found >= lowest + size && last_found <= highest;
	bool is_clear = last_found + LOADER_SLACK <= module.start ||
			last_found >= module.end + LOADER_SLACK + size;
	void *pages = is_in_reach && is_clear ? map_at(last_found - size, size) : NULL;

	pages = pages
			?: search_down(MAX(module.start, LOADER_SLACK) - LOADER_SLACK, lowest, size,
				       SEARCH_STEP);
	pages = pages ?: search_down(module.start, lowest, size, SEARCH_STEP);
	pages = pages ?: search_down(highest, module.end, size, SEARCH_STEP);
	pages = pages
			?: search_down(MIN(highest, module.end + NEIGHBOURHOOD),
				       MAX(lowest, lowest_within(NEIGHBOURHOOD, module.start)),
				       size, kernel_page_size());
	last_found = (uint64_t)pages;
	return pages;
}

static void *find_near(struct code_span code, struct code_span module, size_t size)
{
	uint64_t lowest = MAX(lowest_within(ARCH_JUMP_REACH, code.end),
			      lowest_within(ARCH_DATA_REACH, module.end));
	uint64_t highest = MIN(code.start + ARCH_JUMP_REACH, module.start + ARCH_DATA_REACH);
	void *pages = kernel_allocate(size);

	if (!pages || ((uint64_t)pages >= lowest && (uint64_t)pages + size <= highest))
		return pages;
	kernel_call(SYS_munmap, pages, size);
	return search_around(module, lowest, highest, size);
}

void *code_pages_near(struct code_span code, struct code_span module, size_t size)
{
	void *pages = find_near(code, module, size);

	/* A huge bss need not be in reach. A prologue that refers to its far end is left out. */
	if (!pages && module.end > code.end + NEAR_DATA)
		pages = find_near(code, (struct code_span){ module.start, code.end + NEAR_DATA },
				  size);
	if (pages)
		own_memory_add(pages, size);
	return pages;
}

/* A process that may not make its memory executable may still map a file so. */
static bool seal_as_file(void *code, size_t size)
{
	long file = kernel_call(SYS_memfd_create, HOOK_FILE_NAME, MFD_CLOEXEC);

	if (kernel_failed(file))
		return false;

	bool is_mapped = kernel_call(SYS_pwrite64, file, code, size, 0) == (long)size &&
			 kernel_call(SYS_mmap, code, size, PROT_READ | PROT_EXEC,
				     MAP_PRIVATE | MAP_FIXED, file, 0) == (long)code;

	kernel_call(SYS_close, file);
	return is_mapped;
}

/* Writing past this limit would bring SIGXFSZ. */
static bool fits_in_file(size_t size)
{
	struct rlimit limit = {};

	kernel_call(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	return size <= limit.rlim_cur;
}

long code_pages_seal(void *code, size_t size)
{
	arch_sync_code(code, size);

	long error = kernel_call(SYS_mprotect, code, size, PROT_READ | PROT_EXEC);

	return error && fits_in_file(size) && seal_as_file(code, size) ? 0 : error;
}

long code_pages_install(void *code, size_t size, uint64_t address)
{
	long result = code_pages_seal(code, size);

	if (!result)
		result = kernel_call(SYS_mremap, code, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
				     address);
	if (!kernel_failed(result))
		return 0;
	kernel_call(SYS_munmap, code, size);
	return result;
}

/* PR_SET_MDWE or a filter may let code become writable, and never executable again. */
static long try_making_executable(int protection)
{
	void *page = kernel_allocate(1);
	long error = page ? kernel_call(SYS_mprotect, page, 1, protection) : -ENOMEM;

	if (page)
		kernel_call(SYS_munmap, page, 1);
	return error;
}

long code_pages_open(uint64_t start, uint64_t end, int protection)
{
	long error = try_making_executable(protection);

	if (error)
		return error;
	start = align_down(start, kernel_page_size());
	return kernel_call(SYS_mprotect, start, end - start, PROT_READ | PROT_WRITE);
}

void code_pages_close(uint64_t start, uint64_t end, int protection)
{
	start = align_down(start, kernel_page_size());

	size_t size = align_up(end, kernel_page_size()) - start;

	if (!kernel_call(SYS_mprotect, start, size, protection))
		return;

	/* A security module may refuse to run a changed file, yet allow anonymous pages. */
	void *copy = kernel_allocate(size);

	if (copy)
		code_pages_install(memcpy(copy, (void *)start, size), size, start);
}
