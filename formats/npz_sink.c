/* Windows come in any order and a zip entry is written from its start, so the outputs wait in a
 * scratch file until all are complete. */
#include "formats/npz_sink.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/codec.h"
#include "formats/deflated_sink.h"
#include "formats/dense_sink.h"
#include "formats/npy_header.h"
#include "formats/zip.h"

enum { LONGEST_NAME = UINT16_MAX - sizeof NPZ_MEMBER_EXTENSION };

/* An output in the scratch file. */
typedef struct Staged {
  DeflatedSink *deflated; /* or null, and then: */
  int64_t start;          /* of its data, after room for its header */
  Piece whole;
} Staged;

typedef struct Writer {
  Container container;
  const SinkRequest *outputs;
  int count;
  bool deflate;
  InputFile *old; /* or null */
  Archive *archive;
  OutputFile *scratch;
  _Atomic int64_t scratch_size;
  InputFile scratch_view;
  Staged staged[];
} Writer;

static bool npz_write(Container *container, int member, const Window *region, const void *data,
                      Error *error) {
  const Writer *writer = (Writer *)container;
  const SinkRequest *output = &writer->outputs[member];
  const Staged *staged = &writer->staged[member];
  if (staged->deflated) return deflated_sink_write(staged->deflated, region, data, error);
  return dense_write_region(writer->scratch, staged->start, output->dtype, &output->shape, region,
                            data, error);
}

static void npz_tile(const Container *container, int member, int64_t *tile) {
  const DeflatedSink *deflated = ((const Writer *)container)->staged[member].deflated;
  if (deflated) memcpy(tile, deflated_sink_tile(deflated), MAX_RANK * sizeof *tile);
}

static bool complete_entry(Writer *writer, int member, ArchiveEntry *entry, Error *error) {
  const SinkRequest *output = &writer->outputs[member];
  Staged *staged = &writer->staged[member];
  char header[DENSE_HEADER_CAPACITY];
  const int header_size = npy_header_write(output->dtype, &output->shape, header);
  if (staged->deflated)
    return deflated_sink_finish(staged->deflated, header, header_size, entry, error);
  const int64_t size = header_size + dense_size(output);
  staged->whole = (Piece){staged->start - header_size, size, size};
  *entry = (ArchiveEntry){&staged->whole, 1};
  return output_file_write(writer->scratch, staged->whole.offset, header, header_size, error);
}

static bool add_output(Writer *writer, int member, Error *error) {
  char *name = nullptr;
  if (asprintf(&name, "%s" NPZ_MEMBER_EXTENSION, writer->outputs[member].member) < 0)
    return FAIL_NO_MEMORY(error);
  ArchiveEntry entry;
  const bool added = complete_entry(writer, member, &entry, error) &&
                     archive_add(writer->archive, name, &writer->scratch_view, &entry, error);
  free(name);
  return added;
}

static bool npz_finish(Container *container, Error *error) {
  Writer *writer = (Writer *)container;
  for (int i = 0; i < writer->count; i++)
    if (!add_output(writer, i, error)) return false;
  return archive_write(writer->archive, error);
}

static void npz_close(Container *container) {
  Writer *writer = (Writer *)container;
  archive_close(writer->archive);
  for (int i = 0; i < writer->count; i++) deflated_sink_free(writer->staged[i].deflated);
  input_file_close(writer->old);
  output_file_close(writer->scratch);
  output_file_close(container->file);
  free(writer);
}

/* ---- Starting -------------------------------------------------------------------------------- */

static bool check_requests(Writer *writer, Error *error) {
  const char *codec = writer->outputs->compress, *path = writer->outputs->path;
  for (int i = 0; i < writer->count; i++)
    if (strlen(writer->outputs[i].member) > LONGEST_NAME)
      return FAIL(error, GRAPHRUN_ERROR_USAGE, "%s: a name may have at most %d bytes", path,
                  (int)LONGEST_NAME);
  writer->deflate = codec_matches(codec, "deflate", 0, &(int){});
  return writer->deflate || codec_matches(codec, "none", 0, &(int){}) ||
         FAIL(error, GRAPHRUN_ERROR_USAGE, "%s: .npz has no codec '%s'; use deflate or none", path,
              codec);
}

static bool open_archive(Writer *writer, Error *error) {
  const char *path = writer->outputs->path;
  OutputFile *file = writer->container.file = output_file_create(path, 0, error);
  if (!file) return false;
  if (output_file_old_size(file) > 0 && !(writer->old = input_file_open(path, error)))
    return container_refuse_old(error);
  writer->archive = archive_open(path, writer->old, file, error);
  return writer->archive || (writer->old && container_refuse_old(error));
}

static bool stage_deflated(Writer *writer, Error *error) {
  for (int i = 0; i < writer->count; i++)
    if (!(writer->staged[i].deflated = deflated_sink_create(&writer->outputs[i], writer->scratch,
                                                            &writer->scratch_size, error)))
      return false;
  return true;
}

static bool stage_stored(Writer *writer, Error *error) {
  int64_t size = 0;
  bool exact = true;
  for (int i = 0; i < writer->count; i++) {
    writer->staged[i].start = size + DENSE_HEADER_CAPACITY;
    size = writer->staged[i].start + dense_size(&writer->outputs[i]);
    exact &= !writer->outputs[i].variable_length;
  }
  return !exact || (output_file_reserve(writer->scratch, size, error) &&
                    output_file_reserve(writer->container.file, size, error));
}

static bool stage_outputs(Writer *writer, Error *error) {
  if (!(writer->scratch = output_file_scratch(writer->container.file, nullptr, error)))
    return false;
  writer->scratch_view = output_file_view(writer->scratch);
  return writer->deflate ? stage_deflated(writer, error) : stage_stored(writer, error);
}

Container *npz_create(const SinkRequest *members, int count, Error *error) {
  static const ContainerMethods methods = {npz_write, npz_finish, npz_close, npz_tile};
  Writer *writer = allocate(sizeof *writer + (size_t)count * sizeof(Staged), error);
  if (!writer) return nullptr;
  *writer = (Writer){{&methods}, members, count};
  if (check_requests(writer, error) && open_archive(writer, error) && stage_outputs(writer, error))
    return &writer->container;
  npz_close(&writer->container);
  return nullptr;
}
