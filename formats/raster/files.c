#include "formats/raster/files.h"

#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/number.h"
#include "formats/file_error.h"
#include "formats/file_log.h"
#include "formats/raster/deflated.h"

enum { DEEPEST_VRT = 32 };

typedef struct Survey {
  RasterFiles *files;
  GdalCall *call;
  Error *error;
  int depth; /* of VRTs */
} Survey;

/* ---- Watching -------------------------------------------------------------------------------- */

/* GDAL opens files by name whenever it likes, so it is names that are watched, not descriptors. */
typedef struct Watched {
  struct stat info;
  bool surveyed;
  Mosaic *mosaic; /* of a Deflate TIFF, or of a VRT once it is surveyed to its end; else NULL */
  char path[];
} Watched;

static int compare_paths(const void *a, const void *b) {
  return strcmp(((const Watched *)a)->path, ((const Watched *)b)->path);
}

static bool find_local(const char *path, struct stat *info, Error *error) {
  const bool found = stat(path, info) == 0;
  if (strncmp(path, "/vsi", 4) == 0 || (!found && strstr(path, "://")))
    return FAIL_FILE(error, path, "is not a local file, and only those are read");
  if (!found || access(path, R_OK) != 0) return FAIL_SYSTEM(error, path, "open");
  return S_ISREG(info->st_mode) || S_ISDIR(info->st_mode) ||
         FAIL_FILE(error, path, "is a pipe or a device, but an input must be a regular file");
}

static Watched *watch(const Survey *survey, const char *path) {
  const size_t size = strlen(path) + 1;
  Watched *file = allocate(sizeof *file + size, survey->error), **known = NULL;
  if (file && find_local(memcpy(file->path, path, size), &file->info, survey->error) &&
      !(known = tsearch(file, &survey->files->tree, compare_paths)))
    (void)FAIL_NO_MEMORY(survey->error);
  if (known) file_log_note(path, &file->info);
  if (!known || *known != file) free(file);
  return known ? *known : NULL;
}

typedef struct Check {
  bool passed;
  Error *error;
} Check;

static void check_file(const void *node, VISIT visit, void *context) {
  const Watched *file = *(Watched *const *)node;
  Check *check = context;
  if (check->passed && (visit == postorder || visit == leaf) && !S_ISDIR(file->info.st_mode))
    check->passed = path_check_unchanged(file->path, &file->info, check->error);
}

bool raster_files_check_unchanged(const RasterFiles *files, Error *error) {
  Check check = {true, error};
  twalk_r(files->tree, check_file, &check);
  return check.passed;
}

static void free_watched(void *file) {
  mosaic_free(((Watched *)file)->mosaic);
  free(file);
}

void raster_files_free(RasterFiles *files) {
  tdestroy(files->tree, free_watched);
}

/* ---- Short files ----------------------------------------------------------------------------- */

static bool check_size(const Watched *file, Wide needed, Error *error) {
  return needed <= file->info.st_size ||
         FAIL_FILE(error, file->path,
                   "is too short: the raster takes %.0f bytes, but it holds %lld", (double)needed,
                   (long long)file->info.st_size);
}

static Wide integer_or(const char *text, Wide absent) {
  return text ? strtoll(text, NULL, 10) : absent;
}

static Wide envi_size(GDALDatasetH dataset, GDALRasterBandH band) {
  if (integer_or(gdal.GetMetadataItem(dataset, "file_compression", "ENVI"), 0)) return 0;
  return integer_or(gdal.GetMetadataItem(dataset, "header_offset", "ENVI"), 0) +
         (Wide)gdal.GetRasterXSize(dataset) * gdal.GetRasterYSize(dataset) *
             gdal.GetRasterCount(dataset) * gdal.GetDataTypeSizeBytes(gdal.GetRasterDataType(band));
}

/* Where the last block ends. Any other that is missing fails when it is read. */
static Wide tiff_size(GDALDatasetH dataset, GDALRasterBandH band) {
  int cols, rows;
  gdal.GetBlockSize(band, &cols, &rows);
  const TiffBlock last = gdal_tiff_block(band, (gdal.GetRasterXSize(dataset) - 1) / cols,
                                         (gdal.GetRasterYSize(dataset) - 1) / rows);
  return (Wide)last.offset + last.size;
}

