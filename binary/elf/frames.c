#include "binary/elf/frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <pthread.h>

#include "utils/map.h"
#include "utils/sort.h"
#include "utils/vec.h"

enum {
	ENCODING_FORMAT = 0x0f,
	ENCODING_BASE = 0x70,
	/* The top two bits of three instructions are the opcode, and the rest is an operand. */
	SHORT_OPERAND = 0x3f,
	LAST_COLUMN = 255,
};

/* Where a frame keeps its return address. */
struct return_rule {
	enum {
		RETURN_IN_PLACE, /* still in its register */
		RETURN_ON_STACK,
		RETURN_ELSEWHERE, /* undefined, in another register, or an expression */
	} kind;
	int64_t offset;
};

struct frame_common {
	uint64_t code_factor, return_column;
	int64_t data_factor;
	uint8_t address_encoding, landing_pad_encoding;
	bool has_augmentation_size, is_signal_frame, has_key_b;
	struct frame_rule initial_rule;
	struct return_rule initial_return;
	/* Turns a pointer into the mapped .eh_frame into its address. */
	uint64_t bias;
};

struct frames {
	const struct elf_file *file;
	uint64_t address; /* of .eh_frame */
	Elf_Data data;
	struct cursor index; /* the sorted table of .eh_frame_hdr */

	pthread_mutex_t lock; /* guards what is parsed on demand, below */
	VEC(struct frame_common *) commons;
	struct map common_by_offset; /* the position in `commons`, from 1 */
	VEC(struct frame_entry) entries;
	bool has_all_entries;
};

static uint64_t read_number(struct cursor *bytes, uint8_t encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_uint(bytes, 8);
	case DW_EH_PE_udata4:
		return cursor_uint(bytes, 4);
	case DW_EH_PE_sdata4:
		return (uint64_t)cursor_int(bytes, 4);
	case DW_EH_PE_udata2:
		return cursor_uint(bytes, 2);
	case DW_EH_PE_sdata2:
		return (uint64_t)cursor_int(bytes, 2);
	case DW_EH_PE_uleb128:
		return cursor_varint(bytes);
	case DW_EH_PE_sleb128:
		return (uint64_t)cursor_signed_varint(bytes);
	default:
		bytes->failed = true;
		return 0;
	}
}

static uint64_t read_pointer(struct cursor *bytes, uint8_t encoding, uint64_t bias)
{
	uint64_t here = (uintptr_t)bytes->at + bias;

	switch (encoding & ENCODING_BASE) {
	case DW_EH_PE_absptr:
		return read_number(bytes, encoding);
	case DW_EH_PE_pcrel:
		return here + read_number(bytes, encoding);
	case DW_EH_PE_aligned:
		cursor_take(bytes, -here % 8);
		return cursor_uint(bytes, 8);
	default: /* relative to bases that no 64-bit ABI defines */
		bytes->failed = true;
		return 0;
	}
}

/* One instruction's effect on the rule of a register. */
struct register_change {
	bool happened, restores;
	uint64_t column;
	struct return_rule rule;
};

static struct register_change saved(uint64_t column, uint64_t factored_offset, int64_t factor)
{
	return (struct register_change){
		.happened = true,
		.column = column,
		.rule = { RETURN_ON_STACK, (int64_t)(factored_offset * (uint64_t)factor) },
	};
}

static struct register_change read_register_change(struct frame_walker *walker, uint8_t opcode)
{
	struct cursor *program = &walker->program;
	int64_t factor = walker->common->data_factor;
	struct register_change change = { .happened = true, .rule.kind = RETURN_ELSEWHERE };

	if (opcode > SHORT_OPERAND) {
		change.column = opcode & SHORT_OPERAND;
		opcode &= ~SHORT_OPERAND;
	} else {
		change.column = cursor_varint(program);
		program->failed |= change.column > LAST_COLUMN;
	}
	switch (opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
		return saved(change.column, cursor_varint(program), factor);
	case DW_CFA_offset_extended_sf:
		return saved(change.column, (uint64_t)cursor_signed_varint(program), factor);
	case DW_CFA_GNU_negative_offset_extended:
		return saved(change.column, -cursor_varint(program), factor);
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		change.restores = true;
		break;
	case DW_CFA_same_value:
		change.rule.kind = RETURN_IN_PLACE;
		break;
	case DW_CFA_undefined:
		break;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_varint(program);
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_blob(program);
		break;
	default:
		program->failed = true;
		change.happened = false;
	}
	return change;
}

