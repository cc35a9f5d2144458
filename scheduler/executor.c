/* Every worker goes through the passes in order and takes tasks while there are any. It waits only
 * for what a pass needs, so independent passes overlap. */
#include <omp.h>
#include <sched.h>
#include <time.h>

#include "backends/device/channels.h"
#include "core/float_mode.h"
#include "scheduler/relay.h"
#include "scheduler/run.h"
#include "scheduler/split.h"
#include "scheduler/standby.h"

constexpr double SECONDS_BETWEEN_REPORTS = 0.05;

enum { REPORTS_OF_TASKS_DONE = 256 };

void run_stop(Run *run, const Error *error) {
  if (!atomic_exchange(&run->stopped, true)) *run->error = *error;
}

void *run_stream(const Run *run) {
  if (!run->schedule->residence.witness) return run->schedule->residence.queue;
  return run->monitor ? run->monitor->cuda_stream : nullptr;
}

/* Windows that must finish in order, or are handed along, start in order. So do a device's, which
 * has no cache to keep warm. */
static bool goes_in_order(const Pass *pass) {
  return stage_extracts(pass->stage) || pass->leads || pass->leader_count || pass->on_device;
}

static void fill_queues(const Pass *pass, PassState *state, int team) {
  const Range tasks = pass->share;
  state->backwards = turns_round(pass);
  state->queue_count = team == 1 || goes_in_order(pass) ? 1 : (int)min64(pass->threads, team);
  for (int64_t i = 0; pass->leads && i < pass->tiling.tasks; i++)
    atomic_init(&state->finished[i], i < tasks.start || i >= tasks.end);
  for (int i = 0; i < state->queue_count; i++) {
    const Range share = state->queue_count == 1 ? tasks : range_split(tasks, i, state->queue_count);
    atomic_init(&state->queues[i].next, share.start);
    state->queues[i].start = share.start, state->queues[i].end = share.end;
  }
  atomic_init(&state->unfinished, range_count(tasks));
  atomic_init(&state->extract_turn, 0);
}

static double fraction_done(const Run *run) {
  double left = 0;
  for (int i = 0; i < run->schedule->pass_count; i++) {
    const Pass *pass = &run->schedule->passes[i];
    left += pass->nanoseconds * (double)run->workspace->passes[i].unfinished /
            (double)max64(range_count(pass->share), 1);
  }
  return 1 - left / run->schedule->nanoseconds;
}

/* One thread's part in a run. */
typedef struct Shift {
  Run *run;
  int number;
  bool reports;
  double next_report;
  FloatMode callers_mode;
} Shift;

static void report_progress(Shift *shift) {
  Run *run = shift->run;
  const double now = omp_get_wtime();
  if (shift->next_report == 0) shift->next_report = now + SECONDS_BETWEEN_REPORTS;
  if (now < shift->next_report) return;
  float_mode_leave(shift->callers_mode);
  const bool go_on = run->monitor->progress(run->monitor->context, fraction_done(run));
  shift->callers_mode = float_mode_enter();
  shift->next_report = now + SECONDS_BETWEEN_REPORTS;
  if (!go_on) run_stop(run, &(Error){GRAPHRUN_CANCELLED, "the run was cancelled"});
}

static bool await(Shift *shift, _Atomic int64_t *counter, int64_t value) {
  enum { SPINS = 20000, YIELDS = 2000, NAP_NANOSECONDS = 100000 };
  Run *run = shift->run;
  for (int64_t tries = 0; atomic_load_explicit(counter, memory_order_acquire) != value; tries++) {
    if (atomic_load_explicit(&run->stopped, memory_order_relaxed)) return false;
    if (tries > SPINS && shift->reports) report_progress(shift);
    if (tries > SPINS + YIELDS)
      nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, nullptr);
    else if (tries > SPINS)
      sched_yield();
  }
  return true;
}

bool run_await(Run *run, _Atomic int64_t *counter, int64_t value) {
  return await(&(Shift){run}, counter, value);
}

static bool await_leaders(Shift *shift, int pass, int64_t task) {
  const Run *run = shift->run;
  _Atomic int64_t *obstacle;
  while ((obstacle = relay_obstacle(run->schedule, run->workspace, pass, task)))
    if (!await(shift, obstacle, 1)) return false;
  return !run->stopped;
}

