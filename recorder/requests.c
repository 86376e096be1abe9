#include "recorder/requests.h"

#include "patch/plan_writer.h"
#include "patch/thin_shell.h"
#include "recorder/events/lifetimes.h"
#include "recorder/events/rounds.h"
#include "recorder/module_search.h"
#include "utils/text.h"

#define LONGEST_REQUEST (64 << 20)

struct newcomer {
	struct module_file *module; /* NULL if it has no file */
	uint64_t bias;
};

struct listing {
	struct requests *requests;
	struct image *image;
	uint32_t pid;
	struct module_search search;
	struct module_list loaded;
	VEC(struct newcomer) newcomers;
};

static struct module_file *module_numbered(const struct requests *requests, uint32_t number)
{
	return number < requests->files->all.count ? requests->files->all.items[number] : NULL;
}

static void list_module(struct listing *listing, const struct listed_module *listed,
			const char *name)
{
	struct tracees *tracees = listing->requests->tracees;
	struct module_file *module = module_numbered(listing->requests, listed->module);

	if (listed->state == LISTED_NEW) {
		struct error *err =
			module_search_open(&listing->search, listing->requests->files,
					   listed->dynamic, name, listed->is_executable, &module);

		if (err)
			notices_gap(tracees->notices, 1, "a module is not traced: %s",
				    err->message);
		error_free(err);
		vec_push(&listing->newcomers, { module, listed->bias });
		if (module)
			planner_choose(listing->requests->planner, module);
	}
	if (module && listed->state == LISTED_GONE && listing->image->session != NO_SESSION)
		image_unmap(listing->image, &tracees->pipeline->catalog,
			    (struct image_map){ module, listed->bias, listing->pid }, tracees->now);
	else if (module)
		vec_push(&listing->loaded, module);
}

static void begin_image(struct listing *listing)
{
	struct requests *requests = listing->requests;
	struct catalog_writer *catalog = &requests->tracees->pipeline->catalog;
	const struct module_file *executable =
		listing->newcomers.count ? listing->newcomers.items[0].module : NULL;

	lifetimes_replace(requests->tracees, listing->image, executable);
	if (!catalog->session_count)
		requests->shell_library = thin_shell_library(&listing->loaded);
	image_begin_session(listing->image, catalog, executable ? executable->path : "",
			    requests->tracees->now);
	process_log_exec(&requests->tracees->process_log, listing->image,
			 requests->tracees->is_attached, requests->tracees->now);
}

/* A thread that we can ask the kernel about: the first may have exited. */
static pid_t host_id(const struct image *image, const struct block_header *header)
{
	return header->flags & BLOCK_FOREIGN_IDS ? image->host_pid : (pid_t)header->tid;
}

/* Without a `reply`, only makes the plans ready. */
static void answer_with_plans(struct requests *requests, const struct block_header *header,
			      struct cursor request, struct bytes *reply)
{
	struct tracees *tracees = requests->tracees;
	struct listing listing = { requests, lifetimes_find_image(tracees, header->image),
				   header->pid, .search = {} };
	struct listed_module listed;

	if (!listing.image)
		return;
	listing.search.pid = host_id(listing.image, header);
	drain_all(tracees);
	while (cursor_copy(&request, &listed, sizeof(listed))) {
		struct cursor name = cursor_slice(&request, listed.name_size);

		list_module(&listing, &listed, cursor_string(&name));
	}
	if (listing.image->session == NO_SESSION)
		begin_image(&listing);
	vec_for_each(newcomer, &listing.newcomers) {
		if (!reply) {
			if (newcomer->module)
				planner_plan(requests->planner, newcomer->module, &listing.loaded);
			continue;
		}
		if (!newcomer->module) {
			plan_write_empty(reply);
			continue;
		}

		kernel_note_module(tracees->kernel, newcomer->module,
				   (uint32_t)listing.image->host_pid, listing.image->session);

		const struct bytes *plan =
			planner_plan(requests->planner, newcomer->module, &listing.loaded);

		python_note_module(newcomer->module, tracees->notices);

		/* Before the program has the plan. */
		if (!requests->planner->modes.hides)
			shared_store(&tracees->pool.header->hide_key, 0);
		bytes_add(reply, plan->items, plan->count);
		image_map(listing.image, &tracees->pipeline->catalog,
			  (struct image_map){ newcomer->module, newcomer->bias, header->pid },
			  tracees->now);
	}
	module_search_free(&listing.search);
	vec_free(&listing.loaded);
	vec_free(&listing.newcomers);
}

void requests_plan_rehearsed(struct requests *requests)
{
	if (!requests->rehearsed.count)
		return;
	answer_with_plans(requests, &requests->rehearsed_header,
			  cursor_over(requests->rehearsed.items, requests->rehearsed.count), NULL);
	vec_free(&requests->rehearsed);
}

static void take_failure(struct requests *requests, const struct plan_failure *failure)
{
	static const char *const causes[FAILURE_CAUSES] = {
		[FAILURE_NO_ROOM] = "there is no free memory near it for the hooks",
		[FAILURE_TOO_MANY] = "libraries were hooked at 4,000 addresses before this load",
		[FAILURE_NOT_EXECUTABLE] = "mprotect refused to make the hooks executable",
		[FAILURE_NOT_WRITABLE] = "mprotect refused to make its code writable",
		[FAILURE_CHANGED] =
			"its code in memory is not that of the file, as under a debugger",
		[FAILURE_IN_USE] = "a call in progress may return into its first bytes",
		[FAILURE_SPANS_PAGES] = "its patch spans two pages, and cannot be written at once",
		[FAILURE_IMMOVABLE] = "its first instructions cannot be moved",
		[FAILURE_SHADOW_STACK] = "it begins with a call, which the shadow stack pins down",
	};
	struct function_table *table = &requests->tracees->pipeline->table;
	struct notices *notices = requests->tracees->notices;
	const struct module_file *module = module_numbered(requests, failure->module);

	if (!module || failure->cause >= FAILURE_CAUSES)
		return;
	if (failure->id == EVERY_PATCH) {
		requests->tracees->has_unpatched_modules = true;
		notices_gap(notices, 1, "%s is not traced: %s%s%s", module->path,
			    causes[failure->cause], failure->error ? ": " : "",
			    failure->error ? strerror(failure->error) : "");
	} else if (function_table_has(table, failure->id) &&
		   !table->functions.items[failure->id].has_failed) {
		table->functions.items[failure->id].has_failed = true;
		notices_leave_out(notices, &table->functions.items[failure->id],
				  causes[failure->cause]);
	}
}

