/* A short run in memory, where queues and counters would cost more than they could save. Each
 * thread has a fixed share of each pass, and hears from the others only between passes that
 * depend on each other. */
#include <string.h>

#include "core/float_mode.h"
#include "scheduler/run.h"
#include "scheduler/standby.h"

/* What has not changed since the last run is not written, and so stays in the helpers' caches. */
static void update(void *posted, const void *current, size_t bytes) {
  if (bytes && memcmp(posted, current, bytes) != 0) memcpy(posted, current, bytes);
}

static Run *post_run(const Run *run) {
  Workspace *workspace = run->workspace;
  const int inputs = run->schedule->graph->counts[GRAPHRUN_INPUT];
  const int results = run->schedule->endpoint_count - inputs;
  update(workspace->endpoints, run->inputs, (size_t)inputs * sizeof(Endpoint));
  update(workspace->endpoints + inputs, run->results, (size_t)results * sizeof(Endpoint));
  Run *posted = workspace->posted;
  if (posted->error != run->error || posted->stopped || posted->faulted || posted->settled)
    *posted = (Run){run->schedule,        workspace,
                    workspace->endpoints, workspace->endpoints + inputs,
                    .error = run->error,  .lock = ATOMIC_FLAG_INIT};
  return posted;
}

/* Passes that are too small for the whole team go round it. */
static void run_share(const TeamJob *job, int number) {
  const FloatMode mode = float_mode_enter();
  const Lap lap = job->lap;
  Run *run = job->context;
  for (int i = lap.first, turn = 0; i < lap.end; i++) {
    const Pass *pass = &run->schedule->passes[i];
    const int part = number - turn + (number < turn ? job->team : 0);
    if (part < pass->threads)
      run_tasks(run, &run->workspace->workers[number], i,
                range_split(pass->share, part, pass->threads), lap.backwards);
    if (pass->threads < job->team) turn = (turn + pass->threads) % job->team;
  }
  float_mode_leave(mode);
}

/* Extends the lap as far as it can go, and gives the threads that it is worth. */
static int extend_lap(const Schedule *schedule, Lap *lap) {
  int team = 1;

  for (; lap->end < schedule->pass_count && schedule->passes[lap->end].after <= lap->first;
       lap->end++) {
    const Pass *pass = &schedule->passes[lap->end];
    team = (int)max64(team, pass->threads);

    lap->backwards |= turns_round(pass);
  }
  return team;
}

void sprint(Run *run) {
  Run *posted = post_run(run);
  for (Lap lap = {}; lap.first < run->schedule->pass_count; lap = (Lap){lap.end, lap.end}) {
    const int team = extend_lap(run->schedule, &lap);
    const TeamJob job = {run_share, posted, team, lap};
    if (team > 1 && standby_run(&job)) continue;
    for (int number = 0; number < team; number++) run_share(&job, number);
  }
  atomic_init(&run->stopped, posted->stopped);
  atomic_init(&run->faulted, posted->faulted);
  run->fault = posted->fault;
}
