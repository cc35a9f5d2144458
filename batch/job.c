#include "batch/job.h"

#include <string.h>
#include <unistd.h>

#include "batch/parts.h"
#include "formats/file_error.h"

static size_t longest_spelling(const Jobs *jobs, Pattern pattern) {
  size_t size = pattern_spell(pattern, &jobs->wildcards, (Word[MOST_WILDCARDS]){}, nullptr, 0) + 1;
  for (int i = 0; i < pattern.length; i++)
    if (pattern.tokens[i] >= FIRST_WILDCARD) size += jobs->rows.longest;
  return size;
}

static void make_room(void *context) {
  Job *job = context;
  const Jobs *jobs = job->jobs;
  Arena *arena = &job->arena;
  job->texts = ARENA_NEW(arena, const char *, jobs->slot_count);
  job->inputs = ARENA_NEW(arena, graphrun_tensor, jobs->input_count);
  job->outputs = ARENA_NEW(arena, graphrun_tensor, jobs->output_count);
  job->params = ARENA_NEW(arena, graphrun_setting, jobs->slot_count);
  job->cells = ARENA_NEW(arena, Word, jobs->rows.width);
  job->room_size = jobs->rows.longest + 1;
  for (int i = 0; i < jobs->slot_count; i++)
    job->room_size += longest_spelling(jobs, jobs->slots[i].pattern);
  job->room = ARENA_NEW(arena, char, job->room_size);
}

bool job_open(Job *job, const Jobs *jobs, Error *error) {
  *job = (Job){.jobs = jobs};
  return arena_try(&job->arena, error, make_room, job);
}

void job_close(Job *job) {
  arena_free(&job->arena);
}

/* ---- Flaws ----------------------------------------------------------------------------------- */

static bool has_own_cell(const Job *job, const Slot *slot) {
  return slot->column != NO_COLUMN && job->cells[slot->column].length;
}

/* -1 if all of them have values. */
static int blank_wildcard(const Job *job, const Slot *slot) {
  for (int i = 0; i < slot->pattern.length; i++) {
    const int wildcard = slot->pattern.tokens[i] - FIRST_WILDCARD;
    if (wildcard >= 0 && !job->cells[wildcard].length) return wildcard;
  }
  return -1;
}

/* Names inside files are not the user's own words, and must not steer an output elsewhere. */
static bool strays(const Job *job, const Slot *slot) {
  for (int i = 0; slot->kind == GRAPHRUN_OUTPUT && i < slot->pattern.length; i++) {
    const int wildcard = slot->pattern.tokens[i] - FIRST_WILDCARD;
    if (wildcard < 0 || (job->jobs->listed >> wildcard & 1)) continue;
    const char *value = job->cells[wildcard].text;
    if (i == 0 && *value == '/') return true;
    for (const char *dots = value; (dots = strstr(dots, "..")); dots++)
      if ((dots == value || dots[-1] == '/') && (!dots[2] || dots[2] == '/')) return true;
  }
  return false;
}

/* Nor may a value such as "a.npz:b" turn an output's file into a tensor of another file. */
static bool gains_tensor_name(const Job *job, const Slot *slot, const char *text) {
  if (slot->kind != GRAPHRUN_OUTPUT || !slot->pattern.length || !strchr(text, ':') ||
      pattern_find(slot->pattern, 0, ':') < slot->pattern.length ||
      (pattern_wildcards(slot->pattern) & job->jobs->listed))
    return false;
  Location location = {.member = nullptr};
  locate_sink(&(SinkRequest){text}, &location, &(Error){});
  return location.member != nullptr;
}

/* An empty cell does not fall back on the graph's `file`, which is one scene's. */
static bool lacks_cell(const Slot *slot) {
  return slot->column != NO_COLUMN && !slot->pattern.length && slot->kind != GRAPHRUN_PARAM;
}

static bool is_flawed(const Job *job, const Slot *slot, const char *text) {
  return !has_own_cell(job, slot) && (lacks_cell(slot) || blank_wildcard(job, slot) >= 0 ||
                                      strays(job, slot) || gains_tensor_name(job, slot, text));
}

