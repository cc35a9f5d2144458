#include "formats/raster/gdal_library.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/fork_gate.h"
#include "core/library.h"
#include "formats/file_error.h"
#include "formats/raster/file_calls.h"

Gdal gdal;

/* ---- Loading --------------------------------------------------------------------------------- */

static const char *const remote_drivers[] = {"DAAS",
                                             "DODS",
                                             "EEDAI",
                                             "GeoRaster",
                                             "HTTP",
                                             "JPIPKAK",
                                             "NGW",
                                             "OGCAPI",
                                             "PLMOSAIC",
                                             "PLSCENES",
                                             "STACIT",
                                             "STACTA",
                                             "WCS",
                                             "WMS",
                                             "WMTS",
                                             "GTI",
                                             "PostGISRaster",
                                             "GDALG",
                                             "KMLSUPEROVERLAY",
                                             nullptr};
static char **local_drivers;
static int cause_unwatched;

static void register_drivers(void) {
  GdalCall call;
  gdal_enter(&call);
  gdal.AllRegister();
  for (int i = 0; i < gdal.GetDriverCount(); i++) {
    const char *name = gdal.GetDriverShortName(gdal.GetDriver(i));
    if (gdal.FindString((char **)remote_drivers, name) < 0)
      local_drivers = gdal.AddString(local_drivers, name);
  }
  gdal_leave(&call);
}

static void start(void) {
  register_drivers();
  if (!file_calls_watch()) cause_unwatched = errno;
}

bool gdal_load(const char *path, Error *error) {
#define SYMBOL(prefix, name) {#prefix #name, &gdal.name},
  static const Symbol symbols[] = {GDAL_FUNCTIONS(SYMBOL){}};
  static Library library = {GDAL_SONAME, "GDAL (libgdal-dev)", symbols, start};
  if (library_load(&library, error))
    return !cause_unwatched ||
           FAIL_FILE(error, path, "cannot watch GDAL's reads: %s", strerror(cause_unwatched));
  error_prefix(error, "%s", path);
  return false;
}

/* ---- Calling --------------------------------------------------------------------------------- */

static const graphrun_setting terms[] = {
    {"CPL_VSIL_CURL_ALLOWED_FILENAME", "none"}, /* for /vsicurl/, /vsis3/ and their like */
    {"GDAL_VRT_ENABLE_PYTHON", "NO"},
    {"GDAL_NUM_THREADS", "1"},
    {"VRT_SHARED_SOURCE", "YES"}, /* or one thread gets what another has opened */
    /* These would read in ways that cannot be checked. */
    {"GTIFF_VIRTUAL_MEM_IO", "NO"},
    {"GTIFF_USE_MMAP", "NO"},
    /* Otherwise, what a short file lacks is made up. */
    {"GDAL_ERROR_ON_LIBJPEG_WARNING", "YES"},
    {"GDAL_ONE_BIG_READ", "NO"},
    {"GTIFF_IGNORE_READ_ERRORS", "NO"}};

static thread_local GdalCall *current_call;

GdalCall *gdal_current_call(void) {
  return current_call;
}

void gdal_note_failure(GdalCall *call, const char *message) {
  if (*call->failure) return;
  snprintf(call->failure, sizeof call->failure, "%.*s", (int)strcspn(message, "\n"), message);
}

void gdal_note_loss(GdalCall *call, const char *message) {
  if (!call->lossy) *call->failure = '\0';
  call->lossy = true;
  gdal_note_failure(call, message);
}

static void note_error(CPLErr level, CPLErrorNum, const char *message) {
  GdalCall *call = gdal.GetErrorHandlerUserData();
  if (level == CE_Warning && strstr(message, "IO error")) /* from libtiff */
    gdal_note_loss(call, message);
  if (level >= CE_Failure) gdal_note_failure(call, message);
}

static CPLHTTPResult *refuse_fetch(const char *, CSLConstList, GDALProgressFunc, void *,
                                   CPLHTTPFetchWriteFunc, void *, void *call) {
  gdal_note_failure(call, "it needs the network, and only local files are read");
  CPLHTTPResult *result = gdal.Calloc(1, sizeof *result);
  result->nStatus = 1;
  return result;
}

