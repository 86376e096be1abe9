#include "trace/uftrace/tasks.h"

#include "trace/uftrace/files.h"
#include "utils/text.h"

#define NO_SESSION UINT32_MAX

/* A TASK or FORK line. */
struct announcement {
	uint64_t time;
	uint32_t pid, parent_pid;
	uint32_t session; /* that its process had by then */
	bool is_fork;
};

struct task_list {
	struct spaces *spaces;
	struct catalog *catalog;
	VEC(struct announcement) announcements;
	VEC(uint32_t) next_sessions;   /* by session: that of the same process after exec */
	struct map first_announcement; /* by tid, from 1 */
	struct map latest_session;     /* by pid, from 1; a child starts with its parent's */
	struct map first_session;      /* by pid, from 1: the first of its own */
	struct map session_by_id;      /* by a hash, from 1 */
};

static const char *field_of(const char *line, const char *key)
{
	const char *found = strstr(line, key);

	return found ? found + strlen(key) : "";
}

static uint32_t number_of(const char *line, const char *key)
{
	return (uint32_t)strtoul(field_of(line, key), NULL, 10);
}

static uint64_t time_of(const char *line)
{
	return read_timestamp(&(const char *){ field_of(line, " timestamp=") });
}

/* A path is the last field, and its quotes are not escaped. */
static char *path_of(const char *line, const char *key)
{
	const char *path = field_of(line, key), *end = strrchr(path, '"');

	return end ? xstrndup(path, (size_t)(end - path)) : xstrdup(path);
}

static uint64_t *session_named_in(struct task_list *list, const char *line)
{
	const char *id = field_of(line, " sid=");

	return map_insert(&list->session_by_id, hash_bytes(id, strcspn(id, " ")));
}

static struct error *read_session(struct task_list *list, const char *line)
{
	const char *id = field_of(line, " sid=");
	uint32_t pid = number_of(line, " pid="), session = (uint32_t)list->catalog->sessions.count;
	uint64_t *latest = map_insert(&list->latest_session, pid);
	uint64_t *first = map_insert(&list->first_session, pid);

	vec_push(&list->catalog->sessions,
		 { xstrndup(id, strcspn(id, " ")), path_of(line, " exename=\""), time_of(line),
		   .pid = pid });
	vec_push(&list->next_sessions, NO_SESSION);
	if (*first && *latest && list->catalog->sessions.items[*latest - 1].pid == pid)
		list->next_sessions.items[*latest - 1] = session;
	*first = *first ?: session + 1;
	*latest = *session_named_in(list, line) = session + 1;
	return spaces_add_session(list->spaces);
}

static void read_announcement(struct task_list *list, const char *line, bool is_fork)
{
	struct announcement announced = { time_of(line), number_of(line, " pid="),
					  number_of(line, " ppid="), .is_fork = is_fork };
	uint64_t session = *map_insert(&list->latest_session, announced.pid);

	if (is_fork && !session) {
		session = *map_insert(&list->latest_session, announced.parent_pid);
		*map_insert(&list->latest_session, announced.pid) = session;
	}
	announced.session = session ? (uint32_t)session - 1 : 0;
	vec_push(&list->announcements, announced);

	uint64_t *first = map_insert(&list->first_announcement,
				     is_fork ? announced.pid : number_of(line, " tid="));

	*first = *first ?: list->announcements.count;
}

static void read_library(struct task_list *list, const char *line)
{
	uint64_t session = *session_named_in(list, line);
	auto_free char *path = path_of(line, " libname=\"");

	if (session)
		spaces_add_library(list->spaces, (uint32_t)session - 1, time_of(line),
				   strtoull(field_of(line, " base="), NULL, 16), path);
}

static struct error *read_lines(struct task_list *list, struct folder *folder)
{
	auto_free char *text = file_lines(folder, "task.txt", 0);
	struct error *err = NULL;

	for (char *rest = text, *line; !err && (line = next_line(&rest));) {
		if (text_starts_with(line, "SESS "))
			err = read_session(list, line);
		else if (text_starts_with(line, "TASK ") || text_starts_with(line, "FORK "))
			read_announcement(list, line, *line == 'F');
		else if (text_starts_with(line, "DLOP "))
			read_library(list, line);
	}
	if (!err && !list->catalog->sessions.count)
		return error_new("%s has no calls: its task.txt is absent or names no program",
				 folder->path);
	return err;
}

/* The session that a process's main thread goes on to by exec. */
static uint32_t session_after(struct task_list *list, const struct task *task)
{
	if (task->tid != task->pid)
		return NO_SESSION;
	if (list->catalog->sessions.items[task->session].pid == task->pid)
		return list->next_sessions.items[task->session];
	return (uint32_t)*map_insert(&list->first_session, task->pid) - 1;
}

static void add_thread(struct task_list *list, uint32_t tid)
{
	struct catalog *catalog = list->catalog;
	uint64_t *number = map_insert(&list->first_announcement, tid);

	if (*number == UINT64_MAX)
		return;

	struct announcement announced = *number ? list->announcements.items[*number - 1]
						: (struct announcement){ .pid = tid };
	struct task task = { .start_time = announced.time,
			     .announced_time = announced.time,
			     .announced_rank = *number,
			     .session = announced.session,
			     .pid = announced.pid,
			     .tid = tid,
			     .parent_pid = announced.parent_pid,
			     .is_forked = announced.is_fork };

	*number = UINT64_MAX;
	for (;;) {
		catalog_add_task(catalog, task, "");
		task.session = session_after(list, &task);
		if (task.session == NO_SESSION)
			return;
		task.start_time = catalog->sessions.items[task.session].time;
		task.is_forked = false;
	}
}

struct error *uftrace_tasks_read(const struct uftrace_info *info, struct spaces *spaces)
{
	struct task_list list = { spaces, .catalog = &spaces->recording->catalog };
	struct error *err = read_lines(&list, spaces->folder);

	for (size_t i = 0; !err && i < info->tids.count; i++)
		add_thread(&list, info->tids.items[i]);
	vec_free(&list.announcements);
	vec_free(&list.next_sessions);
	map_free(&list.first_announcement);
	map_free(&list.latest_session);
	map_free(&list.first_session);
	map_free(&list.session_by_id);
	return err;
}
