#include "cmds/command.h"

#include "trace/recording.h"

const char *invocation_recording(const struct invocation *invocation)
{
	if (!invocation->directory_given && access(invocation->directory, F_OK) != 0 &&
	    recording_exists("."))
		return ".";
	return invocation->directory;
}
