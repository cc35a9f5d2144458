#include "batch/job_list.h"

#include <stdio.h>
#include <string.h>

#include "batch/csv_file.h"
#include "core/number.h"
#include "core/spelling.h"
#include "formats/location.h"

#define REFUSE(error, ...) FAIL(error, GRAPHRUN_ERROR_USAGE, __VA_ARGS__)

/* What a name in the header stands for. */
typedef struct Heading {
  const char *name;
  Slot *slot;   /* or null */
  int cell;     /* in a job's row, or NO_COLUMN */
  bool present; /* in this list */
} Heading;

typedef struct Column {
  Heading *heading;    /* or null */
  const char *unknown; /* its name, if that was meant to say something, but stands for nothing */
} Column;

typedef struct Reader {
  Arena arena;
  Jobs *jobs;
  CsvFile *file;
  const char *path;
  Heading *headings, *id;
  int heading_count;
  Table exact, folded; /* from a name to its heading; in lower case, -2 if there are several */

  char separator, tried;
  int header_line, best_score;
  Column *columns;
  int column_count;
  bool lacks_param, lacks_file; /* some has no column */
  Word *cells;
  bool saw_decimal_comma;
  int grouped_line; /* where a point last looked as if it grouped thousands */
  char line[32];    /* the name of a job that has none */
} Reader;

/* ---- Headings -------------------------------------------------------------------------------- */

enum { AMBIGUOUS = -2, LONGEST_FOLDED = 256 };

static size_t fold_case(const char *name, char folded[LONGEST_FOLDED]) {
  size_t length = 0;
  for (; name[length] && length < LONGEST_FOLDED; length++)
    folded[length] =
        (char)(name[length] >= 'A' && name[length] <= 'Z' ? name[length] | 32 : name[length]);
  return length;
}

static Heading *heading_for(Reader *reader, const char *name) {
  int *number = table_slot(&reader->arena, &reader->exact, name, strlen(name));
  if (*number >= 0) return &reader->headings[*number];
  *number = reader->heading_count++;
  reader->headings[*number] = (Heading){name, .cell = NO_COLUMN};
  char folded[LONGEST_FOLDED];
  int *alike = table_slot(&reader->arena, &reader->folded, folded, fold_case(name, folded));
  *alike = *alike == -1 ? *number : AMBIGUOUS;
  return &reader->headings[*number];
}

static void list_headings(Reader *reader) {
  Jobs *jobs = reader->jobs;
  reader->headings = ARENA_NEW(&reader->arena, Heading, jobs->slot_count + MOST_WILDCARDS + 1);
  for (int i = jobs->slot_count - 1; i >= 0; i--)
    heading_for(reader, jobs->slots[i].name)->slot = &jobs->slots[i];
  for (int i = 0; i < jobs->wildcards.count; i++)
    heading_for(reader, jobs->wildcards.names[i])->cell = i;
  reader->id = heading_for(reader, "id");
}

static Heading *find_heading(const Reader *reader, Word name) {
  char folded[LONGEST_FOLDED];
  int number = table_get(&reader->exact, name.text, name.length);
  if (number < 0) number = table_get(&reader->folded, folded, fold_case(name.text, folded));
  return number >= 0 ? &reader->headings[number] : nullptr;
}

/* ---- The header ------------------------------------------------------------------------------ */

/* The header and the separator are those that give the most known names, so a title may come first.
 */
static bool score_row(void *context, const CsvRow *row, Error *) {
  Reader *reader = context;
  int score = 0;
  for (int i = 0; i < row->count; i++) score += find_heading(reader, row->cells[i]) != nullptr;
  if (score <= reader->best_score) return true;
  reader->best_score = score;
  reader->header_line = row->line;
  reader->separator = reader->tried;
  return true;
}

static void find_header(Reader *reader) {
  reader->separator = ',';
  for (const char *separator = ",;\t|"; *separator; separator++) {
    reader->tried = *separator;
    if (!csv_file_peek(reader->file, *separator, score_row, reader, reader->arena.error))
      arena_escape(&reader->arena);
  }
}

static bool refuse_column(const char *name, const char *hint, Error *error) {
  return REFUSE(error, "the column '%.80s' is no input, output, param or wildcard%s", name, hint);
}

