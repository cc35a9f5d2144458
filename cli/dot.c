#include "cli/dot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/report.h"

/* A tensor's id is its name, and a stage's is its number, which no name can be. */
typedef struct Drawing {
  FILE *out;
  size_t stage_count;
} Drawing;

/* For use between double quotes, where Graphviz would also expand entities. */
static void print_escaped(FILE *out, const char *text) {
  char *printable = printable_copy(text);
  for (const char *c = printable; *c; c++) switch (*c) {
    case '"': fputs("\\\"", out); break;
    case '\\': fputs("\\\\", out); break;
    case '\n': fputs("\\n", out); break;
    case '&': fputs("&amp;", out); break;
    default: fputc(*c, out);
    }
  free(printable);
}

static void print_quoted(FILE *out, const char *text) {
  fputc('"', out);
  print_escaped(out, text);
  fputc('"', out);
}

static void draw_side(FILE *out, const Job *job, const Side *side) {
  for (size_t i = 0; i < side->count; i++) {
    const Port port = job_port(job, side, i);
    fputs("  ", out);
    print_quoted(out, port.element->name);
    fprintf(out, " [style=filled, label=\"\\N\\n%s %s\"];\n", graphrun_dtype_name(port.type->dtype),
            spell_shape(port.type->rank, port.type->shape).text);
  }
}

static void draw_box(FILE *out, size_t number, const graphrun_stage *stage) {
  fprintf(out, "  %zu [shape=box, label=\"stage %zu on %s, %" PRId64 " window%s", number, number,
          stage->backend, stage->windows, plural(stage->windows));
  for (size_t i = 0; i < stage->node_count; i++) {
    fputs("\\n", out);
    print_escaped(out, stage->nodes[i]);
  }
  fputs("\", tooltip=", out);
  print_quoted(out, stage->reason);
  fputs("];\n", out);
}

static void draw_stage(void *context, const graphrun_stage *stage) {
  Drawing *drawing = context;
  FILE *out = drawing->out;
  const size_t number = ++drawing->stage_count;
  draw_box(out, number, stage);
  for (size_t i = 0; i < stage->read_count; i++) {
    fputs("  ", out);
    print_quoted(out, stage->reads[i]);
    fprintf(out, " -> %zu;\n", number);
  }
  for (size_t i = 0; i < stage->write_count; i++) {
    fprintf(out, "  %zu -> ", number);
    print_quoted(out, stage->writes[i]);
    fputs(";\n", out);
  }
}

bool print_plan_as_dot(FILE *out, const Job *job, Error *error) {
  fputs("digraph ", out);
  print_quoted(out, graphrun_graph_name(job->graph));
  fputs(" {\n", out);
  draw_side(out, job, &job->inputs);
  draw_side(out, job, &job->outputs);
  const bool visited = job_visit_stages(job, draw_stage, &(Drawing){out}, error);
  fputs("}\n", out);
  return visited;
}
