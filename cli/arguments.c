#include "cli/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/options.h"

#define BAD_USAGE(error, ...) fail_with(error, GRAPHRUN_ERROR_USAGE, __VA_ARGS__)
#define SEE_HELP "; see 'graphrun --help'"

/* What getopt_long returns for an operand, and for the first row of the table. */
enum { OPERAND_CODE = 1, FIRST_OPTION_CODE = 256 };

/* A command, its file, and the first word too many. */
enum { KEPT_OPERANDS = 3 };

typedef struct Parser {
  Arguments *arguments;
  Error *error;
  bool given[MAX_OPTIONS];
  const char *operands[KEPT_OPERANDS];
  int operand_count;
} Parser;

/* Whether two words differ only in one run of a letter or two, as a slip of the fingers does. */
static bool is_slip(const char *word, size_t length, const char *known) {
  size_t known_length = strlen(known), shared = 0;
  for (; length && known_length && *word == *known; length--, known_length--, shared++)
    word++, known++;
  for (; length && known_length && word[length - 1] == known[known_length - 1]; shared++)
    length--, known_length--;
  return length <= 2 && known_length <= 2 && shared >= (length > known_length ? length : 1);
}

/* ---- Options --------------------------------------------------------------------------------- */

static int option_code(const Option *option) {
  return option->letter ? option->letter : FIRST_OPTION_CODE + (int)(option - option_table);
}

static const Option *option_with_code(int code) {
  for (const Option *option = option_table; option->name; option++)
    if (option_code(option) == code) return option;
  return nullptr;
}

static void describe_options(struct option *names, char *letters) {
  letters = stpcpy(letters, "-:"); /* keep operands in place, and leave the messages to us */
  for (const Option *option = option_table; option->name; option++) {
    const int presence = option->value->presence;
    *names++ = (struct option){option->name, presence, nullptr, option_code(option)};
    if (option->letter) letters += sprintf(letters, "%c%.*s", option->letter, presence, "::");
  }
}

static bool refuse_long_option(const char *word, Error *error) {
  const char *name = word + strlen("--");
  const int length = (int)strcspn(name, "=");
  for (const Option *option = option_table; option->name; option++)
    if (is_slip(name, (size_t)length, option->name))
      return BAD_USAGE(error, "unknown option '--%.*s'; did you mean '--%s'?", length, name,
                       option->name);
  return BAD_USAGE(error, "unknown option '--%.*s'" SEE_HELP, length, name);
}

/* Explains what getopt_long has just refused. */
static bool refuse_option(char **argv, Error *error) {
  const Option *option = option_with_code(optopt);
  if (option) return BAD_USAGE(error, "--%s takes %s", option->name, option->value->expected);
  if (optopt) return BAD_USAGE(error, "unknown option '-%c'" SEE_HELP, optopt);
  return refuse_long_option(argv[optind - 1], error);
}

static bool take_option(Parser *parser, const Option *option, const char *text) {
  parser->given[option - option_table] = true;
  return option->value->parse(text, (char *)parser->arguments + option->field) ||
         BAD_USAGE(parser->error, "--%s takes %s, not '%s'", option->name, option->value->expected,
                   text);
}

static void take_operand(Parser *parser, const char *word) {
  if (parser->operand_count < KEPT_OPERANDS) parser->operands[parser->operand_count++] = word;
}

static bool read_words(Parser *parser, int argc, char **argv) {
  struct option names[MAX_OPTIONS] = {{}};
  char letters[3 * MAX_OPTIONS];
  describe_options(names, letters);
  for (int code; (code = getopt_long(argc, argv, letters, names, nullptr)) != -1;) {
    const Option *option = option_with_code(code);
    if (code == OPERAND_CODE)
      take_operand(parser, optarg);
    else if (!option)
      return refuse_option(argv, parser->error);
    else if (!take_option(parser, option, optarg))
      return false;
  }
  while (optind < argc) take_operand(parser, argv[optind++]); /* those after "--" */
  return true;
}

