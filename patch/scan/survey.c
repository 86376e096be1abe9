#include "patch/scan/survey.h"

#include <elf.h>
#include <sched.h>

#include "patch/runtimes/runtimes.h"
#include "patch/scan/cache.h"
#include "patch/scan/scan.h"
#include "utils/log.h"
#include "utils/sort.h"
#include "utils/text.h"
#include "utils/thread.h"

#define LONG_FUNCTION 32              /* from this size on, calls of a function are not listed */
#define CODE_FOR_A_THREAD (128 << 10) /* bytes that make one worth starting */
#define CODE_WORTH_CACHING (1 << 20)
#define MAX_THREADS 16
#define REGIONS_AT_A_TIME 64
#define MAX_TAIL_CALLS 16

struct worker {
	struct scan *scan;
	size_t *next_region;
	const char *activity; /* for the one that shows the progress */
	struct findings found;
	pthread_t thread;
};

const char *obstacle_text(enum obstacle obstacle)
{
	static const char *const texts[OBSTACLE_COUNT] = {
		[OBSTACLE_NONE] = "none",
		[OBSTACLE_TOO_SHORT] = "too short for a jump, with no padding nearby",
		[OBSTACLE_BRANCHED_INTO] = "a branch into its first bytes cannot be redirected",
		[OBSTACLE_POINTED_INTO] = "a jump table or a pointer leads into its first bytes",
		[OBSTACLE_IMMOVABLE] = "its first instructions cannot be moved",
		[OBSTACLE_HOLDS_DATA] = "it holds bytes that are not instructions",
		[OBSTACLE_NOT_CALLED] = "no call enters it",
		[OBSTACLE_SMALL_STACK] = "OCaml 5 runs it on stacks that have no room for a hook",
		[OBSTACLE_UNDESCRIBED] =
			"neither a function's symbol nor an unwind table gives its bounds",
		[OBSTACLE_THUNK] = "a thunk that jumps by changing a return address",
		[OBSTACLE_FOREIGN] = "it has no unwind table and breaks the C calling convention",
		[OBSTACLE_GO_UNKNOWN_RUNTIME] =
			"calltrail does not know this version of Go's runtime",
		[OBSTACLE_GO_ASSEMBLY] = "it is Go's assembly, which may use any register",
		[OBSTACLE_GO_SCHEDULER] = "calltrail follows Go's scheduler through it",
		[OBSTACLE_GO_OLD_CONVENTION] = "it is called by the convention of Go's assembly",
		[OBSTACLE_GO_NO_GOROUTINE] = "Go's runtime may run it outside any goroutine",
		[OBSTACLE_GO_UNKNOWN_EXIT] = "it leaves by a jump whose target is not known",
		[OBSTACLE_GO_NO_ROOM_AT_ENTRY] = "there is no room for a jump at its start",
		[OBSTACLE_GO_NO_ROOM_AT_EXIT] = "there is no room for a jump at one of its returns",
	};

	return texts[obstacle < OBSTACLE_COUNT ? obstacle : OBSTACLE_NONE];
}

static const struct arch_cpu *cpu_of(const struct elf_file *file)
{
	return elf_file_facts(file)->cpu;
}

const char *survey_refusal(const struct elf_file *file)
{
	const struct elf_facts *facts = elf_file_facts(file);
	const char *refusal = runtimes_refusal(file);

	if (!facts->cpu)
		return "it is built for another CPU than " ARCH_CPU_NAMES;
	if (refusal)
		return refusal;
	if (facts->has_text_relocations)
		return "the dynamic linker writes to its code (text relocations)";
	if (!facts->segment_count)
		return "it has no code";

	const struct elf_segment *last = &facts->segments[facts->segment_count - 1];

	for (const struct elf_segment *segment = facts->segments; segment <= last; segment++)
		if ((segment->flags & PF_X) &&
		    segment->address + segment->memory_size - facts->segments[0].address >
			    INT32_MAX / 2)
			return "its code is spread over more than a jump can reach";
	return NULL;
}

static void *sweep_share(void *argument)
{
	struct worker *worker = argument;
	struct scan *scan = worker->scan;
	struct arch_decoder decoder;
	size_t first;

	if (!scan->cpu->open_decoder(&decoder))
		abort(); /* out of memory, or a capstone without this CPU */
	while ((first = __atomic_fetch_add(worker->next_region, REGIONS_AT_A_TIME,
					   __ATOMIC_RELAXED)) < scan->regions.count) {
		for (size_t i = first; i < MIN(first + REGIONS_AT_A_TIME, scan->regions.count); i++)
			sweep_region(scan, &scan->regions.items[i], &decoder, &worker->found);
		if (worker->activity)
			log_progress(worker->activity, first, scan->regions.count);
	}
	scan->cpu->close_decoder(&decoder);
	return NULL;
}

