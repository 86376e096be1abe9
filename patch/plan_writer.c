#include "patch/plan_writer.h"

#include <elf.h>
#include <sys/mman.h>

#include "patch/tap_table.h"

static uint16_t check_of(const struct module_file *module, uint64_t address, size_t size)
{
	struct cursor code = elf_file_bytes(module->file, address);

	return plan_check(code.at, MIN(size, cursor_left(&code)));
}

static uint32_t offset_of(const struct module_file *module, uint64_t address)
{
	return address ? (uint32_t)(address - module_file_start(module)) : 0;
}

struct plan_patch plan_patch_for(const struct module_file *module,
				 const struct survey_function *function)
{
	return (struct plan_patch){
		.address = offset_of(module, function->address),
		.island = offset_of(module, function->island),
		.check = check_of(module, function->address,
				  function->kept + MAX(function->moved, function->overwritten)),
		.copy_size = function->copy_size,
		.form = function->form,
		.flags = function->flags,
		.kept = function->kept,
		.moved = function->moved,
		.overwritten = function->overwritten,
	};
}

static void add_padded(struct bytes *bytes, struct cursor data)
{
	bytes_add(bytes, data.at, cursor_left(&data));
	vec_resize(bytes, align_up(bytes->count, 8));
}

uint32_t plan_add_programs(struct module_file *module, struct capture_programs programs)
{
	struct plan_programs sizes = { (uint32_t)cursor_left(&programs.at_entry),
				       (uint32_t)cursor_left(&programs.at_return) };
	size_t offset = module->programs.count;

	if (!sizes.entry_size && !sizes.return_size)
		return 0;
	bytes_add(&module->programs, &sizes, sizeof(sizes));
	add_padded(&module->programs, programs.at_entry);
	add_padded(&module->programs, programs.at_return);
	return (uint32_t)offset + 1;
}

static uint32_t add_segments(const struct module_file *module, enum range_kind kind,
			     struct bytes *out)
{
	const struct elf_facts *facts = elf_file_facts(module->file);
	uint64_t base = module_file_start(module);
	uint32_t count = 0;

	for (size_t i = 0; i < facts->segment_count; i++) {
		const struct elf_segment *segment = &facts->segments[i];
		struct plan_range range = {
			(uint32_t)(segment->address - base),
			(uint32_t)(segment->address + segment->memory_size - base),
			kind,
			PROT_EXEC | elf_file_guard_protection(module->file) |
				(segment->flags & PF_R ? PROT_READ : 0) |
				(segment->flags & PF_W ? PROT_WRITE : 0),
		};

		if ((segment->flags & PF_X) &&
		    segment->address + segment->memory_size - base <= UINT32_MAX) {
			bytes_add(out, &range, sizeof(range));
			count++;
		}
	}
	return count;
}

static uint32_t add_ranges(const struct module_file *module, bool is_foreign, struct bytes *out)
{
	uint32_t count = is_foreign ? add_segments(module, RANGE_FOREIGN, out) : 0;

	vec_for_each(foreign, &module->survey.foreign) {
		struct plan_range range = { offset_of(module, foreign->start),
					    offset_of(module, foreign->end), RANGE_FOREIGN, 0 };

		bytes_add(out, &range, sizeof(range));
		count++;
	}
	return count + add_segments(module, RANGE_CODE, out);
}

static int compare_with_patch(const void *offset, const void *patch)
{
	return COMPARE(*(const uint32_t *)offset, ((const struct plan_patch *)patch)->address);
}

struct plan_patch *plan_find_patch(const struct module_file *module,
				   const struct plan_patch *patches, size_t count, uint64_t address)
{
	uint32_t offset = offset_of(module, address);

	return count ? bsearch(&offset, (void *)patches, count, sizeof(*patches),
			       compare_with_patch)
		     : NULL;
}

static uint32_t add_edits(const struct module_file *module, const struct plan_patch *patches,
			  size_t patch_count, struct bytes *out)
{
	uint32_t count = 0;

	vec_for_each(edit, &module->survey.edits) {
		const struct plan_patch *patch =
			plan_find_patch(module, patches, patch_count, edit->owner);

		if (!patch || patch->form == FORM_ANNOUNCED)
			continue;

		struct plan_edit planned = {
			offset_of(module, edit->address),
			offset_of(module, edit->island),
			(uint32_t)(patch - patches),
			check_of(module, edit->address, edit->size),
			edit->size,
			edit->kind,
		};

		bytes_add(out, &planned, sizeof(planned));
		count++;
	}
	return count;
}

void plan_write(const struct module_file *module, const struct bytes *patches, bool is_foreign,
		struct bytes *out)
{
	struct plan plan = {
		.base = module_file_start(module),
		.extent = (uint32_t)MIN(module_file_end(module) - module_file_start(module),
					UINT32_MAX),
		.module = module->number,
		.patch_count = (uint32_t)(patches->count / sizeof(struct plan_patch)),
		.programs_size = (uint32_t)module->programs.count,
		.flags = (module->forbids_slots ? PLAN_FORBIDS_SLOTS : 0) |
			 (tap_table_owns_signals(module) ? PLAN_OWNS_SIGNALS : 0) |
			 (tap_table_lacks_sigaction(module) ? PLAN_LACKS_SIGACTION : 0),
		.jump_buffer = tap_table_jump_buffer(module),
		.go = module->go ? go_program_layout(module->go) : (struct plan_go_layout){},
	};

	out->count = 0;
	bytes_add(out, &plan, sizeof(plan));
	plan.range_count = add_ranges(module, is_foreign, out);
	bytes_add(out, patches->items, patches->count);
	plan.edit_count = add_edits(module, (const void *)patches->items, plan.patch_count, out);
	bytes_add(out, module->programs.items, module->programs.count);
	plan.size = out->count;
	plan.identity = hash_bytes(out->items, out->count);
	memcpy(out->items, &plan, sizeof(plan));
}

void plan_write_empty(struct bytes *out)
{
	struct plan plan = { .size = sizeof(plan), .module = NO_MODULE };

	bytes_add(out, &plan, sizeof(plan));
}