void gdal_enter(GdalCall *call) {
  fork_gate_enter();
  *call = (GdalCall){current_call, gdal.GetThreadLocalConfigOptions()};
  current_call = call;
  gdal.PushErrorHandlerEx(note_error, call);
  gdal.HTTPPushFetchCallback(refuse_fetch, call);
  for (int i = 0; i < COUNT_OF(terms); i++)
    gdal.SetThreadLocalConfigOption(terms[i].name, terms[i].value);
}

void gdal_leave(GdalCall *call) {
  gdal.SetThreadLocalConfigOptions((const char *const *)call->callers_options);
  gdal.Destroy(call->callers_options);
  gdal.HTTPPopFetchCallback();
  gdal.PopErrorHandler();
  current_call = call->outer;
  fork_gate_leave();
}

bool gdal_check(GdalCall *call, bool succeeded, const char *path, const char *action,
                Error *error) {
  return (succeeded && !*call->failure) ||
         FAIL_FILE(error, path, "cannot %s: %s", action,
                   *call->failure ? call->failure : "GDAL gives no reason");
}

bool gdal_check_whole(GdalCall *call, const char *path, Error *error) {
  return !call->lossy || gdal_check(call, false, path, "read", error);
}

static void explain_refusal(GdalCall *call, const char *name, const char *path, Error *error) {
  struct stat info = {.st_size = -1};
  stat(name, &info);
  if (gdal.IdentifyDriverEx(name, GDAL_OF_RASTER, remote_drivers, nullptr))
    file_error(error, path, "describes a service or a catalogue, and only local files are read");
  else if (*call->failure)
    gdal_check(call, false, path, "open it as a raster", error);
  else if (S_ISDIR(info.st_mode) || info.st_size == 0)
    file_error(error, path, "is %s", S_ISDIR(info.st_mode) ? "a directory" : "empty");
  else
    error_format(error, GRAPHRUN_ERROR_USAGE,
                 "%s: unknown file type: it is no raster that GDAL knows, and other formats go by "
                 "their extension, such as .npy. Bare data needs an <input> with format=\"raw\"",
                 path);
}

GDALDatasetH gdal_open(GdalCall *call, const char *name, const char *path, Error *error) {
  if (!call->lossy) *call->failure = '\0';
  GDALDatasetH dataset =
      gdal.OpenEx(name, GDAL_OF_RASTER, (const char *const *)local_drivers, nullptr, nullptr);
  if (!dataset || call->lossy) {
    explain_refusal(call, name, path, error);
    if (dataset) gdal.Close(dataset);
    return nullptr;
  }
  *call->failure = '\0'; /* of a driver that had a try */
  return dataset;
}

const char *gdal_driver_of(GDALDatasetH dataset) {
  return gdal.GetDriverShortName(gdal.GetDatasetDriver(dataset));
}

Wide integer_or(const char *text, Wide absent) {
  return text ? strtoll(text, nullptr, 10) : absent;
}

Wide xml_integer(const CPLXMLNode *node, const char *name, Wide absent) {
  return integer_or(gdal.GetXMLValue(node, name, nullptr), absent);
}

static int64_t block_item(GDALRasterBandH band, const char *item, int column, int row) {
  Label name;
  snprintf(name.text, sizeof name.text, "BLOCK_%s_%d_%d", item, column, row);
  return (int64_t)integer_or(gdal.GetMetadataItem(band, name.text, "TIFF"), 0);
}

TiffBlock gdal_tiff_block(GDALRasterBandH band, int column, int row) {
  return (TiffBlock){block_item(band, "OFFSET", column, row), block_item(band, "SIZE", column, row),
                     column, row};
}

/* ---- The cache ------------------------------------------------------------------------------- */

static struct {
  pthread_mutex_t lock;
  int limits;
  int64_t usual_bytes;
} cache = {PTHREAD_MUTEX_INITIALIZER};

int gdal_limit_cache(int64_t bytes) {
  pthread_mutex_lock(&cache.lock);
  const int limits = ++cache.limits;
  if (limits == 1) cache.usual_bytes = gdal.GetCacheMax64();
  gdal.SetCacheMax64(bytes);
  pthread_mutex_unlock(&cache.lock);
  return limits;
}

void gdal_lift_cache_limit(void) {
  pthread_mutex_lock(&cache.lock);
  if (--cache.limits == 0) gdal.SetCacheMax64(cache.usual_bytes);
  pthread_mutex_unlock(&cache.lock);
}