static size_t threads_for(const struct scan *scan)
{
	cpu_set_t allowed;
	size_t cpus =
		sched_getaffinity(0, sizeof(allowed), &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);

	return scan->is_partial ? 1
				: MIN(MIN(cpus, MAX_THREADS), scan->span / CODE_FOR_A_THREAD + 1);
}

static int compare_crossings(const void *first, const void *second)
{
	const struct crossing *a = first, *b = second;

	return a->target != b->target ? COMPARE(a->target, b->target)
				      : COMPARE(a->source, b->source);
}

static void sweep_all(struct scan *scan)
{
	auto_free char *activity =
		xasprintf("scanning %s", path_base(elf_file_facts(scan->file)->path));
	struct worker workers[MAX_THREADS];
	size_t next_region = 0, wanted = threads_for(scan), count = 1;

	for (size_t i = 0; i < MAX_THREADS; i++)
		workers[i] =
			(struct worker){ scan, &next_region, i ? NULL : activity, .thread = 0 };
	while (count < wanted && thread_start(&workers[count].thread, sweep_share, &workers[count]))
		count++;
	sweep_share(&workers[0]);
	scan->found = workers[0].found;
	for (struct worker *worker = workers + 1; worker < workers + count; worker++) {
		pthread_join(worker->thread, NULL);
		vec_for_each(crossing, &worker->found.crossings)
			vec_push(&scan->found.crossings, *crossing);
		vec_for_each(call, &worker->found.import_calls)
			vec_push(&scan->found.import_calls, *call);
		vec_free(&worker->found.crossings);
		vec_free(&worker->found.import_calls);
	}
	vec_sort(&scan->found.crossings, compare_crossings);
	log_progress_end();
}

static void make_marks(struct scan *scan)
{
	scan->low = scan->regions.items[0].start;
	scan->span = region_end(&vec_last(&scan->regions)) + vec_last(&scan->regions).padding -
		     scan->low;
	scan->span = MIN(scan->span, INT32_MAX);
	for (size_t i = 0; i < MARK_KINDS; i++)
		scan->marks[i] = xcalloc(scan->span / 8 + 1, 1);
	vec_for_each(region, &scan->regions)
		if (region->size >= LONG_FUNCTION && !(region->flags & REGION_GAP))
			set_mark(scan, MARK_LONG_FUNCTION, region->start);
}

static void pin(void *scan, uint64_t address)
{
	set_mark(scan, MARK_PINNED, address);
}

static void find_imports(struct scan *scan)
{
	linkage_imports(scan->file, &scan->imports);
	vec_for_each(import, &scan->imports) {
		enum instrumentation kind = runtimes_find_call(import->name, NULL).instrumentation;

		if (kind == INSTRUMENTED_MCOUNT)
			vec_push(&scan->mcount_slots, import->slot);
		else if (kind == INSTRUMENTED_HOOKS)
			vec_push(&scan->hook_slots, import->slot);
	}
}

static void scan_free(struct scan *scan)
{
	vec_free(&scan->regions);
	vec_free(&scan->imports);
	vec_free(&scan->mcount_slots);
	vec_free(&scan->hook_slots);
	vec_free(&scan->found.crossings);
	vec_free(&scan->found.import_calls);
	for (size_t i = 0; i < MARK_KINDS; i++)
		free(scan->marks[i]);
}

static void survey_regions(struct scan *scan, struct survey *out)
{
	*out = (struct survey){};
	if (!scan->regions.count)
		return;
	make_marks(scan);
	if (!scan->is_partial) {
		find_imports(scan);
		linkage_visit_pointers(scan->file, pin, scan);
	}
	sweep_all(scan);
	roles_assign(scan, out);
	windows_choose(scan, out);
	vec_for_each(region, &scan->regions)
		if (region_is_function(region))
			vec_push(&out->functions, region->function);
	if (!scan->is_partial)
		undescribed_add(scan, out);
	vec_for_each(call, &scan->found.import_calls)
		if (!(region_before(scan, call->address)->flags & REGION_FOREIGN))
			vec_push(&out->edits, *call);
	sort_by_leading_key(out->edits.items, out->edits.count, sizeof(*out->edits.items));
}

static void survey_whole(struct elf_file *file, struct frames *frames,
			 const struct symbols *symbols, struct survey_range skipped,
			 struct survey *out)
{
	auto_cleanup(scan_free) struct scan scan = { cpu_of(file), file, frames,
						     .skipped = skipped };
	bool is_large =
		elf_file_code_size(file) >= CODE_WORTH_CACHING + skipped.end - skipped.start;