/* A misspelt param would otherwise silently keep its default. */
static bool check_not_misspelt(const Reader *reader, const char *name, Error *error) {
  Spelling spelling = {.word = name};
  for (int i = 0; i < reader->heading_count; i++)
    if (!reader->headings[i].present && reader->headings[i].slot)
      spelling_offer(&spelling, reader->headings[i].name);
  if (spelling.nearest) return refuse_column(name, spelling_hint(&spelling).text, error);
  return reader->best_score || refuse_column(name, "; the first row must name those", error);
}

static void note_what_lacks(Reader *reader) {
  const Jobs *jobs = reader->jobs;
  const int end = jobs->input_count + jobs->output_count + jobs->graph->counts[GRAPHRUN_PARAM];
  for (const Slot *slot = jobs->slots; slot < jobs->slots + end; slot++)
    if (slot->column == NO_COLUMN && !pattern_wildcards(slot->pattern))
      *(slot->kind == GRAPHRUN_PARAM ? &reader->lacks_param : &reader->lacks_file) = true;
}

static bool claim_column(Reader *reader, Heading *heading, Error *error) {
  Jobs *jobs = reader->jobs;
  if (heading->present) return REFUSE(error, "two columns are named '%s'", heading->name);
  heading->present = true;
  if (heading->cell == NO_COLUMN)
    heading->cell = jobs->rows.width++;
  else
    jobs->listed |= 1U << heading->cell;
  if (heading->slot) heading->slot->column = heading->cell;
  return true;
}

typedef struct Header {
  Reader *reader;
  const CsvRow *row;
} Header;

static void list_columns(void *context) {
  Reader *reader = ((Header *)context)->reader;
  const CsvRow *row = ((Header *)context)->row;
  reader->column_count = row->count;
  reader->columns = ARENA_NEW(&reader->arena, Column, row->count);
  reader->cells = ARENA_NEW(&reader->arena, Word, reader->heading_count + 1);
  for (int i = 0; i < row->count; i++) {
    const Word name = row->cells[i];
    Column *column = &reader->columns[i];
    if (name.length && *name.text != '#' && !(column->heading = find_heading(reader, name)))
      column->unknown = arena_string(&reader->arena, name.text);
  }
}

static bool read_header(Reader *reader, const CsvRow *row, Error *error) {
  Rows *rows = &reader->jobs->rows;
  if (!arena_try(&reader->arena, error, list_columns, &(Header){reader, row})) return false;
  const Column *end = reader->columns + row->count;
  rows->width = reader->jobs->wildcards.count;
  for (const Column *column = reader->columns; column < end; column++)
    if (column->heading && !claim_column(reader, column->heading, error)) return false;
  for (const Column *column = reader->columns; column < end; column++)
    if (column->unknown && !check_not_misspelt(reader, column->unknown, error)) return false;
  note_what_lacks(reader);
  rows->width++; /* for the id */
  return true;
}

/* ---- Numbers --------------------------------------------------------------------------------- */

static bool looks_like_number(const char *text) {
  return strpbrk(text, "0123456789") && !text[strspn(text, "0123456789+-.,eE")];
}

/* Like 1,250 or 12.000, which is one number in Berlin and another in Boston. */
static bool could_group_thousands(const char *text, char mark) {
  text += *text == '-' || *text == '+';
  const size_t lead = strspn(text, "0123456789");
  return lead >= 1 && lead <= 3 && *text != '0' && text[lead] == mark &&
         strspn(text + lead + 1, "0123456789") == 3 && !text[lead + 4];
}

/* Spreadsheets part their cells by semicolons just where the decimal mark is a comma. */
static bool read_number(Reader *reader, const Heading *heading, const CsvRow *row, Word cell,
                        Error *error) {
  char *comma = strchr(cell.text, ',');
  if (could_group_thousands(cell.text, reader->separator == ';' ? '.' : ','))
    return REFUSE(
        error, "the %s in %s=%s could be a decimal mark or group thousands; add a 0 or take it out",
        comma ? "comma" : "point", heading->name, cell.text);
  if (could_group_thousands(cell.text, '.')) reader->grouped_line = row->line;
  if (comma) *comma = '.';
  const bool is_number = number_parse(cell.text, &(Number){});
  if (comma && !is_number) *comma = ',';
  if (!is_number)
    return REFUSE(error, "the value '%.80s' for '%s' is not a number", cell.text, heading->name);
  reader->saw_decimal_comma |= comma != nullptr;
  return !reader->saw_decimal_comma || !reader->grouped_line ||
         REFUSE(error,
                "the list has decimal commas, so the point on line %d could group thousands; "
                "use one decimal mark, and no grouping",
                reader->grouped_line);
}

