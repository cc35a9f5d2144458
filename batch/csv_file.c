#include "batch/csv_file.h"

#include <csv.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "batch/buffer.h"
#include "core/library.h"
#include "formats/file_error.h"

static struct {
  typeof(csv_init) *init;
  typeof(csv_set_delim) *set_delim;
  typeof(csv_parse) *parse;
  typeof(csv_fini) *fini;
  typeof(csv_free) *free;
} libcsv;

static const Symbol symbols[] = {{"csv_init", &libcsv.init},   {"csv_set_delim", &libcsv.set_delim},
                                 {"csv_parse", &libcsv.parse}, {"csv_fini", &libcsv.fini},
                                 {"csv_free", &libcsv.free},   {}};
static Library library = {LIBCSV_SONAME, "libcsv (libcsv3)", symbols};

/* The first piece must hold a header that names every input and output that a graph may have. */
enum { FIRST_PIECE = 4 << 20, PIECE = 16 << 10, LONGEST_ROW = 16 << 20, ENOUGH_LINES = 100 };

struct CsvFile {
  const char *path;
  FILE *stream;
  iconv_t decoder;
  char bytes[PIECE]; /* not yet decoded */
  size_t byte_count;
  Buffer text; /* decoded, and not yet parsed */
  bool ended, undecodable;
  int read_error;
};

/* ---- From bytes to text ---------------------------------------------------------------------- */

static void read_bytes(CsvFile *file) {
  file->byte_count +=
      fread(file->bytes + file->byte_count, 1, sizeof file->bytes - file->byte_count, file->stream);
  if (ferror(file->stream)) file->read_error = errno;
}

static void decode_piece(CsvFile *file) {
  char text[2 * PIECE], *to = text, *from = file->bytes;
  size_t room = sizeof text;
  const bool stuck = iconv(file->decoder, &from, &file->byte_count, &to, &room) == (size_t)-1;
  file->undecodable = stuck && (errno == EILSEQ || feof(file->stream));
  file->ended = file->undecodable || file->read_error || feof(file->stream);
  buffer_add(&file->text, text, (size_t)(to - text));
  memmove(file->bytes, from, file->byte_count);
  if (!file->ended) read_bytes(file);
}

static int count_lines(const Buffer *text) {
  int count = 0;
  for (size_t i = 0; i < text->size; i++) count += text->data[i] == '\n' || text->data[i] == '\r';
  return count;
}

static bool starts_with(const CsvFile *file, const char *mark) {
  return file->byte_count >= strlen(mark) && memcmp(file->bytes, mark, strlen(mark)) == 0;
}

static bool start_decoding(CsvFile *file, Error *error) {
  static const char utf8_mark[] = "\xef\xbb\xbf";
  read_bytes(file);
  if (starts_with(file, "PK\3\4") || starts_with(file, "\xd0\xcf\x11\xe0"))
    return FAIL(error, GRAPHRUN_ERROR_USAGE, "%s: is a workbook; save it as CSV UTF-8", file->path);
  if (starts_with(file, utf8_mark)) memset(file->bytes, ' ', strlen(utf8_mark));
  const bool wide = starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff");
  iconv_t decoder = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
  if ((intptr_t)decoder == -1) return FAIL_SYSTEM(error, file->path, "decode");
  file->decoder = decoder;
  while (!file->ended && !file->text.failed && file->text.size < FIRST_PIECE &&
         count_lines(&file->text) < ENOUGH_LINES)
    decode_piece(file);
  errno = file->read_error;
  return errno ? FAIL_SYSTEM(error, file->path, "read") : buffer_check(&file->text, error);
}

CsvFile *csv_file_open(const char *path, Error *error) {
  CsvFile *file = library_load(&library, error) ? allocate(sizeof *file, error) : nullptr;
  if (!file) return nullptr;
  file->path = path;
  file->stream = fopen(path, "re");
  if (file->stream ? start_decoding(file, error) : FAIL_SYSTEM(error, path, "open")) return file;
  csv_file_close(file);
  return nullptr;
}

void csv_file_close(CsvFile *file) {
  if (!file) return;
  if (file->stream) fclose(file->stream);
  if (file->decoder) iconv_close(file->decoder);
  buffer_free(&file->text);
  free(file);
}

/* ---- From text to rows ----------------------------------------------------------------------- */

typedef struct Parser {
  struct csv_parser csv;
  CsvVisitor *visit;
  void *context;
  Error *error;
  bool failed;
  Buffer texts, words; /* of the row so far */
  int line, row_line;  /* in hand, and where that row started */
  size_t row_size;
  bool after_return;
} Parser;