/* ---- The command and its operand ------------------------------------------------------------- */

/* A first word that is no command is a graph file, unless it looks more like a mistake. */
static bool check_first_word(const Parser *parser) {
  const char *word = parser->operands[0];
  if (!word || strpbrk(word, "./") || access(word, F_OK) == 0) return true;
  for (const Command *command = command_table; command->name; command++)
    if (is_slip(word, strlen(word), command->name))
      return BAD_USAGE(parser->error, "unknown command '%s'; did you mean '%s'?", word,
                       command->name);
  return BAD_USAGE(parser->error, "'%s' is neither a command nor a file" SEE_HELP, word);
}

static bool choose_command(Parser *parser) {
  Arguments *arguments = parser->arguments;
  const char *const *operand = parser->operands;
  const Command *named = *operand ? command_named(*operand) : nullptr;
  if (named) operand++;
  if (!named && !check_first_word(parser)) return false;
  arguments->command = named ? named : &command_table[0];
  if (arguments->command->operand != NO_OPERAND) arguments->file = *operand++;
  return !*operand || BAD_USAGE(parser->error, "unexpected argument '%s'" SEE_HELP, *operand);
}

static bool check_operand(const Arguments *arguments, Error *error) {
  const Command *command = arguments->command;
  if (arguments->file && arguments->statements)
    return BAD_USAGE(error, "give a graph file or -e, not both");
  if (arguments->file || arguments->statements || command->operand == NO_OPERAND) return true;
  return BAD_USAGE(error, "%s needs %s" SEE_HELP, command->name,
                   command->operand == GRAPH_OPERAND ? "a graph file, or -e" : "a file");
}

/* ---- Options that do not go together --------------------------------------------------------- */

static bool check_options_apply(const Parser *parser) {
  const Arguments *arguments = parser->arguments;
  for (const Option *option = option_table; option->name; option++)
    if (parser->given[option - option_table] && (option->group & ~arguments->command->options))
      return BAD_USAGE(parser->error, "--%s does not apply to %s", option->name,
                       arguments->command->name);
  return !(arguments->json && arguments->dot) ||
         BAD_USAGE(parser->error, "give --json or --dot, not both");
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const graphrun_setting *)a)->name, ((const graphrun_setting *)b)->name);
}

static bool check_names_differ(Settings *list, const char *what, Error *error) {
  if (list->count > 1) qsort(list->items, list->count, sizeof *list->items, compare_names);
  for (size_t i = 1; i < list->count; i++)
    if (compare_names(&list->items[i - 1], &list->items[i]) == 0)
      return BAD_USAGE(error, "%s '%s' is given twice", what, list->items[i].name);
  return true;
}

bool arguments_parse(Arguments *arguments, int argc, char **argv, Error *error) {
  *arguments = (Arguments){
      .options = {.compile = GRAPHRUN_COMPILE_AUTO, .pin_threads = true, .map_files = true}};
  Parser parser = {arguments, error};
  if (!read_words(&parser, argc, argv)) return false;
  if (arguments->help || arguments->version) {
    arguments->command = command_named(arguments->help ? "help" : "version");
    return true;
  }
  return choose_command(&parser) && check_options_apply(&parser) &&
         check_operand(arguments, error) &&
         check_names_differ(&arguments->inputs, "input", error) &&
         check_names_differ(&arguments->outputs, "output", error) &&
         check_names_differ(&arguments->params, "param", error) &&
         check_names_differ(&arguments->nodata, "the nodata of", error);
}

static void free_settings(Settings *list) {
  for (size_t i = 0; i < list->count; i++) free((char *)list->items[i].name);
  free(list->items);
}

void arguments_free(Arguments *arguments) {
  free(arguments->statements);
  free_settings(&arguments->inputs);
  free_settings(&arguments->outputs);
  free_settings(&arguments->params);
  free_settings(&arguments->nodata);
}
