#include "libmcount/buffer.h"

#include "libmcount/freestanding.h"
#include "libmcount/kernel.h"

/* More than the gaps that the loader leaves around a library, which its stubs may need. */
#define ROOM_STEP (256 << 10)

static bool make_room(struct buffer *buffer, size_t wanted)
{
	if (wanted <= buffer->room)
		return true;

	size_t room = align_up(MAX(wanted, 2 * buffer->room), ROOM_STEP);
	long moved = buffer->bytes ? kernel_call(SYS_mremap, buffer->bytes, buffer->room, room,
						 MREMAP_MAYMOVE)
				   : (long)kernel_allocate(room);

	if (!moved || kernel_failed(moved))
		return false;
	buffer->bytes = (uint8_t *)moved;
	buffer->room = room;
	return true;
}

void buffer_add(struct buffer *buffer, const void *data, size_t size)
{
	buffer->failed |= !make_room(buffer, buffer->size + size);
	if (buffer->failed || !size)
		return;
	memcpy(buffer->bytes + buffer->size, data, size);
	buffer->size += size;
}

void buffer_free(struct buffer *buffer)
{
	if (buffer->bytes)
		kernel_call(SYS_munmap, buffer->bytes, buffer->room);
	*buffer = (struct buffer){};
}
