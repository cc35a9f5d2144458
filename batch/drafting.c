#include "batch/drafting.h"

#include "batch/group.h"
#include "batch/recording.h"

static Size draft_single(Runner *runner, Unit *unit) {
  Fate *fate = unit->fates;
  runner->members_done = 0;
  if (fate->state == GRAPHRUN_JOB_SKIPPED) return SIZE_UNKNOWN;
  if (!runner_bind(runner, unit->first)) {
    fate_fail(fate, &runner->error);
    return SIZE_UNKNOWN;
  }
  const Size size = plans_size_of(runner->plans, plan_bytes(runner->plan));
  if ((size == SIZE_SMALL || runner->alone) && runner_run(runner, fate, unit->sinks))
    word_record(fate, &runner->job, unit->sinks, (Word){runner->read.data, runner->read.size},
                &(Containers){});
  runner_release(runner);
  return size;
}

/* Each draft holds a descriptor, some memory, and disk space beside the file that it replaces. */
static void weigh(Unit *unit) {
  enum { SMALL_FILE = 256 << 10, HEAVIEST = 64 };
  unit->weight = unit->count;
  for (int i = 0; i < unit_sink_count(unit); i++) {
    struct stat info;
    if (unit->sinks[i] && fstat(output_file_view(unit->sinks[i]->file).descriptor, &info) == 0)
      unit->weight += (i > 0) + (int)min64(info.st_size / SMALL_FILE, HEAVIEST);
  }
}

Size draft_unit(Runner *runner, Unit *unit) {
  const Size size = unit->count == 1 ? draft_single(runner, unit) : draft_group(runner, unit);
  weigh(unit);
  return size;
}
