#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/graph_file.h"
#include "tests/support.h"

TestSuite(graph_file, .init = scratch_enter, .fini = scratch_leave);

static Graph *load(void) {
  Error error;
  Graph *graph = graph_file_load("model.xml", &error);
  cr_assert(graph, "%s", error.message);
  return graph;
}

static char *refusal(void) {
  Error *error = test_alloc(sizeof *error);
  cr_assert_null(graph_file_load("model.xml", error));
  cr_assert_eq(error->status, GRAPHRUN_ERROR_GRAPH);
  return error->message;
}

static void assert_refused(const char *xml, const char *message) {
  write_text("model.xml", xml);
  assert_contains(refusal(), message);
}

Test(graph_file, elements_keep_their_attributes_and_first_lines) {
  write_text("model.xml", "<?xml version='1.0'?>\n"
                          "<!-- <graph> -->\n"
                          "<graph name='caf&#233;' xmlns='urn:example'>\n"
                          "  <?tool ignored?><input name='a' dtype='uint8'/>\n"
                          "  <output name='b'\n"
                          "          expr='(a &lt; 3) &amp;\n(a > 1)'\n"
                          "  ></output>\n"
                          "</graph>\n");
  Graph *graph = load();
  const Element *a = graph_find(graph, GRAPHRUN_INPUT, "a");
  const Element *b = graph_find(graph, GRAPHRUN_OUTPUT, "b");
  cr_assert_str_eq(graph->name, "caf\xc3\xa9");
  cr_assert(a->line == 4 && a->dtype == GRAPHRUN_UINT8 && b->line == 5);
  cr_assert_str_eq(b->text.expr, "(a < 3) & (a > 1)");
  graph_free(graph);
}

