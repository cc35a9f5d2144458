/* Drafts that have a name, and so outlive a process that is killed. The name says which target a
 * draft is for, and its writer holds a lock on it. */
#pragma once

#include "formats/target.h"

/* Stands for a target's name. */
uint64_t draft_tag(const Target *target);
/* Writes a fresh path beside the target, in PATH_MAX bytes at most. */
bool draft_name(const Target *target, char *path);
/* Marks a draft as in use until its descriptor is closed, where the file system has locks. */
void draft_hold(int descriptor);
/* Closing alone would leave the lock with any child that was forked meanwhile. */
void close_unlocked(int descriptor);

/* Removes the drafts in a folder that nobody holds, if they are for a target of the caller's or
 * have lain there for a day. Locks alone would not do: some do not reach other hosts. */
void drafts_clear(const char *folder, bool (*is_ours)(void *context, uint64_t tag), void *context);
