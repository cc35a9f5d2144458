/* Tells whether two paths lead to one place, by whatever links and dots, and whether or not the
 * file or its folder exists yet. Another process may be creating them meanwhile. */
#pragma once

#include "batch/buffer.h"
#include "formats/target.h"

/* Remembers the last folder, since the next path is most often in it too. All zeros is none. */
typedef struct PlaceFinder {
  uint64_t written, resolved; /* hashes of that folder */
} PlaceFinder;

/* A hash of the target's absolute path. */
uint64_t place_of(PlaceFinder *finder, const Target *target);

/* A list of folders. All zeros is an empty one. */
typedef struct Folders {
  Buffer names; /* each ends in a slash or is empty, and then has a NUL */
  int count;
} Folders;

void folders_add(Folders *folders, const Target *beside);
/* The first for null, and null after the last. */
const char *folders_next(const Folders *folders, const char *folder);

/* Makes the folders that a file needs. A failure is left for writing the file to report. */
void make_folders_for(const char *path);
