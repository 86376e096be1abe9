/* requests: answers the messages of traced processes (wire/plan.h), which wait meanwhile. */
#pragma once

#include "patch/planner.h"
#include "recorder/python/python_requests.h"

struct conversation {
	uint32_t block;
	struct bytes request, reply;
	size_t replied;
	bool is_answered;
};

/* A process that waits for the recorder to use ptrace on it. */
struct attach_request {
	enum request_type type; /* REQUEST_ATTACH or REQUEST_EXEC */
	pid_t pid;              /* of its image's first process, as we see it */
	uint32_t block;
	pid_t own_pid, tid; /* as it says itself */
	bool has_foreign_ids;
};

struct requests {
	struct tracees *tracees;
	struct planner *planner;
	struct module_files *files;
	VEC(struct conversation) conversations;
	VEC(struct attach_request) to_attach;    /* for the caller to take */
	const struct module_file *shell_library; /* see thin_shell.h; or NULL */
	struct python_functions python;

	/* This one's list of modules is kept and answered with no plans, so that it does not wait.
	 */
	pid_t rehearser;
	struct bytes rehearsed;
	struct block_header rehearsed_header;

	/* With --keep-pid: the process whose exit is waited for, and its word of that. */
	uint32_t leaver;
	uint32_t leaving_block;
	int leaving_status;
};

/* The program has spoken in a block, of which `header` is a copy. */
void requests_take_turn(struct requests *requests, uint32_t block,
			const struct block_header *header);

void requests_plan_rehearsed(struct requests *requests);

/* Lets a process of `to_attach` go on. */
void requests_resume(struct requests *requests, uint32_t block);
void requests_answer_exec(struct requests *requests, uint32_t block, bool is_watched);

/* Lets the process that is about to exit go on. */
void requests_dismiss(struct requests *requests);

void requests_free(struct requests *requests);
