#include "batch/recording.h"

#include <string.h>

#include "batch/recipe.h"
#include "batch/record.h"

/* An output's file: as it will be if the unit has a draft of it, and else as it is. */
typedef struct Written {
  Location location;
  Target target;
  struct stat info;
} Written;

static bool describe_draft(OutputFile *file, Written *written) {
  const Target *target = output_file_target(file);
  if (target) written->target = *target;
  return target && fstat(output_file_view(file).descriptor, &written->info) == 0;
}

static bool describe_output(const char *file, Sink *sink, const Containers *containers,
                            Written *written) {
  Error flaw;
  if (!file || !locate_sink(&(SinkRequest){file}, &written->location, &flaw)) return false;
  const char *path = written->location.path;
  const int shared = table_get(&containers->numbers, path, strlen(path));
  if (!sink && shared >= 0) sink = containers->sinks[shared];
  if (sink) return describe_draft(sink->file, written);
  return target_find(path, &written->target) && written->target.kind == TARGET_FILE &&
         stat(path, &written->info) == 0;
}

void word_record(Fate *fate, const Job *job, Sink *const *sinks, Word read,
                 const Containers *containers) {
  Buffer files = {};
  Written written;
  int count = 0;
  for (int i = 0; i < job->jobs->output_count; i++) {
    if (!describe_output(job_output_file(job, i), sinks[i], containers, &written)) continue;
    if (count++ == 0)
      buffer_add(&fate->folder, written.target.path, (size_t)written.target.folder_length);
    const Format *format = written.location.format;
    fate->has_sidecars |= format->create && format != &npy_format && format != &raw_format;
    record_add_file(&files, written.location.path, &written.info);
  }
  Buffer line = {.failed = files.failed || fate->folder.failed};
  if (count) {
    record_start(&line, recipe_of(job), count);
    buffer_add(&line, files.data, files.size);
    buffer_add(&line, read.text, read.length);
    record_end(&line);
  }
  buffer_free(&files);
  buffer_free(&fate->record);
  fate->record = line;
}
