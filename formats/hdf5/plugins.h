/* The library's filter plugins. For use within a session's work. */
#pragma once

#include "formats/hdf5/filters.h"

/* The function of a filter's plugin, if many threads may call it; null if only the library may run
 * the filter. Gives up, saying what to install, if it cannot either. */
H5Z_func_t find_plugin(const Filter *filter);

/* How to get the newest of most plugins. */
extern const char plugin_advice[];