static bool check_whole(const Watched *file, GDALDatasetH dataset, Error *error) {
  const int bands = gdal.GetRasterCount(dataset);
  const char *driver = gdal_driver_of(dataset);
  if (bands == 0) return true;
  GDALRasterBandH last = gdal.GetRasterBand(dataset, bands);
  if (strcmp(driver, "ENVI") == 0) return check_size(file, envi_size(dataset, last), error);
  return strcmp(driver, "GTiff") != 0 || check_size(file, tiff_size(dataset, last), error);
}

static Wide xml_integer(const CPLXMLNode *node, const char *name, Wide absent) {
  return integer_or(gdal.GetXMLValue(node, name, NULL), absent);
}

static Wide raw_band_size(const CPLXMLNode *dataset, const CPLXMLNode *band) {
  const Wide size =
      gdal.GetDataTypeSizeBytes(gdal.GetDataTypeByName(gdal.GetXMLValue(band, "dataType", "Byte")));
  const Wide cols = (int)xml_integer(dataset, "rasterXSize", 0);
  const Wide rows = (int)xml_integer(dataset, "rasterYSize", 0);
  const Wide pixel = (int)xml_integer(band, "PixelOffset", size);
  const Wide line = xml_integer(band, "LineOffset", pixel * cols);
  return xml_integer(band, "ImageOffset", 0) + (line > 0 ? (rows - 1) * line : 0) +
         (pixel > 0 ? (cols - 1) * pixel : 0) + size;
}

/* ---- The sources of a VRT -------------------------------------------------------------------- */

static GDALDatasetH open_surveyed(Survey *survey, Watched *file);

typedef struct Vrt {
  const CPLXMLNode *dataset;
  const char *folder;
  Mosaic *mosaic;
  int band; /* 0 outside any */
} Vrt;

static double xml_number(const CPLXMLNode *node, const char *rectangle, const char *name) {
  Label path;
  Number number;
  snprintf(path.text, sizeof path.text, "%s.%s", rectangle, name);
  return number_parse(gdal.GetXMLValue(node, path.text, ""), &number) ? number.real : 0;
}

static Patch patch_of(const CPLXMLNode *source, const char *rectangle, int band) {
  return (Patch){xml_number(source, rectangle, "xOff"), xml_number(source, rectangle, "yOff"),
                 xml_number(source, rectangle, "xSize"), xml_number(source, rectangle, "ySize"),
                 band};
}

static bool add_to_mosaic(const Vrt *vrt, const CPLXMLNode *owner, Mosaic *source, Error *error) {
  if (!source || strcasecmp(owner->pszValue, "Overview") == 0) return true;
  return mosaic_add(vrt->mosaic, patch_of(owner, "DstRect", vrt->band), source,
                    patch_of(owner, "SrcRect", (int)xml_integer(owner, "SourceBand", 0)), error);
}

/* Narrows a name such as NETCDF:"sea.nc":wind to its file. */
static bool find_container(const char **name, int *length) {
  static const char *const prefixes[] = {"NETCDF:", "HDF5:", "HDF4_", "GPKG:", "ZARR:"};
  for (int i = 0; i < COUNT_OF(prefixes); i++) {
    if (strncasecmp(*name, prefixes[i], strlen(prefixes[i])) != 0) continue;
    const char *delimiter = strchr(*name, '"') ? "\"" : ":", *before = strpbrk(*name, delimiter);
    if (!before) return false;
    *name = before + 1;
    *length = (int)strcspn(*name, delimiter);
    return true;
  }
  return false;
}

static bool survey_once(Survey *survey, Watched *file) {
  GDALDatasetH dataset = open_surveyed(survey, file);
  if (!dataset) return false;
  const bool deflated = is_deflated_tiff(dataset);
  gdal.Close(dataset);
  return !deflated || (file->mosaic = mosaic_create(file->path, survey->error));
}

