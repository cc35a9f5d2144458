/* Tells a listener which files its thread opens as inputs. One input may be many files: shards, the
 * sources of a VRT, sidecars, or the ends of HDF5's links. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

typedef struct FileListener {
  void (*hear)(void *context, const char *path, const struct stat *info);
  void *context;
  void (*miss)(void *context, const char *path); /* may be null */
} FileListener;

/* For the calling thread, until it passes null. */
void file_log_listen(const FileListener *listener);
/* `info` is from before anything was read. A file may be noted more than once. */
void file_log_note(const char *path, const struct stat *info);
/* For a file that would be read if it were there. Call it before that is tried. */
void file_log_note_if_absent(const char *path);

/* A hash of a file's size, time and inode. */
uint64_t file_stamp(const struct stat *info);
