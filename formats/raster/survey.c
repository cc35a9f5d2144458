#include "formats/raster/survey.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/file_error.h"
#include "formats/file_log.h"
#include "formats/raster/short_files.h"
#include "formats/raster/sidecar_names.h"

enum { DEEPEST_VRT = 32 };

typedef struct Survey {
  RasterFiles *files;
  GdalCall *call;
  Error *error;
  int depth; /* of VRTs */
} Survey;

static GDALDatasetH open_surveyed(Survey *survey, Watched *file);

static bool survey_once(Survey *survey, Watched *file) {
  if (file->surveyed) return true;
  GDALDatasetH dataset = open_surveyed(survey, file);
  if (dataset) gdal.Close(dataset);
  return dataset != nullptr;
}

/* A Zarr store may be named by a file that describes it, and is then the whole folder. */
static Watched *watch_raster(const Survey *survey, const char *path) {
  static const char *const headers[] = {".zarray", ".zgroup", ".zmetadata", "zarr.json", nullptr};
  Watched *file = raster_files_watch(survey->files, path, survey->error);
  const char *name = basename(path);
  if (!file || gdal.FindString((char **)headers, name) < 0) return file;
  char folder[PATH_MAX + 1];
  snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
  return raster_files_watch(survey->files, folder, survey->error) ? file : nullptr;
}

/* ---- Sidecars -------------------------------------------------------------------------------- */

static void note_if_absent(SidecarNames names) {
  for (int i = 0; i < COUNT_OF(names.paths); i++) file_log_note_if_absent(names.paths[i]);
}

/* These give a raster its layout, its nodata, its mask, or its place on Earth. Overviews are read
 * only through a VRT. */
static void note_absent_sidecars(const Survey *survey, const char *raster) {
  static const char *const after_name[] = {".aux.xml", ".aux", ".hdr", ".msk", "w"};
  static const char *const after_stem[] = {".aux", ".hdr", ".wld", ".tab", ".prj"};
  for (int i = 0; i < COUNT_OF(after_name); i++)
    note_if_absent(sidecar_after_name(raster, after_name[i]));
  for (int i = 0; i < COUNT_OF(after_stem); i++)
    note_if_absent(sidecar_after_stem(raster, after_stem[i]));
  note_if_absent(sidecar_world_file(raster));
  if (survey->depth > 0) note_if_absent(sidecar_after_name(raster, ".ovr"));
}

static bool survey_xml(Survey *survey, Watched *file) {
  if (!survey->call->lossy) *survey->call->failure = '\0';
  CPLXMLNode *roots = gdal.ParseXMLFile(file->path);
  gdal.DestroyXMLNode(roots);
  return roots || gdal_check(survey->call, false, file->path, "read it", survey->error);
}

static bool survey_if_present(Survey *survey, SidecarNames names,
                              bool (*survey_file)(Survey *survey, Watched *file)) {
  for (int i = 0; i < COUNT_OF(names.paths); i++) {
    if (access(names.paths[i], F_OK) != 0) continue;
    Watched *file = raster_files_watch(survey->files, names.paths[i], survey->error);
    if (!file || !survey_file(survey, file)) return false;
  }
  return true;
}

/* GDAL would do without a damaged mask or nodata, and say nothing. */
static bool survey_sidecars(Survey *survey, const char *raster) {
  note_absent_sidecars(survey, raster);
  return survey_if_present(survey, sidecar_after_name(raster, ".aux.xml"), survey_xml) &&
         survey_if_present(survey, sidecar_after_name(raster, ".msk"), survey_once);
}

/* ---- The sources of a VRT -------------------------------------------------------------------- */

typedef struct Vrt {
  const CPLXMLNode *dataset;
  const char *folder;
} Vrt;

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

static bool survey_source(Survey *survey, const Vrt *vrt, const CPLXMLNode *owner,
                          const CPLXMLNode *node) {
  const bool raw = strcasecmp(gdal.GetXMLValue(owner, "subClass", ""), "VRTRawRasterBand") == 0;
  const char *name = gdal.GetXMLValue(node, nullptr, "");
  int length = (int)strnlen(name, PATH_MAX);
  const bool contained = find_container(&name, &length);
  const bool relative = xml_integer(node, "relativeToVRT", raw) && *name != '/' &&
                        !memmem(name, (size_t)length, "://", 3);
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s%.*s", relative ? vrt->folder : "", length, name);
  Watched *file = watch_raster(survey, path);
  if (!file) return false;
  survey->files->has_unshared_source |= !gdal.TestBoolean(gdal.GetXMLValue(node, "shared", "YES"));
  if (raw) return check_raw_band(file, vrt->dataset, owner, survey->error);
  if (contained) return survey_sidecars(survey, path) && check_container(file, survey->error);
  return survey_once(survey, file);
}

static bool survey_children(Survey *survey, Vrt vrt, const CPLXMLNode *owner) {
  if (strcasecmp(owner->pszValue, "VRTDataset") == 0) vrt.dataset = owner;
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
  bool sound = true;
  survey->files->has_inner_vrt |= survey->depth > 0;
  survey->depth++;
  for (const CPLXMLNode *root = roots; sound && root; root = root->psNext)
    sound = survey_children(survey, (Vrt){root, folder}, root);
  survey->depth--;
  gdal.DestroyXMLNode(roots);
  if (!sound) error_prefix(survey->error, "%s: a source", path);
  return sound;
}

/* ---- Opening --------------------------------------------------------------------------------- */

static bool watch_sidecars(const Survey *survey, GDALDatasetH dataset) {
  char **paths = gdal.GetFileList(dataset);
  bool local = true;
  for (char **path = paths; local && path && *path; path++)
    local = raster_files_watch(survey->files, *path, survey->error) != nullptr;
  gdal.Destroy(paths);
  return local;
}

static GDALDatasetH open_surveyed(Survey *survey, Watched *file) {
  /* With a folder in front, GDAL cannot take a file's name for a connection string. */
  char name[PATH_MAX + 2];
  snprintf(name, sizeof name, "%s%s", strchr(file->path, ':') && *file->path != '/' ? "./" : "",
           file->path);
  file->surveyed = true;
  if (!survey_sidecars(survey, file->path)) return nullptr;
  const bool is_vrt =
      gdal.IdentifyDriverEx(name, GDAL_OF_RASTER, (const char *[]){"VRT", nullptr}, nullptr);
  if (is_vrt && !survey_vrt(survey, file)) return nullptr;
  GDALDatasetH dataset = gdal_open(survey->call, name, file->path, survey->error);
  if (!dataset || is_vrt ||
      (check_whole(file, dataset, survey->error) && watch_sidecars(survey, dataset)))
    return dataset;
  gdal.Close(dataset);
  return nullptr;
}

GDALDatasetH survey_raster(RasterFiles *files, GdalCall *call, const char *path, Error *error) {
  Survey survey = {files, call, error};
  Watched *file = watch_raster(&survey, path);
  return file ? open_surveyed(&survey, file) : nullptr;
}
