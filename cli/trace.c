#include "cli/trace.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "cli/json.h"

/* About 40 MB of JSON. */
enum { MOST_SPANS = 1 << 18, MOST_NAMES = 4, PROCESS = 1 };

/* A large stage has many nodes, and every span would repeat them. */
static void append_stage(void *stages, const graphrun_stage *stage) {
  const size_t count = stage->write_count < MOST_NAMES ? stage->write_count : MOST_NAMES;
  json_array_append_new(stages, json_pack("{so so}", "backend", text_as_json(stage->backend),
                                          "writes", names_as_json(stage->writes, count)));
}

static bool is_same_file(const char *path, const char *other) {
  struct stat a, b;
  return other && stat(path, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool check_spares_side(const char *path, const Job *job, const Side *side, Error *error) {
  for (size_t i = 0; i < side->count; i++) {
    const Port port = job_port(job, side, i);
    if (is_same_file(path, port.file))
      return fail_with(error, GRAPHRUN_ERROR_USAGE, "--trace %s would replace the file of '%s'",
                       path, port.element->name);
  }
  return true;
}

bool tracing_open(Tracing *tracing, const Job *job, const Arguments *arguments, Error *error) {
  const char *path = arguments->trace;
  *tracing = (Tracing){path};
  if (!path) return true;
  if (is_same_file(path, arguments->file))
    return fail_with(error, GRAPHRUN_ERROR_USAGE, "--trace %s would replace the graph", path);
  tracing->stages = allocated(json_array());
  return check_spares_side(path, job, &job->inputs, error) &&
         check_spares_side(path, job, &job->outputs, error) &&
         job_visit_stages(job, append_stage, tracing->stages, error) &&
         graphrun_trace_create(MOST_SPANS, &tracing->trace, error) == GRAPHRUN_OK;
}

void tracing_close(Tracing *tracing) {
  graphrun_trace_free(tracing->trace);
  json_decref(tracing->stages);
}

/* Events are written one by one, since a tree of them all would take ten times the memory. */
static void print_event(FILE *out, json_t *event) {
  json_dumpf(allocated(event), out, JSON_COMPACT | JSON_REAL_PRECISION(15));
  json_decref(event);
}

static void print_name(FILE *out, const char *kind, size_t track, json_t *name) {
  print_event(out, json_pack("{ss ss si sI s{so}}", "ph", "M", "name", kind, "pid", PROCESS, "tid",
                             (json_int_t)track, "args", "name", name));
}

/* A track's number in the file, from 1. The first use of a track names it. */
static json_int_t find_track(FILE *out, json_t *tracks, const graphrun_span *span) {
  char name[128];
  snprintf(name, sizeof name, "%s %d", span->track, span->track_number);
  if (!json_object_get(tracks, name)) {
    const size_t number = json_object_size(tracks) + 1;
    json_object_set_new(tracks, name, json_integer((json_int_t)number));
    fputs(",\n", out);
    print_name(out, "thread_name", number, json_string(name));
  }
  return json_integer_value(json_object_get(tracks, name));
}

static void print_span(FILE *out, json_t *tracks, json_t *stages, const graphrun_span *span) {
  const json_int_t track = find_track(out, tracks, span);
  fputs(",\n", out);
  print_event(out, json_pack("{ss so si sI sf sf sO*}", "ph", "X", "name",
                             json_sprintf("stage %d: %s", span->stage + 1, span->action), "pid",
                             PROCESS, "tid", track, "ts", (double)span->start / 1e3, "dur",
                             (double)(span->end - span->start) / 1e3, "args",
                             json_array_get(stages, (size_t)span->stage)));
}

static void print_timeline(FILE *out, const Tracing *tracing, const Job *job,
                           graphrun_timeline timeline) {
  json_t *tracks = allocated(json_object());
  fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", out);
  const char *name = graphrun_graph_name(job->graph); /* Perfetto takes an empty one for an error */
  print_name(out, "process_name", 0, text_as_json(*name ? name : "graphrun"));
  for (size_t i = 0; i < timeline.count; i++)
    print_span(out, tracks, tracing->stages, &timeline.spans[i]);
  fputs("\n]}\n", out);
  json_decref(tracks);
}

static void remark_on_dropped(graphrun_timeline timeline) {
  char remark[128];
  snprintf(remark, sizeof remark, "the trace holds the first %zu spans, and leaves out %zu",
           timeline.count, timeline.dropped);
  report_remark(remark);
}

/* An output's file may not have existed when the tracing was opened. */
bool tracing_write(const Tracing *tracing, const Job *job, Error *error) {
  if (!tracing->path) return true;
  if (!check_spares_side(tracing->path, job, &job->outputs, error)) return false;
  const graphrun_timeline timeline = graphrun_trace_timeline(tracing->trace);
  if (timeline.dropped) remark_on_dropped(timeline);
  char *text;
  size_t size;
  FILE *out = allocated(open_memstream(&text, &size));
  print_timeline(out, tracing, job, timeline);
  const bool printed = !ferror(out), complete = fclose(out) == 0 && printed;
  const bool written = complete
                           ? graphrun_file_write(tracing->path, text, size, error) == GRAPHRUN_OK
                           : fail_with(error, GRAPHRUN_ERROR_MEMORY, "out of memory for the trace");
  free(text);
  return written;
}
