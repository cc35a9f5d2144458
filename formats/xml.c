#include "formats/xml.h"

#include <errno.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/arithmetic.h"

enum {
  LARGEST_DOCUMENT = 256 << 20,
  MOST_ATTRIBUTES = 64,
  MOST_NAMESPACES = 64,
  MOST_NAMES = 10000,
  DEEPEST_NESTING = 256,
  LONGEST_QUOTE = 40
};

typedef struct Reader {
  const char *path;
  FILE *file;
  int64_t bytes_read;
  XmlVisitor *visit;
  void *context;
  Error *error;
  bool failed, skips_text;
  xmlParserCtxt *parser;
  int depth;
  char *strings; /* of the current tag */
  size_t strings_capacity;
} Reader;

/* ---- Errors ---------------------------------------------------------------------------------- */

/* Keeps the first failure, since the later ones follow from it. */
PRINTF_LIKE(3, 4) static void fail(Reader *reader, int line, const char *format, ...) {
  if (reader->failed) return;
  reader->failed = true;
  va_list arguments;
  va_start(arguments, format);
  error_vformat(reader->error, GRAPHRUN_ERROR_GRAPH, format, arguments);
  va_end(arguments);
  error_prefix_line(reader->error, reader->path, line);
}

static void fail_no_memory(Reader *reader) {
  if (!reader->failed) reader->failed = !FAIL_NO_MEMORY(reader->error);
}

static bool check_size(Reader *reader, int64_t size) {
  if (size > LARGEST_DOCUMENT) fail(reader, 0, "the limit is 256 MiB of XML");
  return !reader->failed;
}

/* Expressions invite the two characters that XML reserves, and editors the rest. */
static const char *remedy_for(const xmlError *cause) {
  if (cause->code == XML_ERR_LT_IN_ATTRIBUTE)
    return "; close the quotes, or write '<' as &lt; or as a function such as less(a, b)";
  if (strstr(cause->message, "EntityRef"))
    return "; write '&' as &amp; or as the function bitwise_and(a, b)";
  if (cause->code == XML_ERR_ATTRIBUTE_NOT_STARTED) return "; put the value in straight quotes";
  if (cause->code == XML_ERR_INVALID_CHAR || cause->code == XML_ERR_INVALID_ENCODING)
    return "; save the file as UTF-8";
  return "";
}

static int current_line(const Reader *reader) {
  return reader->parser && reader->parser->input ? reader->parser->input->line : 0;
}

static void check_attribute_count(Reader *reader, int line, int count) {
  if (count > MOST_ATTRIBUTES)
    fail(reader, line, "the limit is %d attributes of an element", MOST_ATTRIBUTES);
}

/* libxml2 takes time in the square of each of these, so they are watched while it reads. It keeps
 * five words for an attribute, with room for twice as many or more, and two for a namespace. */
static void check_crowding(Reader *reader) {
  enum { ROOM_FOR_ATTRIBUTE = 5 * 4, WORDS_OF_NAMESPACE = 2 };
  const xmlParserCtxt *parser = reader->parser;
  const int line = current_line(reader);
  check_attribute_count(reader, line, parser->maxatts / ROOM_FOR_ATTRIBUTE);
  if (parser->nsNr / WORDS_OF_NAMESPACE > MOST_NAMESPACES)
    fail(reader, line, "the limit is %d namespaces", MOST_NAMESPACES);
  if (xmlDictSize(parser->dict) > MOST_NAMES)
    fail(reader, line, "the limit is %d different names of elements and attributes", MOST_NAMES);
}

static void on_error(void *context, const xmlError *cause) {
  Reader *reader = context;
  if (cause->level < XML_ERR_ERROR) return;
  if (cause->code == XML_ERR_NO_MEMORY || !cause->message)
    fail_no_memory(reader);
  else
    fail(reader, cause->line ? cause->line : current_line(reader), "bad XML: %.*s%s",
         (int)strcspn(cause->message, "\n"), cause->message, remedy_for(cause));
}

/* ---- Lines ----------------------------------------------------------------------------------- */

