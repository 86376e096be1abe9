#include "binary/process/rseq.h"

#include <linux/rseq.h>
#include <sys/ptrace.h>

/* Since Linux 5.13. Older headers lack these. */
#define GET_RSEQ_CONFIGURATION 0x420f

struct registration {
	uint64_t area;
	uint32_t size, signature, flags, unused;
};

static uint64_t abort_address_by(const struct halt *halt, uint64_t descriptor, uint64_t pc)
{
	struct rseq_cs sequence;

	if (!process_read(halt->memory, descriptor, &sequence, sizeof(sequence)))
		return 0;
	return pc - sequence.start_ip < sequence.post_commit_offset ? sequence.abort_ip : 0;
}

/* librseq and tcmalloc keep their descriptors in a section of this name. */
static uint64_t abort_address_by_file(const struct halt *halt, struct address_space *space,
				      uint64_t pc)
{
	uint64_t bias, abort_address = 0;
	const struct code_file *file = address_space_file(space, pc, &bias);
	const struct elf_section *section =
		file ? elf_file_section(code_file_elf(file), "__rseq_cs") : NULL;

	for (uint64_t at = 0; section && !abort_address && at < section->size;
	     at += sizeof(struct rseq_cs))
		abort_address = abort_address_by(halt, bias + section->address + at, pc);
	return abort_address;
}

uint64_t rseq_abort_address(const struct halt *halt, const struct halted_thread *thread,
			    struct address_space *space)
{
	uint64_t pc = arch_thread_pc(&thread->state), descriptor = 0;
	struct registration registration;

	if (ptrace(GET_RSEQ_CONFIGURATION, thread->tid, sizeof(registration), &registration) < 0)
		return abort_address_by_file(halt, space, pc);
	if (registration.area)
		process_read(halt->memory, registration.area + offsetof(struct rseq, rseq_cs),
			     &descriptor, sizeof(descriptor));
	return descriptor ? abort_address_by(halt, descriptor, pc) : 0;
}
