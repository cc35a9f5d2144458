#include "cli/completion.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/options.h"

typedef struct Line {
  const Command *command; /* null if it names none */
  const char *file;       /* likewise */
  const Option *option;   /* whose value is being typed, or null */
  const char *word;       /* that is being typed */
  int kept;               /* its characters before the value: those of "--overflow=" */
} Line;

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static const Option *option_spelled(const char *word, size_t length) {
  for (const Option *option = option_table; option->name; option++) {
    if (length == 2 && word[0] == '-' && word[1] == option->letter) return option;
    if (length == 2 + strlen(option->name) && starts_with(word, "--") &&
        starts_with(word + 2, option->name))
      return option;
  }
  return nullptr;
}

static void read_word(Line *line, const char *word) {
  if (line->option) {
    line->option = nullptr;
  } else if (*word == '-') {
    const Option *option = option_spelled(word, strlen(word));
    if (option && option->value->presence == required_argument) line->option = option;
  } else if (!line->command && !line->file && command_named(word)) {
    line->command = command_named(word);
  } else {
    line->file = word;
  }
}

static Line read_line(int count, char **words) {
  Line line = {.word = count ? words[count - 1] : ""};
  for (int i = 0; i < count - 1; i++) read_word(&line, words[i]);
  const char *equals = strchr(line.word, '=');
  if (!line.option && equals) {
    line.option = option_spelled(line.word, (size_t)(equals - line.word));
    line.kept = (int)(equals - line.word) + 1;
  }
  return line;
}

/* Offers `start` followed by `end`, if that continues what has been typed. */
static void offer(const Line *line, const char *start, const char *end, const char *help) {
  char candidate[1024];
  snprintf(candidate, sizeof candidate, "%.*s%s%s", line->kept, line->word, start, end);
  if (starts_with(candidate, line->word))
    printf("%s%s%s\n", candidate, help ? "\t" : "", help ? help : "");
}

/* A graph file is not ours to trust, and the shell inserts a candidate as it is. */
static bool is_plain(const char *name) {
  for (; *name; name++)
    if ((unsigned char)*name <= ' ' || strchr("!\"#$&'()*;<>?[\\]`{|}~", *name)) return false;
  return true;
}

static void offer_names(const Line *line, graphrun_kind kind) {
  struct stat file; /* a pipe must keep its data, and not hold up the shell */
  if (!line->file || stat(line->file, &file) != 0 || !S_ISREG(file.st_mode)) return;
  graphrun_graph *graph;
  if (graphrun_graph_load(line->file, &graph, nullptr) != GRAPHRUN_OK) return;
  for (size_t i = 0; i < graphrun_graph_count(graph, kind); i++) {
    const char *name = graphrun_graph_element(graph, kind, i)->name;
    if (is_plain(name)) offer(line, name, "=", nullptr);
  }
  graphrun_graph_free(graph);
}

/* Returns whether a file's name may stand here. */
static bool offer_values(const Line *line) {
  const OptionValue *value = line->option->value;
  const bool wants_name = strchr(value->placeholder, '=') && !strchr(line->word + line->kept, '=');
  for (const char *const *choice = value->choices; choice && *choice; choice++)
    offer(line, *choice, "", nullptr);
  if (!wants_name) return strstr(value->placeholder, "FILE");

  const size_t field = line->option->field;
  const bool nodata = field == offsetof(Arguments, nodata);
  if (nodata || field == offsetof(Arguments, inputs)) offer_names(line, GRAPHRUN_INPUT);
  if (nodata || field == offsetof(Arguments, outputs)) offer_names(line, GRAPHRUN_OUTPUT);
  if (field == offsetof(Arguments, params)) offer_names(line, GRAPHRUN_PARAM);
  return false;
}

static void offer_options(const Line *line) {
  const Command *command = line->command ? line->command : &command_table[0];
  for (const Option *option = option_table; option->name; option++)
    if (!(option->group & ~command->options)) offer(line, "--", option->name, option->help);
}

static void offer_commands(const Line *line) {
  for (const Command *command = command_table; command->name; command++)
    offer(line, command->name, "", command->help);
}

bool completion_print(int count, char **words) {
  const Line line = read_line(count, words);
  if (line.option) return offer_values(&line);
  if (*line.word == '-') {
    offer_options(&line);
    return false;
  }
  if (!line.command && !line.file) offer_commands(&line);
  return !line.file && (!line.command || line.command->operand != NO_OPERAND);
}