/* libxml2 knows only the line that it has reached, so that of anything earlier is counted back. */
static int count_lines(const xmlChar *from, const xmlChar *to) {
  int count = 0;
  for (; (from = memchr(from, '\n', (size_t)(to - from))); from++) count++;
  return count;
}

/* No '<' can stand inside a tag. */
static const xmlChar *start_of_tag(const xmlParserInput *input) {
  const xmlChar *start = memrchr(input->base, '<', (size_t)(input->cur - input->base));
  return start ? start : input->cur;
}

/* ---- Events ---------------------------------------------------------------------------------- */

/* libxml2 gives each attribute as five pointers. */
typedef struct SaxAttribute {
  const xmlChar *name, *prefix, *namespace, *value, *value_end;
} SaxAttribute;

static size_t name_size(const xmlChar *prefix, const xmlChar *name) {
  return (size_t)xmlStrlen(prefix) + (size_t)xmlStrlen(name) + 2;
}

static char *copy_name(char **next, const xmlChar *prefix, const xmlChar *name) {
  char *copy = *next;
  if (prefix) *next = stpcpy(stpcpy(*next, (const char *)prefix), ":");
  *next = stpcpy(*next, (const char *)name) + 1;
  return copy;
}

/* Unless told to expand entities, which is unsafe, libxml2 spells every '&' as "&#38;". */
static char *copy_value(char **next, const SaxAttribute *attribute) {
  char *copy = *next, *to = copy;
  for (const xmlChar *from = attribute->value; from < attribute->value_end;) {
    *to++ = (char)*from;
    from += *from == '&' ? strlen("&#38;") : 1;
  }
  *to = '\0';
  *next = to + 1;
  return copy;
}

static bool reserve_strings(Reader *reader, size_t size, const SaxAttribute *given, int count) {
  for (int i = 0; i < count; i++)
    size += name_size(given[i].prefix, given[i].name) +
            (size_t)(given[i].value_end - given[i].value) + 1;
  if (size <= reader->strings_capacity) return true;
  free(reader->strings);
  reader->strings = malloc(size);
  reader->strings_capacity = reader->strings ? size : 0;
  if (!reader->strings) fail_no_memory(reader);
  return reader->strings != nullptr;
}

static void visit_element(Reader *reader, const xmlChar *prefix, const xmlChar *name,
                          const SaxAttribute *given, int count) {
  const xmlChar *tag = start_of_tag(reader->parser->input), *end = reader->parser->input->cur;
  const int line = current_line(reader) - count_lines(tag, end);
  check_attribute_count(reader, line, count);
  if (reader->depth == DEEPEST_NESTING)
    fail(reader, line, "the limit is %d elements inside each other", DEEPEST_NESTING);
  if (reader->failed || !reserve_strings(reader, name_size(prefix, name), given, count)) return;

  char *next = reader->strings;
  XmlAttribute attributes[MOST_ATTRIBUTES];
  for (int i = 0; i < count; i++) {
    /* A value that libxml2 had to rewrite is no longer in the tag. */
    const bool in_tag = (uintptr_t)given[i].value - (uintptr_t)tag < (uintptr_t)(end - tag);
    attributes[i].line = line + (in_tag ? count_lines(tag, given[i].value) : 0);
    attributes[i].name = copy_name(&next, given[i].prefix, given[i].name);
    attributes[i].value = copy_value(&next, &given[i]);
  }
  XmlElement element = {copy_name(&next, prefix, name), line, reader->depth, attributes, count};
  reader->failed = !reader->visit(reader->context, &element, reader->error);
  reader->skips_text |= element.skips_text;
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *,
                     int, const xmlChar **, int attribute_count, int, const xmlChar **attributes) {
  Reader *reader = context;
  visit_element(reader, prefix, name, (const SaxAttribute *)attributes, attribute_count);
  reader->depth++;
}

static void on_end(void *context, const xmlChar *, const xmlChar *, const xmlChar *) {
  ((Reader *)context)->depth--;
}

static bool continues_character(xmlChar byte) {
  return (byte & 0xc0) == 0x80;
}

