/* Lets the library write an output file's draft. Its own drivers cannot open a file that has no
 * name, and it does not survive a write that fails. */
#pragma once

#include "formats/hdf5/session.h"
#include "formats/output_file.h"

typedef struct Draft {
  H5FD_t handle; /* the library opens it once at a time */
  haddr_t allocated;
  OutputFile *file;
  int64_t written; /* the end of what the library may read back */
  int64_t size;    /* as it believes */
  bool failed;     /* from then on writes are dropped, and the library is none the wiser */
  Error failure;
} Draft;

/* A held property list that opens the draft under any name. For use within a session's work. */
hid_t draft_access(Draft *draft);