static bool survey_source(Survey *survey, const Vrt *vrt, const CPLXMLNode *owner,
                          const CPLXMLNode *node) {
  const bool raw = strcasecmp(gdal.GetXMLValue(owner, "subClass", ""), "VRTRawRasterBand") == 0;
  const char *name = gdal.GetXMLValue(node, NULL, "");
  int length = (int)strnlen(name, PATH_MAX);
  const bool contained = find_container(&name, &length);
  const bool relative = xml_integer(node, "relativeToVRT", raw) && *name != '/' &&
                        !memmem(name, (size_t)length, "://", 3);
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s%.*s", relative ? vrt->folder : "", length, name);
  Watched *file = watch(survey, path);
  if (!file) return false;
  if (raw) return check_size(file, raw_band_size(vrt->dataset, owner), survey->error);
  if (contained) return true;
  return (file->surveyed || survey_once(survey, file)) &&
         add_to_mosaic(vrt, owner, file->mosaic, survey->error);
}

static bool survey_children(Survey *survey, Vrt vrt, const CPLXMLNode *owner) {
  if (strcasecmp(owner->pszValue, "VRTDataset") == 0) vrt.dataset = owner;
  if (strcasecmp(owner->pszValue, "VRTRasterBand") == 0)
    vrt.band = (int)xml_integer(owner, "band", 0);
  for (const CPLXMLNode *node = owner->psChild; node; node = node->psNext) {
    const bool names_source =
        node->eType != CXT_Text && (strcasecmp(node->pszValue, "SourceFilename") == 0 ||
                                    strcasecmp(node->pszValue, "SourceDataset") == 0);
    if (!(names_source ? survey_source(survey, &vrt, owner, node)
                       : survey_children(survey, vrt, node)))
      return false;
  }
  return true;
}

static bool survey_vrt(Survey *survey, Watched *file) {
  const char *path = file->path;
  char folder[PATH_MAX];
  if (!realpath(path, folder)) return FAIL_SYSTEM(survey->error, path, "open");
  if (survey->depth == DEEPEST_VRT)
    return FAIL_FILE(survey->error, path, "the limit is %d VRTs inside each other", DEEPEST_VRT);
  CPLXMLNode *roots = gdal.ParseXMLFile(folder);
  if (!roots) return gdal_check(survey->call, false, path, "read it", survey->error);
  strrchr(folder, '/')[1] = '\0';
  Mosaic *mosaic = mosaic_create(NULL, survey->error);
  bool sound = mosaic != NULL;
  survey->depth++;
  for (const CPLXMLNode *root = roots; sound && root; root = root->psNext)
    sound = survey_children(survey, (Vrt){root, folder, mosaic}, root);
  survey->depth--;
  file->mosaic = mosaic;
  gdal.DestroyXMLNode(roots);
  if (!sound) error_prefix(survey->error, "%s: a source", path);
  return sound;
}

/* ---- Opening --------------------------------------------------------------------------------- */

static bool watch_sidecars(const Survey *survey, GDALDatasetH dataset) {
  char **paths = gdal.GetFileList(dataset);
  bool local = true;
  for (char **path = paths; local && path && *path; path++) local = watch(survey, *path) != NULL;
  gdal.Destroy(paths);
  return local;
}

static GDALDatasetH open_surveyed(Survey *survey, Watched *file) {
  /* With a folder in front, GDAL cannot take a file's name for a connection string. */
  char name[PATH_MAX + 2];
  snprintf(name, sizeof name, "%s%s", strchr(file->path, ':') && *file->path != '/' ? "./" : "",
           file->path);
  file->surveyed = true;
  const bool is_vrt =
      gdal.IdentifyDriverEx(name, GDAL_OF_RASTER, (const char *[]){"VRT", NULL}, NULL);
  if (is_vrt && !survey_vrt(survey, file)) return NULL;
  GDALDatasetH dataset = gdal_open(survey->call, name, file->path, survey->error);
  if (!dataset || is_vrt ||
      (check_whole(file, dataset, survey->error) && watch_sidecars(survey, dataset)))
    return dataset;
  gdal.Close(dataset);
  return NULL;
}

GDALDatasetH raster_files_open(RasterFiles *files, GdalCall *call, const char *path, Error *error) {
  Survey survey = {files, call, error};
  Watched *file = watch(&survey, path);
  if (!file) return NULL;
  GDALDatasetH dataset = open_surveyed(&survey, file);
  files->vrt = file->mosaic;
  return dataset;
}