static void on_text(void *context, const xmlChar *text, int length) {
  if (((const Reader *)context)->skips_text) return;
  const xmlChar *end = text + length;
  while (text < end && IS_BLANK_CH(*text)) text++;
  if (text == end) return;
  int shown = 0;
  while (text + shown < end && text[shown] >= ' ' &&
         (shown < LONGEST_QUOTE || continues_character(text[shown])))
    shown++;
  fail(context, current_line(context) - count_lines(text, end),
       "stray text '%.*s'; everything belongs in attributes", shown, text);
}

static void on_doctype(void *context, const xmlChar *, const xmlChar *, const xmlChar *) {
  Reader *reader = context;
  fail(reader, current_line(reader), "a DOCTYPE is not allowed");
  xmlStopParser(reader->parser);
}

/* ---- Reading --------------------------------------------------------------------------------- */

/* After a failure the input ends, which stops the parser more safely than a callback can. */
static int read_some(void *context, char *buffer, int capacity) {
  Reader *reader = context;
  const size_t count = fread(buffer, 1, (size_t)capacity, reader->file);
  if (ferror(reader->file)) fail(reader, 0, "cannot read: %s", strerror(errno));
  reader->bytes_read += (int64_t)count;
  if (reader->bytes_read == 0) fail(reader, 0, "the graph is empty");
  if (reader->parser) check_crowding(reader);
  return check_size(reader, reader->bytes_read) ? (int)count : 0;
}

static void parse(Reader *reader) {
  xmlSAXHandler events = {.initialized = XML_SAX2_MAGIC,
                          .internalSubset = on_doctype,
                          .startElementNs = on_start,
                          .endElementNs = on_end,
                          .characters = on_text,
                          .ignorableWhitespace = on_text,
                          .cdataBlock = on_text};
  reader->parser =
      xmlCreateIOParserCtxt(&events, reader, read_some, nullptr, reader, XML_CHAR_ENCODING_NONE);
  if (!reader->parser) {
    fail_no_memory(reader);
    return;
  }
  /* HUGE allows attributes over 10 MB. The other limits that it lifts are on entities. */
  xmlCtxtUseOptions(reader->parser, XML_PARSE_NONET | XML_PARSE_HUGE);
  if (xmlParseDocument(reader->parser) != 0) fail(reader, current_line(reader), "bad XML");
  xmlFreeParserCtxt(reader->parser);
}

/* At load, so that no thread can be in the middle of it when another forks. */
[[gnu::constructor]] static void start_libxml2(void) {
  xmlInitParser();
}

/* Errors of encoding bypass a parser's own handler. The thread's handler gets them all, and is put
 * back for a program that uses libxml2 itself. */
static void parse_quietly(Reader *reader) {
  const xmlStructuredErrorFunc previous = xmlStructuredError;
  void *previous_context = xmlStructuredErrorContext;
  xmlSetStructuredErrorFunc(reader, (xmlStructuredErrorFunc)on_error); /* const since 2.12 */
  parse(reader);
  xmlSetStructuredErrorFunc(previous_context, previous);
}

/* `size` is 0 if it is not known beforehand. */
static bool read_and_close(Reader *reader, int64_t size) {
  if (check_size(reader, size)) parse_quietly(reader);
  if (reader->file) fclose(reader->file);
  free(reader->strings);
  return !reader->failed;
}

const char *xml_attribute(const XmlElement *element, const char *name) {
  for (int i = 0; i < element->attribute_count; i++)
    if (strcmp(element->attributes[i].name, name) == 0) return element->attributes[i].value;
  return nullptr;
}

bool xml_read_file(const char *path, XmlVisitor *visit, void *context, Error *error) {
  Reader reader = {path, fopen(path, "rbe"), .visit = visit, .context = context, .error = error};
  struct stat info = {};
  if (!reader.file || fstat(fileno(reader.file), &info) != 0)
    fail(&reader, 0, "cannot open: %s", strerror(errno));
  return read_and_close(&reader, info.st_size);
}

bool xml_read_text(const char *text, size_t size, XmlVisitor *visit, void *context, Error *error) {
  Reader reader = {nullptr, fmemopen((void *)text, size, "rb"), .visit = visit, .context = context,
                   .error = error};
  if (!reader.file) fail_no_memory(&reader);
  return read_and_close(&reader, (int64_t)size);
}