/* All the workers write this counter, so small tasks are counted in batches. */
static void tell_done(PassState *state, int64_t *untold) {
  atomic_fetch_sub_explicit(&state->unfinished, *untold, memory_order_release);
  *untold = 0;
}

/* A worker starts with its own share, which is the same from run to run and so may still be in its
 * cache or on its NUMA node, and then helps its neighbours. */
static void work_on_pass(Shift *shift, int number) {
  Run *run = shift->run;
  const Pass *pass = &run->schedule->passes[number];
  PassState *state = &run->workspace->passes[number];
  int64_t untold = 0;
  for (int i = 0, own = shift->number; i < state->queue_count; i++, own++) {
    Queue *queue = &state->queues[own < state->queue_count ? own : own % state->queue_count];
    while (atomic_load_explicit(&queue->next, memory_order_relaxed) < queue->end &&
           !atomic_load_explicit(&run->stopped, memory_order_relaxed)) {
      int64_t task = atomic_fetch_add_explicit(&queue->next, 1, memory_order_relaxed);
      if (task >= queue->end || (pass->leader_count && !await_leaders(shift, number, task))) break;
      if (state->backwards) task = queue->start + queue->end - 1 - task;
      run_task(run, &run->workspace->workers[shift->number], number, task);
      if (pass->leads) atomic_store_explicit(&state->finished[task], 1, memory_order_release);
      if (++untold > pass->tiling.tasks / REPORTS_OF_TASKS_DONE || shift->reports)
        tell_done(state, &untold);
      if (shift->reports) report_progress(shift);
    }
  }
  if (untold) tell_done(state, &untold);
}

static void become_feeder(const Run *run, Worker *worker, int feeder, int pass) {
  worker->work.feeder =
      (Feeder){feeder, pass, run->number, run_stream(run), run->resident, trace_of(run->monitor)};
}

static void feed_devices(Shift *shift, int number) {
  const Run *run = shift->run;
  const Placement *placement = &run->schedule->passes[number].placement;
  const int first = run->in_crews ? run->schedule->crews[placement->backend].first : 0;
  const int feeder = shift->number - first;
  become_feeder(run, &run->workspace->workers[shift->number], feeder, number);
  const Device *device = placement->fleet.devices[feeder % placement->fleet.count];
  void *binding = run->schedule->pins ? machine_pin_near(device->pci_address) : nullptr;
  work_on_pass(shift, number);
  machine_unpin(binding);
}

static bool takes_part(const Run *run, const Pass *pass, int worker) {
  if (!run->in_crews) return !pass->on_device || worker == 0;
  const Crew crew = run->schedule->crews[pass->placement.backend];
  return worker >= crew.first && worker < crew.first + crew.count;
}

/* `*complete` counts the passes, from the first, that are known to be. */
static void await_passes(Shift *shift, int *complete, int count) {
  while (*complete < count && await(shift, &shift->run->workspace->passes[*complete].unfinished, 0))
    ++*complete;
}

static bool is_watched(const Run *run) {
  enum { NANOSECONDS_WORTH_WATCHING = 100000 };
  return run->monitor && run->monitor->progress &&
         run->schedule->nanoseconds > NANOSECONDS_WORTH_WATCHING;
}

static void work(Run *run, int number) {
  const Schedule *schedule = run->schedule;
  const bool reports = number == 0 && is_watched(run);
  Shift shift = {run, number, reports, 0, float_mode_enter()};
  run->workspace->workers[number].holds_regions = false;
  int complete = run->first_pass;
  for (int i = run->first_pass; i < run->end_pass; i++) {
    const Pass *pass = &schedule->passes[i];
    if (!takes_part(run, pass, number)) continue;
    await_passes(&shift, &complete, pass->after);
    if (pass->on_device)
      feed_devices(&shift, i);
    else
      work_on_pass(&shift, i);
  }
  if (reports && run->in_crews) await_passes(&shift, &complete, run->end_pass);
  float_mode_leave(shift.callers_mode);
}

static void work_on_call(const TeamJob *job, int number) {
  work(job->context, number);
}

/* OpenMP may give fewer threads than were asked for. Then all do the CPU's work, and the first also
 * feeds the devices. */
