/* Sends a finished file down a pipe or to a device. */
#pragma once

#include "formats/target.h"

/* Writes the first `size` bytes of `file` to the target, in order. False sets errno. */
bool stream_send(const Target *target, int file, int64_t size);