/* ---- Jobs ------------------------------------------------------------------------------------ */

/* As in lists that were joined. */
static bool repeats_header(const Reader *reader, const CsvRow *row) {
  bool repeats = row->count == reader->column_count;
  for (int i = 0; repeats && i < row->count; i++)
    repeats = !reader->columns[i].heading ||
              find_heading(reader, row->cells[i]) == reader->columns[i].heading;
  return repeats;
}

/* An unknown column may hold remarks, but not what looks meant for something that has no column. */
static bool check_is_remark(const Reader *reader, const char *column, const char *text,
                            Error *error) {
  Location location;
  if (!column || !((reader->lacks_param && looks_like_number(text)) ||
                   (reader->lacks_file && strchr(text, '.') &&
                    locate_sink(&(SinkRequest){text}, &location, error))))
    return true;
  return refuse_column(column, "; rename it, or start its name with '#' to have it ignored", error);
}

static bool read_job(Reader *reader, const CsvRow *row, Error *error) {
  Rows *rows = &reader->jobs->rows;
  if (row->count > reader->column_count)
    return REFUSE(error,
                  "the row has %d cells, but the header has %d; quote a cell that holds '%c'",
                  row->count, reader->column_count, reader->separator);
  memset(reader->cells, 0, (size_t)rows->width * sizeof *reader->cells);
  for (int i = 0; i < row->count; i++) {
    const Heading *heading = reader->columns[i].heading;
    if (!check_is_remark(reader, reader->columns[i].unknown, row->cells[i].text, error))
      return false;
    if (!heading || !row->cells[i].length) continue;
    if (heading->slot && heading->slot->kind == GRAPHRUN_PARAM &&
        !read_number(reader, heading, row, row->cells[i], error))
      return false;
    reader->cells[heading->cell] = row->cells[i];
  }

  Word *id = &reader->cells[rows->width - 1];
  if (reader->id->present) *id = reader->cells[reader->id->cell];
  if (!id->length)
    *id = (Word){reader->line,
                 (size_t)snprintf(reader->line, sizeof reader->line, "line %d", row->line)};
  return rows_add(rows, reader->cells, error);
}

static bool is_comment(const CsvRow *row) {
  return *row->cells[0].text == '#' && row->count == 1;
}

/* A row of several cells may be a remark with a comma in it, a job that was taken out, or a job
 * with an id such as #12. */
static bool read_hashed_row(Reader *reader, const CsvRow *row, Error *error) {
  const Word first = row->cells[0];
  if (!reader->columns[0].heading) return read_job(reader, row, error);
  return first.length == 1 || first.text[1] == ' ' || first.text[1] == '#' ||
         REFUSE(error,
                "'%.80s' may start a job or a comment; put a space after the '#' of a comment, "
                "or another column first",
                first.text);
}

static bool read_row(void *context, const CsvRow *row, Error *error) {
  Reader *reader = context;
  if (row->line < reader->header_line || is_comment(row)) return true;
  if (!reader->columns) return read_header(reader, row, error);
  if (repeats_header(reader, row)) return true;
  return *row->cells[0].text == '#' ? read_hashed_row(reader, row, error)
                                    : read_job(reader, row, error);
}

static void read_list(void *context) {
  Reader *reader = context;
  Arena *arena = &reader->arena;
  list_headings(reader);
  find_header(reader);
  if (!csv_file_read(reader->file, reader->separator, read_row, reader, arena->error))
    arena_escape(arena);
  if (!reader->jobs->rows.count)
    arena_fail(arena, GRAPHRUN_ERROR_USAGE, "%s: lists no jobs", reader->path);
}

bool job_list_read(Jobs *jobs, const char *path, Error *error) {
  Reader reader = {.jobs = jobs, csv_file_open(path, error), path};
  const bool read = reader.file && arena_try(&reader.arena, error, read_list, &reader);
  csv_file_close(reader.file);
  arena_free(&reader.arena);
  return read;
}
