#include "formats/hdf5/library.h"

#include "core/library.h"

Hdf5 h5;

/* We close what we open. At exit the library would also close a forked parent's drafts. */
static void start(void) {
  h5.H5dont_atexit();
  h5.H5open();
}

/* In two steps, since the header maps some names to those of a version. */
#define QUOTED(name) #name
#define SYMBOL(name) {QUOTED(name), &h5.name},

bool hdf5_load(Error *error) {
  static const Symbol symbols[] = {HDF5_SYMBOLS(SYMBOL){}};
  static Library library = {HDF5_SONAME, "HDF5 (libhdf5-dev)", symbols, start};
  return library_load(&library, error);
}
