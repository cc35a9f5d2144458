/* Timelines: the record itself, and the file that --trace writes. */
#include <pthread.h>
#include <string.h>

#include "core/trace.h"
#include "tests/test_cli.h"

TestSuite(trace, .init = cli_enter, .fini = scratch_leave);

enum { THREADS = 8, SPANS_EACH = 1000 };

static void *record_spans(void *trace) {
  for (int i = 0; i < SPANS_EACH; i++) trace_record(trace, (Span){"track", i, i, "action", i, i});
  return nullptr;
}

Test(trace, a_full_trace_keeps_whole_spans_and_counts_the_rest) {
  graphrun_trace *trace;
  cr_assert_eq(graphrun_trace_create(5000, &trace, nullptr), GRAPHRUN_OK);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], nullptr, record_spans, trace);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], nullptr);
  const graphrun_timeline timeline = graphrun_trace_timeline(trace);
  cr_assert_eq(timeline.count, 5000);
  cr_assert_eq(timeline.dropped, THREADS * SPANS_EACH - 5000);
  for (const Span *span = timeline.spans; span < timeline.spans + timeline.count; span++)
    if (!span->track || span->track_number != span->end) cr_assert_fail("a span is torn");
  graphrun_trace_free(trace);
}

static const char *text_at(json_t *event, const char *path) {
  return json_string_value(json_at(event, path));
}

static json_t *read_events(const char *path) {
  json_error_t error;
  json_t *document = *(json_t **)test_alloc(sizeof document) = json_load_file(path, 0, &error);
  cr_assert(document, "%s", error.text);
  return json_at(document, "traceEvents");
}

/* Perfetto drops a span that straddles the end of another on its track. */
static void assert_nested_or_apart(json_t *a, json_t *b) {
  const double a_start = number_at(a, "ts"), a_end = a_start + number_at(a, "dur");
  const double b_start = number_at(b, "ts"), b_end = b_start + number_at(b, "dur");
  if (a_start < b_start && b_start < a_end - 1e-4 && a_end < b_end - 1e-4)
    cr_assert_fail("spans cross at %f", b_start);
}

Test(trace, every_stage_has_spans_on_the_tracks_of_workers) {
  write_text("two.xml", "<graph><input name='a' dtype='float32' shape='2000, 2000'/>"
                        "<output name='b' expr='exp(a - max(a, axis=0))'/></graph>");
  static const char job[] = "two.xml --random --backend cpu --threads 3 -o b=b.npy";
  cli_text(test_printf("%s --trace trace.json", job));
  const size_t stages = json_array_size(json_at(cli_json(test_printf("plan %s", job)), "stages"));
  json_t *events = read_events("trace.json"), *event, *last[4] = {};
  bool named[4] = {false}, *seen = test_alloc(stages + 1);
  size_t i;
  json_array_foreach(events, i, event) {
    const size_t track = (size_t)number_at(event, "tid");
    cr_assert_lt(track, 4);
    if (strcmp(text_at(event, "ph"), "M") == 0) {
      assert_contains(text_at(event, "args/name"), track ? "worker " : "graphrun");
      named[track] = true;
      continue;
    }
    const size_t stage = strtoul(text_at(event, "name") + strlen("stage "), nullptr, 10);
    cr_assert(named[track] && stage >= 1 && stage <= stages && number_at(event, "dur") >= 0);
    if (stage == stages) assert_json(event, "args", "{'backend': 'cpu', 'writes': ['b']}");
    if (last[track]) assert_nested_or_apart(last[track], event);
    seen[stage] = true, last[track] = event;
  }
  for (size_t stage = 1; stage <= stages; stage++) cr_assert(seen[stage], "stage %zu", stage);
}

Test(trace, the_name_of_a_graph_stays_text) {
  write_text("odd.xml",
             "<graph name='&quot;}],\\&#10;é'><output name='b' expr='arange(3)'/></graph>");
  cli_text("odd.xml --trace trace.json");
  cr_assert_str_eq(text_at(read_events("trace.json"), "0/args/name"), "\"}],\\\né");
}

Test(trace, standard_output_may_carry_it) {
  const Outcome outcome = cli_run("model.xml --trace /dev/stdout");
  json_t *document = json_loads(outcome.out, 0, nullptr);
  cr_assert(outcome.status == 0 && document);
  json_decref(document);
  assert_contains(outcome.err, "total: float32");
}

Test(trace, a_failure_leaves_the_earlier_file) {
  write_text("trace.json", "earlier");
  const char *before = list_folder(".");
  cli_refusal(1, "-e 'uint8(a * 1000)' -i a=a.npy --trace trace.json");
  limit_file_size(200);
  assert_contains(cli_refusal(1, "model.xml --trace trace.json"), "trace.json");
  cr_assert_str_eq(read_file("trace.json", nullptr), "earlier");
  cr_assert_str_eq(list_folder("."), before);
}

Test(trace, it_never_replaces_a_file_of_the_run) {
  assert_contains(cli_refusal(2, "model.xml --trace ./a.npy"), "would replace");
  assert_contains(cli_refusal(2, "model.xml --trace model.xml"), "would replace");
  assert_contains(cli_refusal(2, "model.xml -o total=new.npy --trace new.npy"), "would replace");
  read_npy("a.npy", "<f4", "(2, 3)", sizeof cli_a);
  read_npy("new.npy", "<f4", "(2, 3)", sizeof cli_a);
  cli_refusal(2, "plan model.xml --trace trace.json");
}
