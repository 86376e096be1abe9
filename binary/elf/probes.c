#include "binary/elf/probes.h"

#include "arch/sampled.h"
#include "utils/text.h"

#define PROBE_NOTE 3

static uint64_t offset_of(const struct elf_file *file, uint64_t address)
{
	struct cursor bytes = elf_file_bytes(file, address);

	return cursor_left(&bytes) ? (uint64_t)(bytes.at - elf_file_image(file).at) : 0;
}

static void add_probe(const struct elf_file *file, struct cursor note, struct probes *out)
{
	const struct elf_section *base = elf_file_section(file, ".stapsdt.base");
	uint64_t address = cursor_uint(&note, 8);
	uint64_t stated_base = cursor_uint(&note, 8);
	uint64_t semaphore = cursor_uint(&note, 8);
	uint64_t shift = base ? base->address - stated_base : 0; /* if it was prelinked */
	struct probe probe = { .address = address + shift };

	probe.provider = cursor_string(&note);
	probe.name = cursor_string(&note);
	probe.arguments = cursor_string(&note);
	probe.offset = offset_of(file, probe.address);
	probe.semaphore_offset = semaphore ? offset_of(file, semaphore + shift) : 0;
	if (!note.failed && address && probe.offset)
		vec_push(out, probe);
}

void probes_read(const struct elf_file *file, struct probes *out)
{
	const struct elf_section *section = elf_file_section(file, ".note.stapsdt");
	struct cursor notes =
		cursor_over(section ? section->data : NULL, section ? section->size : 0);

	while (cursor_left(&notes)) {
		uint64_t owner_size = cursor_uint(&notes, 4);
		uint64_t size = cursor_uint(&notes, 4);
		uint64_t type = cursor_uint(&notes, 4);
		struct cursor owner = cursor_slice(&notes, align_up(owner_size, 4));
		struct cursor note = cursor_slice(&notes, align_up(size, 4));

		if (type == PROBE_NOTE && !strcmp(cursor_string(&owner), "stapsdt"))
			add_probe(file, note, out);
	}
}

/* Adds the kernel's name for a register, which is the first of its row. */
static bool add_register(struct bytes *out, const char *name, size_t length)
{
	static const char *const rows[] = ARCH_PROBE_REGISTERS;
	auto_free char *word = xasprintf(" %.*s ", (int)length, name);

	for (size_t i = 0; i < ARRAY_SIZE(rows) && !memchr(name, ' ', length); i++) {
		if (strstr(rows[i], word)) {
			text_printf(out, "%%%.*s", (int)strcspn(rows[i], " "), rows[i]);
			return true;
		}
	}
	return false;
}

/* Arm's way: "x1", "5", "[sp]" or "[sp, 16]". */
static bool add_bare_operand(struct bytes *out, const char *operand)
{
	size_t length = strcspn(operand, ",]");
	char *rest;
	long long number = strtoll(operand, &rest, 0);

	if (*operand && !*rest) {
		text_printf(out, "\\%lld", number);
		return true;
	}
	if (operand[0] != '[')
		return add_register(out, operand, strlen(operand));
	text_printf(out, "%+lld(", strtoll(operand + length + (operand[length] == ','), &rest, 0));

	bool is_register = add_register(out, operand + 1, length - 1);

	text_add_char(out, ')');
	return is_register && !strcmp(rest, "]");
}

static bool add_operand(struct bytes *out, const char *operand)
{
	char *rest;

	if (ARCH_PROBE_OPERANDS_ARE_BARE)
		return add_bare_operand(out, operand);
	if (operand[0] == '%')
		return add_register(out, operand + 1, strlen(operand + 1));

	long long number = strtoll(operand + (operand[0] == '$'), &rest, 0);

	if (operand[0] == '$') {
		text_printf(out, "\\%lld", number);
		return !*rest;
	}
	if (!text_starts_with(rest, "(%") || rest[strlen(rest) - 1] != ')')
		return false;
	text_printf(out, "%+lld(", number);

	bool is_register = add_register(out, rest + 2, strlen(rest) - 3);

	text_add_char(out, ')');
	return is_register;
}

bool probe_argument_for_kernel(const char *argument, struct bytes *out)
{
	size_t start = out->count;
	char *operand;
	long size = strtol(argument, &operand, 10);
	bool is_signed = size < 0;
	unsigned long bytes = is_signed ? -(unsigned long)size : (unsigned long)size;

	if (*operand == '@' && (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) &&
	    add_operand(out, operand + 1)) {
		text_printf(out, ":%c%lu", is_signed ? 's' : 'u', 8 * bytes);
		return true;
	}
	out->count = start;
	return false;
}
