#include "trace/process.h"

#include "utils/text.h"

/* A child's first task may begin before its process does, in the frames of its parent. */
const struct recorded_process *process_at(const struct catalog *catalog, uint32_t pid,
					  uint64_t time)
{
	const uint64_t *latest = map_find(&catalog->latest_processes, pid);
	const struct recorded_process *process =
		latest ? &catalog->processes.items[*latest - 1] : NULL;

	while (process && process->earlier && process->start_time > time)
		process = &catalog->processes.items[process->earlier - 1];
	return process;
}

void processes_add_missing_tasks(struct catalog *catalog)
{
	auto_free bool *has_task = xcalloc(catalog->processes.count + 1, sizeof(*has_task));

	vec_for_each(task, &catalog->tasks) {
		const struct recorded_process *process = process_of(catalog, task);

		if (process && task->pid == task->tid)
			has_task[process - catalog->processes.items] = true;
	}
	vec_for_each(process, &catalog->processes) {
		if (has_task[process - catalog->processes.items])
			continue;
		catalog_add_task(catalog,
				 (struct task){ .start_time = process->start_time,
						.session = process->session,
						.pid = process->pid,
						.tid = process->pid,
						.parent_pid = process->parent_pid },
				 path_base(catalog->sessions.items[process->session].executable));
	}
}

void processes_drop_commands(struct catalog *catalog)
{
	vec_for_each(session, &catalog->sessions) {
		words_free(&session->command);
		session->command = (struct words){};
	}
	vec_for_each(fact, &catalog->facts) {
		if (!strcmp(fact->key, "cmdline"))
			*fact->value = '\0';
	}
}
