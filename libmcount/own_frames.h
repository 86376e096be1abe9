/* own_frames: libmcount's own unwind tables, for unwinders that no loader has told of it. */
#pragma once

#include <link.h>

#include "utils/base.h"

/* A loader that has loaded libmcount tells unwinders of it. */
void own_frames_note_loaded(void);
bool own_frames_are_known_to_loader(void);

struct dl_phdr_info own_frames_module(void);

/* Its .eh_frame_hdr. */
const void *own_frames_index(void);

/* The FDE for an address of libmcount's code or of a slot, and where its range starts. */
const void *own_frames_find(uint64_t pc, uint64_t *start);
