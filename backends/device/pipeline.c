/* Takes one window through a device: pack, upload, launch, download, unpack. A feeder does these in
 * turn on a channel of its own, and so the steps of several feeders' windows overlap. */
#include <string.h>

#include "backends/device/arguments.h"
#include "backends/device/channels.h"
#include "backends/device/kernel.h"

typedef struct Trip {
  const DeviceKernel *kernel;
  const Form *form;
  Work *work;
  const Device *device;
  DeviceProgram *program;
  Channel *channel; /* null if nothing travels */
  bool in_staging;  /* the kernel works on the staging itself, which spares two copies */
  DeviceQueue *queue;
  Cargo cargo;
  int64_t *words;
  int64_t step_began;
  Error *error;
} Trip;

static int64_t word_bytes(const Form *form) {
  return form->word_count * (int64_t)sizeof(int64_t);
}

int64_t pipeline_bytes(const DeviceKernel *kernel, const Cargo *cargo) {
  return cargo->end + (kernel->form.words_in_memory ? word_bytes(&kernel->form) : 0);
}

static Transfer part_of_block(const Trip *trip, int64_t start, int64_t end) {
  return (Transfer){trip->channel->memory, start, end - start, trip->channel->staging.at + start};
}

static bool upload(const Trip *trip, int64_t start, int64_t end) {
  return trip->in_staging ||
         trip->device->driver->upload(trip->device, trip->queue, part_of_block(trip, start, end),
                                      trip->error);
}

static bool finish(const Trip *trip) {
  return trip->device->driver->finish(trip->device, trip->queue, trip->error);
}

static bool fetch(const Trip *trip, int64_t start, int64_t end) {
  return (trip->in_staging ||
          trip->device->driver->download(trip->device, trip->queue, part_of_block(trip, start, end),
                                         trip->error)) &&
         finish(trip);
}

/* Under a trace each step is waited for, so that the host's clock can time it. */
static bool end_step(Trip *trip, const char *name) {
  const Feeder *feeder = &trip->work->feeder;
  if (!feeder->trace) return true;
  if (!finish(trip)) return false;
  const int64_t now = trace_now(feeder->trace);
  trace_record(feeder->trace, (Span){trip->device->track, trip->channel ? trip->channel->number : 0,
                                     feeder->stage, name, trip->step_began, now});
  trip->step_began = now;
  return true;
}

/* ---- Launches -------------------------------------------------------------------------------- */

static DeviceMemory *block_of(const Trip *trip) {
  if (!trip->channel) return nullptr;
  return trip->in_staging ? trip->channel->staging.on_device : trip->channel->memory;
}

static bool launch_slice(const Trip *trip, bool storing) {
  const Form *form = trip->form;
  const int64_t *end = &trip->cargo.end;
  trip->words[WORD_STORING] = storing;
  arguments_describe(form, &trip->cargo, trip->words);
  Launch launch = {trip->program, block_of(trip),   trip->work->feeder.resident,
                   trip->words,   form->word_count, arguments_share_out(form, trip->words)};
  if (form->words_in_memory) {
    if (!finish(trip)) return false; /* the last launch's may not have left staging yet */
    memcpy(trip->channel->staging.at + *end, trip->words, (size_t)word_bytes(form));
    if (!upload(trip, *end, *end + word_bytes(form))) return false;
    launch.arguments = end, launch.argument_count = 1;
  }
  return trip->device->driver->launch(trip->device, trip->queue, launch, trip->error);
}

/* A part of a window may not collapse as far as the whole. Then the host walks its outer axes. */
static bool launch_slices(const Trip *trip, bool storing) {
  Walk outer = trip->cargo.walk;
  int64_t index[MAX_RANK];
  outer.rank = (int)max64(first_level(trip->form, &trip->cargo), 0) +
               2; /* walk_next_slice leaves out two axes */
  for (int level = 0; level < outer.rank - 2; level++) index[level] = 0;
  do {
    if (stage_extracts(trip->form->stage) && !launch_slice(trip, false)) return false;
    if (!launch_slice(trip, storing)) return false;
  } while (walk_next_slice(&outer, index));
  return true;
}

static bool launch(Trip *trip) {
  return (!trip->form->rehearses || launch_slices(trip, false)) && launch_slices(trip, true) &&
         end_step(trip, "kernel");
}