Test(graph_file, encodings_and_line_ends) {
  static const char text[] = "<graph>\r\n\r\n<input\r\nname='a'/>\r\n</graph>\r\n";
  for (int encoding = 0; encoding < 3; encoding++) {
    FILE *file = fopen("model.xml", "wb");
    cr_assert(file);
    fputs((const char *[]){"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}[encoding], file);
    for (const char *c = text; *c; c++)
      fwrite((char[]){0, *c, 0} + (encoding != 2), 1, encoding ? 2 : 1, file);
    fclose(file);
    Graph *graph = load();
    cr_assert_eq(graph_find(graph, GRAPHRUN_INPUT, "a")->line, 3);
    graph_free(graph);
  }
}

Test(graph_file, unknown_names_get_a_place_and_a_spelling) {
  assert_refused("<graph>\n<inptu name='a'/></graph>",
                 "model.xml:2: unknown element <inptu>; did you mean 'input'?");
  assert_refused("<graph>\n<layers/></graph>",
                 "a graph holds input, const, param, node and output");
  assert_refused("<graph>\n<input name='a'\n  dtpye='int8'\n/></graph>",
                 "model.xml:3: unknown attribute 'dtpye' of <input>; did you mean 'dtype'?");
  assert_refused("<graph overflwo='wrap'/>",
                 "model.xml:1: unknown attribute 'overflwo' of <graph>; did you mean 'overflow'?");
  assert_refused("<graph xmlns:x='urn:x'><input x:name='a'/></graph>", "attribute 'x:name'");
  assert_refused("<graph>\n\n<input name='a' dtype='real'/></graph>", "model.xml:3: input 'a'");
}

Test(graph_file, only_a_flat_graph_is_allowed) {
  assert_refused("\n<model/>", "model.xml:2: the root element is <model>, but must be <graph>");
  assert_refused("<net version='7'><layers/></net>", "model.xml:1: it is OpenVINO IR of version 7");
  assert_refused("<graph>\n<input name='a'>\n<output name='a'/>\n</graph>",
                 "model.xml:3: <output> is inside another element");
  assert_refused("<graph>\n\n  a + b\n\n</graph>", "model.xml:3: stray text 'a + b'");
  assert_refused("<graph>\n<![CDATA[\nx\n]]></graph>", "model.xml:3: stray text 'x'");
}

Test(graph_file, broken_xml) {
  assert_refused("", "model.xml: the graph is empty");
  assert_refused("<graph>\n<input name='a'/>\n", "model.xml:3: bad XML");
  assert_refused("<graph/>\n<graph/>", "model.xml:2: bad XML");
  assert_refused("<graph>\n<input name='a' name='b'/></graph>", "model.xml:2: bad XML");
  assert_refused("<graph>\n<output name='b' expr='a < 1'/></graph>", "&lt;");
  assert_refused("<graph>\n<output name='b' expr='a & 1'/></graph>", "&amp;");
  assert_refused("<graph>\n<output name='b' expr='a &b'/></graph>", "&amp;");
  assert_refused("<graph name='&undefined;'/>", "model.xml:1: bad XML");
}

Test(graph_file, a_doctype_is_refused) {
  write_text("more.txt", "more");
  assert_refused("\n<!DOCTYPE graph [<!ENTITY e SYSTEM 'more.txt'>]><graph>&e;</graph>",
                 "model.xml:2: a DOCTYPE is not allowed");
  assert_refused("<!DOCTYPE graph SYSTEM 'more.txt'><graph/>", "a DOCTYPE is not allowed");
}

Test(graph_file, nothing_is_printed) {
  const int saved = dup(STDERR_FILENO);
  dup2(open("stderr", O_CREAT | O_WRONLY, 0600), STDERR_FILENO);
  assert_refused("<graph name='\xff'/>", "bad XML");
  assert_refused("<?xml version='1.0' encoding='EUC-JP'?><graph name='\xff\xff'/>", "bad XML");
  assert_refused("<?xml version='1.0' encoding='none'?><graph/>", "bad XML");
  assert_refused("<?xml version='1.7'?><model/>", "the root element");
  write_file("model.xml", "\xff\xfe<\0g\0\0\xd8>\0", 10);
  assert_contains(refusal(), "bad XML");
  dup2(saved, STDERR_FILENO);
  cr_assert_str_eq(read_file("stderr", nullptr), "");
}

Test(graph_file, files_that_cannot_be_read) {
  assert_contains(refusal(), "model.xml: cannot open: No such file");
  write_text("model.xml", "<graph/>");
  cr_assert(truncate("model.xml", (256 << 20) + 1) == 0);
  assert_contains(refusal(), "model.xml: the limit is 256 MiB of XML");
  cr_assert(unlink("model.xml") == 0 && symlink(".", "model.xml") == 0);
  assert_contains(refusal(), "model.xml: cannot read: Is a directory");
}

Test(graph_file, text_is_parsed_to_its_size) {
  Error error;
  Graph *graph = graph_file_parse("<graph name='g'/> and more", 17, &error);
  cr_assert_str_eq(graph->name, "g");
  graph_free(graph);
  cr_assert_null(graph_file_parse("<graph>\n<x/>", 12, &error));
  assert_contains(error.message, "line 2: unknown element <x>");
  cr_assert_null(graph_file_parse("", 0, &error));
  cr_assert_str_eq(error.message, "the graph is empty");
}

Test(graph_file, lines_stay_exact_in_a_long_file) {
  enum { NODES = 100000 };
  FILE *file = fopen("model.xml", "w");
  cr_assert(file);
  fputs("<graph>\n", file);
  for (int i = 0; i < NODES; i++) fprintf(file, "<node name='n%d'\nexpr='x &amp; %d'\n/>", i, i);
  fputs("</graph>", file);
  fclose(file);
  Graph *graph = load();
  cr_assert_eq(graph->counts[GRAPHRUN_NODE], NODES);
  int wrong = 0;
  for (int i = 0; i < NODES; i++) wrong += graph->elements[GRAPHRUN_NODE][i]->line != 2 + 2 * i;
  cr_assert_eq(wrong, 0);
  graph_free(graph);
}

Test(graph_file, an_attribute_may_be_huge) {
  write_text("model.xml",
             test_printf("<graph>\n<node name='a'\nexpr='%*s'/></graph>", 11 << 20, "1"));
  Graph *graph = load();
  const Element *node = graph_find(graph, GRAPHRUN_NODE, "a");
  cr_assert(node->line == 2 && strlen(node->text.expr) == 11 << 20);
  graph_free(graph);
}
