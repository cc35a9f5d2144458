#include "formats/raster/survey.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/number.h"
#include "formats/file_error.h"
#include "formats/raster/deflated.h"
#include "formats/raster/short_files.h"

enum { DEEPEST_VRT = 32 };

typedef struct Survey {
  RasterFiles *files;
  GdalCall *call;
  Error *error;
  int depth; /* of VRTs */
} Survey;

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
  Watched *file = raster_files_watch(survey->files, path, survey->error);
  if (!file) return false;
  if (raw) return check_raw_band(file, vrt->dataset, owner, survey->error);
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
  for (char **path = paths; local && path && *path; path++)
    local = raster_files_watch(survey->files, *path, survey->error) != NULL;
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

GDALDatasetH survey_raster(RasterFiles *files, GdalCall *call, const char *path, Error *error) {
  Survey survey = {files, call, error};
  Watched *file = raster_files_watch(files, path, error);
  if (!file) return NULL;
  GDALDatasetH dataset = open_surveyed(&survey, file);
  files->vrt = file->mosaic;
  return dataset;
}
