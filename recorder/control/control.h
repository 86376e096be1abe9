/* control: serves the commands that reach a running recorder (control_socket.h). */
#pragma once

#include "recorder/recorder.h"

/* Once the recorder has started. Without its socket, the recording still goes on. */
void control_open(struct recorder *recorder);
void control_close(struct recorder *recorder);

/* Between rounds. */
void control_serve(struct recorder *recorder);
