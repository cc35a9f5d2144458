/* graphrun bench GRAPH */
#include "cli/buffers.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/memory_limit.h"
#include "cli/random.h"
#include "cli/timing.h"

/* Long enough for the clock speed to settle, and then for a steady median. */
static const double warm_up_seconds = 0.25, measure_seconds = 0.5;

typedef struct Bench {
  Job job;
  Error *error;
  Traffic traffic;
  double first_seconds, warm_seconds, limit_seconds;
} Bench;

static bool move_into_memory(Job *job, Error *error) {
  for (size_t i = 0; i < job->inputs.count; i++) {
    const Port input = job_port(job, &job->inputs, i);
    if (input.file && !port_load(&input, error)) return false;
  }
  for (size_t i = 0; i < job->outputs.count; i++) {
    const Port output = job_port(job, &job->outputs, i);
    if (!port_allocate(&output, error)) return false;
  }
  return true;
}

static bool call(void *context) {
  Bench *bench = context;
  return job_run(&bench->job, nullptr, bench->error);
}

static bool time_calls(Bench *bench) {
  const double start = seconds_now();
  if (!call(bench)) return false;
  bench->first_seconds = seconds_now() - start;
  while (seconds_now() < start + warm_up_seconds)
    if (!call(bench)) return false;
  return median_seconds(call, bench, measure_seconds, &bench->warm_seconds);
}

static size_t side_bytes(const Job *job, const Side *side) {
  size_t bytes = 0;
  for (size_t i = 0; i < side->count; i++) {
    const Port port = job_port(job, side, i);
    bytes += port.type->variable_length
                 ? (size_t)port.tensor->length * graphrun_dtype_size(port.type->dtype)
                 : type_bytes(port.type);
  }
  return bytes;
}

static void note_threads(void *context, const graphrun_stage *stage) {
  Traffic *traffic = context;
  if (stage->threads > traffic->threads) traffic->threads = stage->threads;
}

static bool count_traffic(const Job *job, Traffic *traffic, Error *error) {
  *traffic = (Traffic){side_bytes(job, &job->inputs), side_bytes(job, &job->outputs), 1};
  return job_visit_stages(job, note_threads, traffic, error);
}

static double gigabytes_per_second(const Traffic *traffic, double seconds) {
  return 1e-9 * (double)(traffic->read_bytes + traffic->written_bytes) / seconds;
}

static void print_time(FILE *out, const char *what, double seconds) {
  static const char *const units[] = {"s", "ms", "us", "ns", nullptr};
  const char *const *unit = units;
  double time = seconds;
  for (; time < 1 && unit[1]; unit++) time *= 1000;
  fprintf(out, "%-10s %7.2f %-2s", what, time, *unit);
}

static void print_bench(FILE *out, const Bench *bench) {
  const Traffic *traffic = &bench->traffic;
  fprintf(
      out, "reads %s and writes %s, on %d thread%s\n", spell_size((double)traffic->read_bytes).text,
      spell_size((double)traffic->written_bytes).text, traffic->threads, plural(traffic->threads));
  print_time(out, "first call", bench->first_seconds);
  fputc('\n', out);
  print_time(out, "warm call", bench->warm_seconds);
  fprintf(out, " %7.1f GB/s, %.0f%% of the limit\n",
          gigabytes_per_second(traffic, bench->warm_seconds),
          100 * bench->limit_seconds / bench->warm_seconds);
  print_time(out, "limit", bench->limit_seconds);
  fprintf(out, " %7.1f GB/s, moving the same bytes and computing nothing\n",
          gigabytes_per_second(traffic, bench->limit_seconds));
}

static json_t *bench_as_json(const Bench *bench) {
  const Traffic *traffic = &bench->traffic;
  json_t *object = json_object();
  json_object_set_new(object, "read_bytes", json_integer((json_int_t)traffic->read_bytes));
  json_object_set_new(object, "written_bytes", json_integer((json_int_t)traffic->written_bytes));
  json_object_set_new(object, "threads", json_integer(traffic->threads));
  json_object_set_new(object, "first_ms", json_real(1e3 * bench->first_seconds));
  json_object_set_new(object, "warm_ms", json_real(1e3 * bench->warm_seconds));
  json_object_set_new(object, "limit_ms", json_real(1e3 * bench->limit_seconds));
  json_object_set_new(object, "gb_per_s",
                      json_real(gigabytes_per_second(traffic, bench->warm_seconds)));
  json_object_set_new(object, "limit_gb_per_s",
                      json_real(gigabytes_per_second(traffic, bench->limit_seconds)));
  return object;
}

bool command_bench(const Arguments *arguments, Report *report, Error *error) {
  Bench bench = {.error = error};
  Job *job = &bench.job;
  const bool timed = job_open(job, arguments, /*needs_data=*/true, error) &&
                     job_randomise_unbound(job, arguments, error) && move_into_memory(job, error) &&
                     time_calls(&bench) && count_traffic(job, &bench.traffic, error);
  job_close(job); /* measuring the limit takes as much memory again */
  if (!timed || !measure_memory_limit(&bench.traffic, &bench.limit_seconds, error)) return false;
  if (arguments->json)
    report_json(report, bench_as_json(&bench));
  else
    print_bench(report->text, &bench);
  return true;
}
