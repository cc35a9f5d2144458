#include "batch/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "batch/records.h"
#include "formats/file_error.h"
#include "formats/output_file.h"

/* Calls `visit` with each of a unit's drafts, where members of a container that follow each other
 * count as one. */
static bool visit_drafts(const Unit *unit, bool (*visit)(OutputFile *, GroupSync *, Error *),
                         GroupSync *group, Error *error) {
  const OutputFile *last = nullptr;
  for (int output = 0; output < unit->output_count; output++)
    for (int i = output; i < unit_sink_count(unit); i += unit->output_count) {
      if (!unit->sinks[i] || unit->sinks[i]->file == last) continue;
      if (!visit(unit->sinks[i]->file, group, error)) return false;
      last = unit->sinks[i]->file;
    }
  return true;
}

static bool count_draft(OutputFile *, GroupSync *group, Error *) {
  return ++group->file_count;
}

static void sync_drafts(Unit *units) {
  GroupSync group = {};
  Error error;
  for (Unit *unit = units; unit; unit = unit->next) visit_drafts(unit, count_draft, &group, &error);
  for (Unit *unit = units; unit; unit = unit->next)
    if (!visit_drafts(unit, output_file_sync, &group, &error))
      unit_fail(unit, GRAPHRUN_JOB_DONE, &error);
}

static void name_drafts(Unit *unit) {
  Error error;
  Sink **sink = unit->sinks, **end = sink + unit_sink_count(unit);
  while (sink < end && (!*sink || (*sink)->methods->commit(*sink, &error))) sink++;
  if (sink < end) {
    while (end > unit->sinks)
      if (*--end) (*end)->methods->revert(*end);
    unit_fail(unit, GRAPHRUN_JOB_DONE, &error);
  }
  unit_close_sinks(unit);
}

/* Records that go into one folder with one write. */
typedef struct Page {
  const char *folder;
  Buffer lines, later_lines; /* before the drafts get their names, and after */
  Unit *first;               /* that has no names yet */
} Page;

/* The units before `end` have all their records on this page or an earlier one; `last` is the last
 * that has any on it. */
static void turn_page(Page *page, Unit *end, const Unit *last) {
  Error error;
  const bool is_blank = !page->lines.size && !page->lines.failed;
  const int lock = is_blank ? -1 : records_append(page->folder, &page->lines, &error);
  for (Unit *unit = page->first; !is_blank && lock < 0 && unit;
       unit = unit == last ? nullptr : unit->next)
    unit_fail(unit, GRAPHRUN_JOB_DONE, &error);
  for (; page->first && page->first != end; page->first = page->first->next)
    name_drafts(page->first);
  if (lock >= 0) records_release(lock, &page->later_lines);
  buffer_free(&page->lines);
  buffer_free(&page->later_lines);
}

static void add_record(Page *page, const Fate *fate) {
  page->folder = fate->folder.data;
  if (fate->has_sidecars) {
    record_add_provisional(&page->lines, &fate->record);
    buffer_add(&page->later_lines, fate->record.data, fate->record.size + 1);
  } else {
    buffer_add(&page->lines, fate->record.data, fate->record.size);
  }
}

void commit_units(Unit *units) {
  sync_drafts(units);
  Page page = {"", .first = units};
  const Unit *last = units;
  for (Unit *unit = units; unit; unit = unit->next)
    for (Fate *fate = unit->fates; fate < unit->fates + unit->count; fate++) {
      if (fate->record.failed)
        unit_fail(unit, GRAPHRUN_JOB_DONE, &(Error){GRAPHRUN_ERROR_MEMORY, "out of memory"});
      if (!fate->record.size) continue;
      if (strcmp(fate->folder.data, page.folder) != 0) turn_page(&page, unit, last);
      add_record(&page, fate);
      last = unit;
    }
  turn_page(&page, nullptr, last);
}

bool commit_folders(const Folders *folders, Error *error) {
  GroupSync group = {folders->count};
  for (const char *folder = nullptr; (folder = folders_next(folders, folder));) {
    const char *path = *folder ? folder : ".";
    const int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) continue; /* it is another shard's to make, or its jobs failed */
    const bool synced =
        group_sync(&group, descriptor) || errno == EINVAL || FAIL_SYSTEM(error, path, "sync");
    close(descriptor);
    if (!synced) return false;
  }
  return true;
}