bool job_explain_flaw(const Job *job, Error *error) {
  const Slot *slot = &job->jobs->slots[job->flawed_slot];
  const char *text = job->texts[job->flawed_slot];
  const int blank = blank_wildcard(job, slot);
  if (lacks_cell(slot))
    error_format(error, GRAPHRUN_ERROR_USAGE, "its cell is empty");
  else if (blank < 0 && gains_tensor_name(job, slot, text))
    error_format(error, GRAPHRUN_ERROR_USAGE, "%s: the colon in a wildcard makes it FILE:NAME",
                 text);
  else if (blank < 0)
    error_format(error, GRAPHRUN_ERROR_USAGE, "%s: a wildcard leads it out of its folder", text);
  else if (job->jobs->listed >> blank & 1)
    error_format(error, GRAPHRUN_ERROR_USAGE, "the cell for {%s} is empty",
                 job->jobs->wildcards.names[blank]);
  else if (!strchr(text, ':') || can_list(text, error))
    error_format(error, GRAPHRUN_ERROR_FILE, "nothing matches %s", text);
  error_prefix(error, "%s '%s'", element_kind_names[slot->kind], slot->name);
  return false;
}

bool job_locate_input(const Job *job, int input, Location *location, Error *error) {
  const Element *element = job->jobs->graph->elements[GRAPHRUN_INPUT][input];
  const RawLayout raw = {.offset = element->offset};
  return locate_source(&(SourceRequest){job->inputs[input].file, element->raw ? &raw : nullptr},
                       location, error);
}

bool job_check_inputs_exist(const Job *job, Error *error) {
  if (job->flawed_slot >= 0) return job_explain_flaw(job, error);
  for (int i = 0; i < job->jobs->input_count; i++) {
    Location location;
    if (job_locate_input(job, i, &location, error) &&
        (access(location.path, R_OK) == 0 || FAIL_SYSTEM(error, location.path, "open")))
      continue;
    error_prefix(error, "input '%s'", job->jobs->slots[i].name);
    return false;
  }
  return true;
}

/* ---- Spelling -------------------------------------------------------------------------------- */

static const char *spell_id(const Job *job, char **next) {
  const Jobs *jobs = job->jobs;
  char *id = *next;
  *next = stpcpy(id, jobs->has_list ? job->cells[jobs->rows.width - 1].text : "");
  for (int i = 0; i < jobs->wildcards.count; i++)
    if (job->cells[i].length && !(jobs->listed >> i & 1))
      *next = stpcpy(stpcpy(*next, *next > id ? "/" : ""), job->cells[i].text);
  return (*next)++ > id ? id : "1";
}

static const char *spell_slot(const Job *job, const Slot *slot, char **next) {
  if (has_own_cell(job, slot)) return job->cells[slot->column].text;
  if (!slot->pattern.length) return lacks_cell(slot) ? nullptr : slot->file;
  char *text = *next;
  *next += pattern_spell(slot->pattern, &job->jobs->wildcards, job->cells, text,
                         (size_t)(job->room + job->room_size - text)) +
           1;
  return text;
}

void job_load(Job *job, int number) {
  const Jobs *jobs = job->jobs;
  char *next = job->room;
  rows_get(&jobs->rows, number, job->cells);
  job->id = spell_id(job, &next);
  job->flawed_slot = -1;
  job->param_count = 0;
  for (int i = 0; i < jobs->slot_count; i++) {
    const Slot *slot = &jobs->slots[i];
    const char *text = job->texts[i] = spell_slot(job, slot, &next);
    if (job->flawed_slot < 0 && is_flawed(job, slot, text)) job->flawed_slot = i;
    if (slot->kind == GRAPHRUN_INPUT)
      job->inputs[i] = (graphrun_tensor){text};
    else if (slot->kind == GRAPHRUN_OUTPUT)
      job->outputs[i - jobs->input_count] = (graphrun_tensor){text};
    else if (text)
      job->params[job->param_count++] = (graphrun_setting){slot->name, text};
  }
}

const char *job_output_file(const Job *job, int output) {
  const char *file = job->outputs[output].file;
  return file && strcmp(file, "/dev/null") != 0 ? file : nullptr;
}