/* False if the answer is put off. */
static bool answer(struct requests *requests, struct conversation *conversation,
		   const struct block_header *header)
{
	struct cursor request =
		cursor_over(conversation->request.items, conversation->request.count);
	uint64_t type = cursor_uint(&request, sizeof(type));
	const struct image *image = lifetimes_find_image(requests->tracees, header->image);
	struct plan_failure failure;

	if (type == REQUEST_PLANS && image && image->host_pid == requests->rehearser) {
		requests->rehearsed_header = *header;
		bytes_add(&requests->rehearsed, request.at, cursor_left(&request));
	} else if (type == REQUEST_PLANS) {
		answer_with_plans(requests, header, request, &conversation->reply);
	}
	while (type == REQUEST_FAILURES && cursor_copy(&request, &failure, sizeof(failure)))
		take_failure(requests, &failure);
	if (type == REQUEST_PYTHON)
		python_requests_answer(&requests->python, requests->files, header, request,
				       &conversation->reply);
	if (image && (type == REQUEST_ATTACH || type == REQUEST_EXEC)) {
		vec_push(&requests->to_attach,
			 { type, image->host_pid, conversation->block, (pid_t)header->pid,
			   (pid_t)header->tid, header->flags & BLOCK_FOREIGN_IDS });
		return false;
	}
	if (type != REQUEST_LEAVE || header->pid != requests->leaver)
		return true;
	requests->leaving_block = conversation->block;
	requests->leaving_status = (int)cursor_uint(&request, 1);
	return false;
}

static void send_piece(struct requests *requests, struct conversation *conversation)
{
	struct block *block = shared_pool_block(&requests->tracees->pool, conversation->block);
	size_t size = MIN(conversation->reply.count - conversation->replied, BLOCK_MESSAGE_ROOM);

	if (size)
		memcpy(block->message, conversation->reply.items + conversation->replied, size);
	conversation->replied += size;
	block->header.piece_size = (uint32_t)size;
	if (conversation->is_answered)
		block->header.whole_size = conversation->reply.count;

	/* The program may have given up meanwhile. */
	shared_replace(&block->header.turn, TURN_RECORDER, TURN_PROGRAM);
	futex_wake_all(&block->header.turn);
}

static struct conversation *conversation_in(struct requests *requests, uint32_t block)
{
	vec_for_each(conversation, &requests->conversations)
		if (conversation->block == block)
			return conversation;
	vec_push(&requests->conversations, { .block = block });
	return &vec_last(&requests->conversations);
}

static void end_conversation(struct requests *requests, struct conversation *conversation)
{
	size_t kept = 0;

	/* An attached process gives up waiting, and its block may then serve another. */
	vec_for_each(request, &requests->to_attach)
		if (request->block != conversation->block)
			requests->to_attach.items[kept++] = *request;
	requests->to_attach.count = kept;
	vec_free(&conversation->request);
	vec_free(&conversation->reply);
	*conversation = requests->conversations.items[--requests->conversations.count];
}

void requests_take_turn(struct requests *requests, uint32_t block,
			const struct block_header *header)
{
	struct shared_pool *pool = &requests->tracees->pool;

	if (pool->is_claimed[block] || (header->turn != TURN_OVER && header->turn != TURN_RECORDER))
		return;

	struct conversation *conversation = conversation_in(requests, block);

	if (header->turn == TURN_OVER) {
		shared_pool_release(pool, block,
				    BLOCK_HEADER_SIZE + MAX(MAX(conversation->request.count,
								header->piece_size),
							    conversation->reply.count));
		return end_conversation(requests, conversation);
	}
	shared_store(&shared_pool_block(pool, block)->header.is_taken_up, 1);
	if (!conversation->is_answered) {
		bytes_add(&conversation->request, shared_pool_block(pool, block)->message,
			  MIN(header->piece_size, BLOCK_MESSAGE_ROOM));
		conversation->is_answered =
			conversation->request.count >= MIN(header->whole_size, LONGEST_REQUEST);
		if (conversation->is_answered && !answer(requests, conversation, header))
			return;
	}
	send_piece(requests, conversation);
}

void requests_resume(struct requests *requests, uint32_t block)
{
	send_piece(requests, conversation_in(requests, block));
}

void requests_answer_exec(struct requests *requests, uint32_t block, bool is_watched)
{
	if (is_watched)
		vec_push(&conversation_in(requests, block)->reply, 1);
	requests_resume(requests, block);
}

void requests_dismiss(struct requests *requests)
{
	if (requests->leaving_block)
		requests_resume(requests, requests->leaving_block);
	requests->leaving_block = 0;
}

void requests_free(struct requests *requests)
{
	while (requests->conversations.count)
		end_conversation(requests, requests->conversations.items);
	vec_free(&requests->conversations);
	vec_free(&requests->to_attach);
	python_functions_free(&requests->python);
	vec_free(&requests->rehearsed);
}