static void set_cfa_register(struct frame_walker *walker)
{
	uint64_t number = cursor_varint(&walker->program);

	walker->rule.cfa_register = (uint8_t)number;
	walker->rule.known = number <= UINT8_MAX;
}

static void set_cfa_offset(struct frame_walker *walker, bool is_factored)
{
	uint64_t offset = cursor_leb128(&walker->program, is_factored);

	if (is_factored)
		offset *= (uint64_t)walker->common->data_factor;
	walker->rule.cfa_offset = (int32_t)offset;
	if (walker->rule.cfa_offset != (int64_t)offset)
		walker->rule.known = false;
}

static void advance(struct frame_walker *walker, uint64_t factored_distance)
{
	walker->next_change += factored_distance * walker->common->code_factor;
}

/* Runs one instruction. What it does to a register is left to the caller. */
static struct register_change step(struct frame_walker *walker)
{
	struct cursor *program = &walker->program;
	uint8_t opcode = (uint8_t)cursor_uint(program, 1);

	switch (opcode > SHORT_OPERAND ? opcode & ~SHORT_OPERAND : opcode) {
	case DW_CFA_advance_loc:
		advance(walker, opcode & SHORT_OPERAND);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(walker, cursor_uint(program, 1U << (opcode - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_set_loc:
		walker->next_change = read_pointer(program, walker->common->address_encoding,
						   walker->common->bias);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		set_cfa_register(walker);
		set_cfa_offset(walker, opcode == DW_CFA_def_cfa_sf);
		break;
	case DW_CFA_def_cfa_register:
		set_cfa_register(walker);
		break;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		set_cfa_offset(walker, opcode == DW_CFA_def_cfa_offset_sf);
		break;
	case DW_CFA_def_cfa_expression:
		cursor_blob(program);
		walker->rule.known = false;
		break;
	case DW_CFA_remember_state:
		if (walker->remembered_count < ARRAY_SIZE(walker->remembered))
			walker->remembered[walker->remembered_count++] = walker->rule;
		else
			program->failed = true;
		break;
	case DW_CFA_restore_state:
		if (walker->remembered_count)
			walker->rule = walker->remembered[--walker->remembered_count];
		else
			program->failed = true;
		break;
	case DW_CFA_GNU_args_size:
		cursor_varint(program);
		break;
	case DW_CFA_GNU_window_save:
		/* On aarch64, the return address is now signed, or no longer. */
		walker->rule.signing_key =
			walker->rule.signing_key ? 0 : 1 + walker->common->has_key_b;
		break;
	case DW_CFA_nop:
		break;
	default:
		return read_register_change(walker, opcode);
	}
	return (struct register_change){};
}

static bool is_default_return(const struct frame_common *common, struct return_rule rule)
{
	return rule.kind != RETURN_ELSEWHERE && rule.kind == common->initial_return.kind &&
	       rule.offset == common->initial_return.offset;
}

void frame_walker_start(struct frame_walker *walker, const struct frame_entry *entry)
{
	walker->rule = entry->common->initial_rule;
	walker->remembered_count = 0;
	walker->common = entry->common;
	walker->program = entry->program;
	walker->next_change = entry->start;
}

struct frame_rule frame_walker_rule_at(struct frame_walker *walker, uint64_t address)
{
	const struct frame_common *common = walker->common;

	while (walker->next_change <= address) {
		if (walker->program.failed)
			walker->rule = (struct frame_rule){};
		if (walker->program.failed || !cursor_left(&walker->program)) {
			walker->next_change = UINT64_MAX;
			break;
		}

		struct register_change change = step(walker);

		if (change.happened && change.column == common->return_column)
			walker->rule.return_is_default = is_default_return(
				common, change.restores ? common->initial_return : change.rule);
	}
	return walker->rule;
}

bool frame_entry_is_sound(const struct frame_entry *entry)
{
	struct frame_walker walker;

	frame_walker_start(&walker, entry);
	while (cursor_left(&walker.program) && !walker.program.failed)
		step(&walker);
	return !walker.program.failed;
}

static bool run_initial_program(struct frame_common *common, const Dwarf_CIE *cie)
{
	struct frame_walker walker = {
		.common = common,
		.program = { .at = cie->initial_instructions,
			     .end = cie->initial_instructions_end },
	};

	if (walker.program.at > walker.program.end || common->return_column > LAST_COLUMN)
		return false;
	while (cursor_left(&walker.program) && !walker.program.failed) {
		struct register_change change = step(&walker);

		if (change.happened && !change.restores && change.column == common->return_column)
			common->initial_return = change.rule;
	}
	common->initial_rule = walker.rule;
	common->initial_rule.return_is_default = is_default_return(common, common->initial_return);
	return !walker.program.failed;
}

static bool read_augmentation(struct frame_common *common, const Dwarf_CIE *cie)
{
	struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);

	for (const char *letter = cie->augmentation; *letter; letter++) {
		switch (*letter) {
		case 'z':
			common->has_augmentation_size = true;
			break;
		case 'R':
			common->address_encoding = (uint8_t)cursor_uint(&data, 1);
			break;
		case 'L':
			common->landing_pad_encoding = (uint8_t)cursor_uint(&data, 1);
			break;
		case 'P':
			read_pointer(&data, (uint8_t)cursor_uint(&data, 1), common->bias);
			break;
		case 'S':
			common->is_signal_frame = true;
			break;
		case 'B':
			common->has_key_b = true;
			break;
		case 'G': /* tagged stack memory */
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

/* 0 for an entry, 1 at the end, -1 for damage, which `next` skips if it is not -1 itself. */
static int split_entry(struct frames *frames, uint64_t offset, Dwarf_Off *next,
		       Dwarf_CFI_Entry *out)
{
	*next = (Dwarf_Off)-1;
	if (offset >= frames->data.d_size)
		return 1;
	return dwarf_next_cfi(elf_file_image(frames->file).at, &frames->data, true, offset, next,
			      out);
}

static struct frame_common *parse_common(struct frames *frames, uint64_t offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (split_entry(frames, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return NULL;

	auto_free struct frame_common *common = xmalloc(sizeof(*common));

	*common = (struct frame_common){
		.code_factor = entry.cie.code_alignment_factor,
		.data_factor = entry.cie.data_alignment_factor,
		.return_column = entry.cie.return_address_register,
		.landing_pad_encoding = DW_EH_PE_omit,
		.bias = frames->address - (uintptr_t)frames->data.d_buf,
	};
	if (!read_augmentation(common, &entry.cie) || !run_initial_program(common, &entry.cie))
		return NULL;
	return take_pointer(common);
}

static const struct frame_common *common_at(struct frames *frames, uint64_t offset)
{
	uint64_t *position = map_insert(&frames->common_by_offset, offset);

	if (!*position) {
		vec_push(&frames->commons, parse_common(frames, offset));
		*position = frames->commons.count;
	}
	return frames->commons.items[*position - 1];
}

static bool parse_entry(struct frames *frames, const Dwarf_CFI_Entry *split,
			struct frame_entry *out)
{
	if (dwarf_cfi_cie_p(split) || split->fde.start > split->fde.end)
		return false;

	const struct frame_common *common = common_at(frames, split->fde.CIE_pointer);
	struct cursor bytes = { split->fde.start, split->fde.end, false };

	if (!common)
		return false;
	*out = (struct frame_entry){ .common = common, .is_signal_frame = common->is_signal_frame };
	out->start = read_pointer(&bytes, common->address_encoding, common->bias);
	out->end = out->start + read_number(&bytes, common->address_encoding);
	if (common->has_augmentation_size) {
		struct cursor data = cursor_blob(&bytes);

		out->has_landing_pads = common->landing_pad_encoding != DW_EH_PE_omit &&
					read_number(&data, common->landing_pad_encoding);
	}
	out->program = bytes;
	/* The entries of functions that the linker dropped may stay behind, starting at 0. */
	return !bytes.failed && out->start && out->start < out->end;
}

/* Returns the address of .eh_frame, or 0. */
static uint64_t read_index(struct frames *frames, uint64_t address)
{
	struct cursor header = elf_file_bytes(frames->file, address);
	uint64_t bias = address - (uintptr_t)header.at;
	uint64_t version = cursor_uint(&header, 1);
	uint8_t pointer_encoding = (uint8_t)cursor_uint(&header, 1);
	uint8_t count_encoding = (uint8_t)cursor_uint(&header, 1);
	uint8_t table_encoding = (uint8_t)cursor_uint(&header, 1);
	uint64_t section = read_pointer(&header, pointer_encoding, bias);

	if (version != 1 || header.failed)
		return 0;

	uint64_t count = read_number(&header, count_encoding);

	if (table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) && !header.failed &&
	    count <= cursor_left(&header) / 8)
		frames->index = cursor_slice(&header, 8 * count);
	return section;
}

struct frames *frames_open(struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	uint64_t index_address = elf_file_facts(file)->frame_index;
	struct frames *frames = xcalloc(1, sizeof(*frames));
	struct cursor bytes = cursor_over(NULL, 0);

	pthread_mutex_init(&frames->lock, NULL);
	frames->file = file;
	frames->index = bytes;
	if (index_address)
		frames->address = read_index(frames, index_address);
	if (section && section->data) {
		frames->address = section->address;
		bytes = cursor_over(section->data, section->size);
	} else if (frames->address) {
		bytes = elf_file_bytes(file, frames->address);
	}
	frames->data = (Elf_Data){ .d_buf = (void *)bytes.at, .d_size = cursor_left(&bytes) };
	return frames;
}

void frames_close(struct frames *frames)
{
	if (!frames)
		return;
	vec_for_each(common, &frames->commons)
		free(*common);
	vec_free(&frames->commons);
	vec_free(&frames->entries);
	map_free(&frames->common_by_offset);
	pthread_mutex_destroy(&frames->lock);
	free(frames);
}

static size_t index_count(const struct frames *frames)
{
	return cursor_left(&frames->index) / 8;
}

/* A row of the index holds two addresses: of the code, then of its entry. */
static uint64_t index_address(const struct frames *frames, size_t row, size_t column)
{
	struct cursor cell = cursor_over(frames->index.at + 8 * row + 4 * column, 4);

	return elf_file_facts(frames->file)->frame_index + (uint64_t)cursor_int(&cell, 4);
}

static bool parse_indexed_entry(struct frames *frames, size_t row, struct frame_entry *out)
{
	uint64_t offset = index_address(frames, row, 1) - frames->address;
	Dwarf_CFI_Entry split;
	Dwarf_Off next;

	return !split_entry(frames, offset, &next, &split) && parse_entry(frames, &split, out);
}

/* The index comes first: it is what unwinders believe, and needs no mark at the section's end. */
static void parse_all_entries(struct frames *frames)
{
	struct frame_entry entry;

	vec_reserve(&frames->entries, index_count(frames));
	for (size_t row = 0; row < index_count(frames); row++)
		if (parse_indexed_entry(frames, row, &entry))
			vec_push(&frames->entries, entry);
	for (Dwarf_Off offset = 0, next; !index_count(frames); offset = next) {
		Dwarf_CFI_Entry split;
		int status = split_entry(frames, offset, &next, &split);

		if (!status && parse_entry(frames, &split, &entry))
			vec_push(&frames->entries, entry);
		if (status > 0 || next <= offset)
			break;
	}
	sort_by_leading_key(frames->entries.items, frames->entries.count, sizeof(entry));
}

const struct frame_entry *frames_all(struct frames *frames, size_t *count)
{
	pthread_mutex_lock(&frames->lock);
	if (!frames->has_all_entries)
		parse_all_entries(frames);
	frames->has_all_entries = true;
	pthread_mutex_unlock(&frames->lock);
	*count = frames->entries.count;
	return frames->entries.items;
}

bool frames_find(struct frames *frames, uint64_t address, struct frame_entry *out)
{
	size_t low = 0, high = index_count(frames);
	const struct frame_entry *all = high ? NULL : frames_all(frames, &high);
	bool found = false;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if ((all ? all[middle].start : index_address(frames, middle, 0)) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (all && low) {
		*out = all[low - 1];
		return address < out->end;
	}
	pthread_mutex_lock(&frames->lock);
	/* An empty entry may share its start with the one that is wanted. */
	while (low && !found)
		found = parse_indexed_entry(frames, --low, out);
	pthread_mutex_unlock(&frames->lock);
	return found && out->start <= address && address < out->end;
}
