/* control: serves the commands that reach a running recorder (control_socket.h). Never blocks. */
#pragma once

#include "cmds/record/flight.h"
#include "cmds/record/steering.h"

struct control {
	int fd; /* -1 if there is no socket */
	VEC(int) waiting;
	struct steering steering;
	struct flight *flight;
};

/* Without its socket, the recording still goes on. */
void control_open(struct control *control, int pool_fd);
void control_close(struct control *control);

void control_serve(struct control *control);