#define REFUSE(parser, ...)                                                                        \
  ((parser)->failed = (parser)->failed || !FAIL((parser)->error, GRAPHRUN_ERROR_USAGE, __VA_ARGS__))

static void on_cell(void *text, size_t length, void *context) {
  Parser *parser = context;
  buffer_add(&parser->texts, text, length);
  buffer_add(&parser->texts, "", 1);
  buffer_add(&parser->words, &(Word){nullptr, length}, sizeof(Word));
}

static bool visit_row(Parser *parser) {
  Word *cells = (Word *)parser->words.data;
  const char *text = parser->texts.data;
  int count = 0;
  for (size_t i = 0; i < parser->words.size / sizeof *cells; text += cells[i++].length + 1) {
    cells[i].text = text;
    if (cells[i].length) count = (int)i + 1;
  }
  return !count ||
         parser->visit(parser->context, &(CsvRow){cells, count, parser->line}, parser->error);
}

static void on_row(int, void *context) {
  Parser *parser = context;
  parser->failed = parser->failed || !buffer_check(&parser->texts, parser->error) ||
                   !buffer_check(&parser->words, parser->error) || !visit_row(parser);
  parser->texts.size = parser->words.size = parser->row_size = 0;
}

static void parse_line(Parser *parser, const char *text, size_t size) {
  if (parser->row_size == 0) parser->row_line = parser->line;
  if ((parser->row_size += size) > LONGEST_ROW)
    REFUSE(parser, "the limit is 16 MiB in a row");
  else if (memchr(text, '\0', size))
    REFUSE(parser, "this is not text, or is UTF-16 without its mark; save it as CSV UTF-8");
  else if (libcsv.parse(&parser->csv, text, size, on_cell, on_row, parser) == size)
    return;
  else if (parser->csv.status == CSV_EPARSE)
    REFUSE(parser, "a cell with a quotation mark must be quoted, and the mark written twice");
  else
    parser->failed = !FAIL_NO_MEMORY(parser->error);
}

/* A line at a time, since libcsv does not count them. */
static void parse_text(Parser *parser, const Buffer *text) {
  for (size_t start = 0, end; start < text->size && !parser->failed; start = end) {
    const char *line = text->data + start;
    for (end = start; end < text->size && text->data[end] != '\n' && text->data[end] != '\r';)
      end++;
    const bool ends = end < text->size, completes_crlf = parser->after_return && *line == '\n';
    parser->after_return = ends && text->data[end] == '\r';
    end += ends;
    parse_line(parser, line, end - start);
    parser->line += ends && !completes_crlf && !parser->failed;
  }
}

static void parse_end(Parser *parser) {
  if (parser->failed || libcsv.fini(&parser->csv, on_cell, on_row, parser) == 0) return;
  parser->line = parser->row_line;
  REFUSE(parser, "a quotation mark is never closed");
}

static void parser_start(Parser *parser, char separator) {
  parser->line = 1;
  libcsv.init(&parser->csv, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  libcsv.set_delim(&parser->csv, (unsigned char)separator);
  parser->csv.blk_size = PIECE; /* by which it enlarges a cell */
}

static void parser_free(Parser *parser) {
  libcsv.free(&parser->csv);
  buffer_free(&parser->texts);
  buffer_free(&parser->words);
}

bool csv_file_peek(CsvFile *file, char separator, CsvVisitor *visit, void *context, Error *error) {
  Parser parser = {.visit = visit, context, error};
  parser_start(&parser, separator);
  parse_text(&parser, &file->text);
  if (file->ended) parse_end(&parser);
  parser_free(&parser);
  return !parser.failed || error->status != GRAPHRUN_ERROR_MEMORY;
}

bool csv_file_read(CsvFile *file, char separator, CsvVisitor *visit, void *context, Error *error) {
  Parser parser = {.visit = visit, context, error};
  parser_start(&parser, separator);
  for (parse_text(&parser, &file->text); !file->ended && !parser.failed;) {
    file->text.size = 0;
    decode_piece(file);
    parse_text(&parser, &file->text);
  }
  if (file->undecodable) REFUSE(&parser, "the text is not UTF-8; save the list as CSV UTF-8");
  if (!file->read_error) parse_end(&parser);
  parser_free(&parser);
  if (parser.failed) error_prefix_line(error, file->path, parser.line);
  errno = file->read_error;
  return errno ? FAIL_SYSTEM(error, file->path, "read")
               : !parser.failed && buffer_check(&file->text, error);
}