static void work_as_team(Run *run, int team) {
#pragma omp parallel num_threads(team)
  {
    const int number = omp_get_thread_num();
    const int on_cpu = (int)min64(run->schedule->crews[BACKEND_CPU].count, omp_get_num_threads());
    if (run->schedule->uses_devices) {
#pragma omp single
      run->in_crews = omp_get_num_threads() == team;
    }
    void *binding = run->schedule->pins && number < on_cpu ? machine_pin(number, on_cpu) : nullptr;
    work(run, number);
    machine_unpin(binding);
  }
}

static int team_size(const Run *run) {
  return team_lost_to_fork() ? 1 : run->schedule->threads;
}

void queue_tasks(Run *run) {
  const Schedule *schedule = run->schedule;
  for (int i = 0; i < schedule->pass_count; i++)
    fill_queues(&schedule->passes[i], &run->workspace->passes[i], team_size(run));
}

void run_passes(Run *run, int first, int end) {
  const Schedule *schedule = run->schedule;
  const int team = team_size(run);
  run->first_pass = first, run->end_pass = end;
  if (team == 1)
    work(run, 0);
  else if (schedule->uses_devices || schedule->pins ||
           !standby_run(&(TeamJob){work_on_call, run, team}))
    work_as_team(run, team);
}

static void work_from_queues(Run *run) {
  queue_tasks(run);
  run_passes(run, 0, run->schedule->pass_count);
}

/* A small run would notice the queues and their atomic counters. */
static void work_alone(Run *run) {
  Worker *worker = run->workspace->workers;
  worker->holds_regions = false;
  for (int pass = 0; pass < run->schedule->pass_count; pass++) {
    const Pass *planned = &run->schedule->passes[pass];
    atomic_init(&run->workspace->passes[pass].extract_turn, 0);
    if (planned->on_device) become_feeder(run, worker, 0, pass);
    run_tasks(run, worker, pass, planned->share, turns_round(planned));
  }
}

static bool needs_no_queues(const Run *run) {
  const Schedule *schedule = run->schedule;
  return schedule->threads == 1 && !(schedule->uses_devices && schedule->pins) && !is_watched(run);
}

static bool execute_split(Schedule *schedule, Run *run) {
  if (!run->workspace) return ranks_agree(schedule->split->ranks, false, run->error);
  const bool done = ranks_agree(schedule->split->ranks, true, run->error) && run_in_lockstep(run);
  workspace_return(schedule, run->workspace);
  return done;
}

static bool borrow_temporaries(Run *run) {
  const Device *device = run->schedule->residence.device;
  const size_t bytes = run->schedule->device_bytes;
  run->resident = device_borrow(device, run_stream(run), (int64_t)bytes, run->error);
  if (!run->resident) error_prefix(run->error, "the intermediates");
  return run->resident != nullptr;
}

static void give_back_temporaries(const Run *run) {
  const Device *device = run->schedule->residence.device;
  device->driver->give_back(device, run_stream(run), run->resident);
}

bool execute(Schedule *schedule, const Endpoint *inputs, Endpoint *results,
             const graphrun_monitor *monitor, Error *error) {
  static _Atomic uint64_t runs_on_devices;
  if (schedule->uses_devices && devices_lost_to_fork() && !(schedule = schedule->after_fork))
    return FAIL(error, GRAPHRUN_ERROR_BACKEND, "it needs a device, but " LOST_TO_FORK);
  Run run = {schedule, workspace_take(schedule, error), inputs, results, monitor,
             error,    .lock = ATOMIC_FLAG_INIT};
  if (schedule->uses_devices) run.number = ++runs_on_devices;
  if (schedule->split) return execute_split(schedule, &run);
  if (!run.workspace) return false;
  if (schedule->device_bytes && !borrow_temporaries(&run))
    run.stopped = true;
  else if (needs_no_queues(&run) || (schedule->only_decides && settles_at_once(&run)))
    work_alone(&run);
  else if (schedule->sprints && !trace_of(monitor))
    sprint(&run);
  else
    work_from_queues(&run);
  if (run.faulted && !run.stopped) explain_fault(&run);
  if (run.resident) give_back_temporaries(&run);
  workspace_return(schedule, run.workspace);
  return !run.faulted && !run.stopped;
}
