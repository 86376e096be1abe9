/* recv: stores the recordings that `record --host` sends. */
#include "cmds/command.h"
#include "trace/net/server.h"
#include "trace/net/transfer.h"

static struct error *recv_run(void *options, struct invocation *invocation)
{
	return server_run(options, invocation->directory_given ? invocation->directory : ".");
}

static const struct option_spec recv_options[] = {
	OPTION("bind", 0, "ADDRESS", parse_text, struct server_options, address,
	       "listen on this address (default: 127.0.0.1); anyone who can connect can send"),
	OPTION("port", 0, "N", parse_port, struct server_options, port,
	       "listen on this port (default: " TRANSFER_DEFAULT_PORT "); 0 is any free one"),
	OPTION("run-cmd", 0, "COMMAND", parse_text, struct server_options, command,
	       "run this shell command after each recording, which $CALLTRAIL_DATA names"),
	OPTION("max-size", 0, "SIZE", parse_size, struct server_options, most_size,
	       "cut a recording short before it grows larger"),
	{},
};

const struct command recv_command = {
	.name = "recv",
	.summary = "store the recordings that `record --host` sends",
	.options = recv_options,
	.args_size = sizeof(struct server_options),
	.run = recv_run,
};
