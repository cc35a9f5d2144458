#include "formats/hdf5/plugins.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/library.h"

typedef struct KnownFilter {
  H5Z_filter_t id;
  const char *package; /* Debian's */
  bool stateless;
} KnownFilter;

static const KnownFilter known_filters[] = {{307, "hdf5-filter-plugin", true}, /* bzip2 */
                                            {32000, "bitshuffle", true},       /* lzf */
                                            {32001, "hdf5-filter-plugin-blosc-serial", false},
                                            {32004, "hdf5-filter-plugin", true}, /* lz4 */
                                            {32008, "bitshuffle", true},
                                            {32013, "hdf5-filter-plugin-zfp-serial", false},
                                            {32015, nullptr, true}}; /* zstd */

static KnownFilter what_is_known(H5Z_filter_t id) {
  for (int i = 0; i < COUNT_OF(known_filters); i++)
    if (known_filters[i].id == id) return known_filters[i];
  return (KnownFilter){id};
}

const char plugin_advice[] =
    "`pip install hdf5plugin` and set HDF5_PLUGIN_PATH to its folder hdf5plugin/plugins";

[[noreturn]] static void refuse(const Filter *filter, const char *package) {
  give_up("needs the HDF5 plugin for filter %d (%s); %s%s", filter->id, filter->name,
          package ? "install the package " : "", package ? package : plugin_advice);
}

/* Looks only at plugins that the library has loaded, and that it keeps loaded. */
static H5Z_func_t function_in_file(const char *path, H5Z_filter_t id) {
  void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return nullptr;
  const H5Z_class2_t *(*describe)(void) = nullptr;
  H5PL_type_t (*type)(void) = nullptr;
  const Symbol symbols[] = {{"H5PLget_plugin_type", &type}, {"H5PLget_plugin_info", &describe}, {}};
  const H5Z_class2_t *plugin =
      library_bind(handle, symbols, &(Label){}) && type() == H5PL_TYPE_FILTER ? describe()
                                                                              : nullptr;
  const bool fits = plugin && plugin->version == H5Z_CLASS_T_VERS && plugin->id == id;
  const H5Z_func_t function = fits ? plugin->filter : nullptr;
  dlclose(handle);
  return function;
}

static H5Z_func_t function_in_folder(unsigned number, H5Z_filter_t id) {
  static const char plugins[] = "/lib*.so*";
  char pattern[PATH_MAX + sizeof plugins] = "";
  checked(h5.H5PLget(number, pattern, PATH_MAX));
  memcpy(pattern + strlen(pattern), plugins, sizeof plugins);
  glob_t files;
  if (glob(pattern, 0, nullptr, &files) != 0) return nullptr;
  H5Z_func_t function = nullptr;
  for (size_t i = 0; !function && i < files.gl_pathc; i++)
    function = function_in_file(files.gl_pathv[i], id);
  globfree(&files);
  return function;
}

/* libnetcdf, which comes with GDAL, may have put its own folders in the place of the usual one. */
static void restore_usual_folder(void) {
  if (getenv("HDF5_PLUGIN_PATH")) return;
  unsigned folders = 0;
  checked(h5.H5PLsize(&folders));
  for (unsigned i = 0; i < folders; i++) {
    char folder[PATH_MAX] = "";
    checked(h5.H5PLget(i, folder, sizeof folder));
    if (strcmp(folder, H5_DEFAULT_PLUGINDIR) == 0) return;
  }
  checked(h5.H5PLappend(H5_DEFAULT_PLUGINDIR));
}

H5Z_func_t find_plugin(const Filter *filter) {
  restore_usual_folder();
  const KnownFilter known = what_is_known(filter->id);
  if (h5.H5Zfilter_avail(filter->id) <= 0) refuse(filter, known.package);
  hbool_t thread_safe = false; /* as it must be, since a plugin reports failures to it */
  unsigned folders = 0;
  checked(h5.H5is_library_threadsafe(&thread_safe));
  if (known.stateless && thread_safe) checked(h5.H5PLsize(&folders));
  H5Z_func_t function = nullptr;
  for (unsigned i = 0; !function && i < folders; i++) function = function_in_folder(i, filter->id);
  return function;
}