/* ---- There and back -------------------------------------------------------------------------- */

static Tenant tenant_of(const Trip *trip) {
  const bool whole = trip->cargo.shared_elements == trip->kernel->shared_elements;
  return whole ? (Tenant){trip->kernel, trip->work->feeder.run} : (Tenant){};
}

static uint32_t *control_of(const Trip *trip) {
  return (uint32_t *)(trip->channel->staging.at + trip->cargo.control);
}

static int64_t control_end(const Trip *trip) {
  return trip->cargo.control + CONTROL_COUNTS * (int64_t)sizeof(uint32_t);
}

static bool send(Trip *trip) {
  const Cargo *cargo = &trip->cargo;
  Channel *channel = trip->channel;
  const Tenant tenant = tenant_of(trip);
  const bool holds_shared = tenant.kernel && channel_serves(channel, tenant);
  channel->tenant = tenant;
  if (!holds_shared) cargo_pack(cargo, trip->work, PASSAGE_SHARED, channel->staging.at);
  cargo_pack(cargo, trip->work, PASSAGE_PACKED, channel->staging.at);
  memset(control_of(trip), 0, CONTROL_COUNTS * sizeof(uint32_t));
  trip->step_began = trace_now(trip->work->feeder.trace);
  return upload(trip, holds_shared ? cargo->loads : 0, control_end(trip)) &&
         end_step(trip, "upload");
}

/* Only what was kept comes back. */
static bool receive_extracted(Trip *trip) {
  const int number = trip->form->stage->stores[0].access;
  const int64_t start = trip->cargo.stores;
  trip->work->extracted = control_of(trip)[CONTROL_EXTRACTED];
  const int64_t bytes = trip->work->extracted * trip->form->stage->accesses[number].size;
  if (bytes == 0 || trip->cargo.passages[number] == PASSAGE_RESIDENT) return true;
  if (!fetch(trip, start, start + bytes) || !end_step(trip, "download")) return false;
  memcpy(trip->work->bases[number], trip->channel->staging.at + start, (size_t)bytes);
  return true;
}

/* Nothing reaches the host's operands before the window is known to be sound. */
static Outcome receive(Trip *trip) {
  const bool extracts = stage_extracts(trip->form->stage);
  if (!fetch(trip, trip->cargo.control, extracts ? control_end(trip) : trip->cargo.end) ||
      !end_step(trip, "download"))
    return OUTCOME_FAILED;
  if (control_of(trip)[CONTROL_FAULT]) return OUTCOME_FAULT;
  if (extracts) return receive_extracted(trip) ? OUTCOME_DONE : OUTCOME_FAILED;
  cargo_unpack(&trip->cargo, trip->work, trip->channel->staging.at);
  return OUTCOME_DONE;
}

static Outcome travel(Trip *trip) {
  trip->channel = channel_take(trip->device, pipeline_bytes(trip->kernel, &trip->cargo),
                               tenant_of(trip), trip->error);
  if (!trip->channel) return OUTCOME_FAILED;
  if (!trip->form->resident) trip->queue = trip->channel->queue;
  trip->in_staging = trip->kernel->only_flag_travels && trip->channel->staging.on_device;
  const Outcome outcome = send(trip) && launch(trip) ? receive(trip) : OUTCOME_FAILED;
  if (outcome == OUTCOME_FAILED) /* the next user must find the channel at rest */
    trip->device->driver->finish(trip->device, trip->queue, &(Error){});
  channel_return(trip->channel);
  return outcome;
}

Outcome pipeline_run(Kernel *base, Work *work, void *scratch, bool fresh, Error *error) {
  const DeviceKernel *kernel = (const DeviceKernel *)base;
  const Form *form = &kernel->form;
  const int member = work->feeder.number % kernel->fleet.count;
  Trip trip = {kernel,
               form,
               work,
               kernel->fleet.devices[member],
               kernel->programs[member],
               .queue = work->feeder.stream,
               .words = scratch,
               trace_now(work->feeder.trace),
               error};
  if (fresh) memcpy(trip.words, kernel->constants, (size_t)word_bytes(form));
  cargo_lay_out(&trip.cargo, form->stage, kernel->passages, work, trip.words + form->word_count);
  if (kernel->needs_channel) return travel(&trip);
  return launch(&trip) ? OUTCOME_DONE : OUTCOME_FAILED;
}