	if (is_large && survey_cache_load(file, symbols->count, out))
		return;
	if (scan.cpu)
		regions_of_module(&scan, symbols);
	survey_regions(&scan, out);
	if (is_large)
		survey_cache_store(file, symbols->count, out);
}

size_t survey_resolver_choices(const struct elf_file *file, const struct survey *survey,
			       const struct symbol *resolver, uint64_t *out, size_t room)
{
	struct cursor code = elf_file_bytes(file, resolver->address);
	struct arch_instruction instruction;
	size_t count = 0;

	for (uint64_t at = 0;
	     at < resolver->size && count < room &&
	     cpu_of(file)->skim(code.at, cursor_left(&code), resolver->address + at, &instruction);
	     at += instruction.size) {
		uint64_t taken = instruction.traits & TRAIT_TAKES_TARGET ? instruction.target
				 : elf_file_facts(file)->fixed_address   ? instruction.constant
									 : 0;

		if (survey_find(survey, taken))
			out[count++] = taken;
		cursor_take(&code, instruction.size);
	}
	return count;
}

void survey_module_but(struct elf_file *file, struct frames *frames, const struct symbols *symbols,
		       struct survey_range skipped, struct survey *out)
{
	survey_whole(file, frames, symbols, skipped, out);
	runtimes_for_each(runtime)
		if (runtime->amend_survey && out->functions.count)
			runtime->amend_survey(file, frames, symbols, out);
}

void survey_module(struct elf_file *file, struct frames *frames, const struct symbols *symbols,
		   struct survey *out)
{
	survey_module_but(file, frames, symbols, (struct survey_range){}, out);
}

void survey_some(struct elf_file *file, struct frames *frames, const uint64_t *addresses,
		 size_t count, struct survey *out)
{
	auto_cleanup(scan_free) struct scan scan = { cpu_of(file), file, frames,
						     .is_partial = true };
	auto_vec VEC(struct frame_entry) entries = {};
	struct frame_entry entry;

	for (size_t i = 0; i < count; i++)
		if (frames_find(frames, addresses[i], &entry) && entry.start == addresses[i])
			vec_push(&entries, entry);
	sort_by_leading_key(entries.items, entries.count, sizeof(entry));
	vec_for_each(each, &entries)
		if (each == entries.items || each->start >= each[-1].end)
			regions_add_function(&scan, each);
	survey_regions(&scan, out);
}

uint8_t survey_call_flags(struct elf_file *file, struct frames *frames, uint64_t address)
{
	auto_cleanup(scan_free) struct scan scan = { cpu_of(file), file, frames,
						     .is_partial = true };
	uint64_t seen[MAX_TAIL_CALLS];
	size_t seen_count = 0;
	uint32_t flags = 0;
	struct frame_entry entry;

	/* Sweeping appends to the crossings, which so serve as the list of work. */
	vec_push(&scan.found.crossings, { .target = address, .flow = FLOW_JUMP });
	for (size_t next = 0; next < scan.found.crossings.count && seen_count < MAX_TAIL_CALLS;
	     next++) {
		const struct crossing *jump = &scan.found.crossings.items[next];
		size_t i = 0;

		if (jump->flow == FLOW_CALL || !frames_find(frames, jump->target, &entry))
			continue;
		while (i < seen_count && seen[i] != entry.start)
			i++;
		if (i < seen_count)
			continue;
		seen[seen_count++] = entry.start;
		scan.regions.count = 0;
		regions_add_function(&scan, &entry);
		vec_for_each(region, &scan.regions) {
			sweep_region(&scan, region, NULL, &scan.found);
			flags |= region->flags;
		}
	}
	return seen_count ? patch_flags_of(flags) : 0;
}

const struct survey_function *survey_find(const struct survey *survey, uint64_t address)
{
	const struct survey_function *functions = survey->functions.items;
	size_t count =
		sort_count_up_to(functions, survey->functions.count, sizeof(*functions), address);

	return count && functions[count - 1].address == address ? &functions[count - 1] : NULL;
}

void survey_free(struct survey *survey)
{
	vec_free(&survey->functions);
	vec_free(&survey->edits);
	vec_free(&survey->foreign);
	vec_free(&survey->linked_calls);
}

bool survey_covers_other_patch(const struct survey *survey, const struct survey_function *function)
{
	uint64_t start = function->address + function->kept;

	vec_for_each(edit, &survey->edits)
		if (edit->owner != function->address &&
		    (edit->address - start < function->overwritten ||
		     edit->island - start < function->overwritten))
			return true;
	vec_for_each(other, &survey->functions)
		if (other != function && other->island - start < function->overwritten)
			return true;
	return false;
}
