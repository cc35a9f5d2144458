#include "cli/options.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 4096 };

static bool parse_flag(const char *, void *field) {
  *(bool *)field = true;
  return true;
}

static bool parse_text(const char *text, void *field) {
  *(const char **)field = text;
  return *text != '\0';
}

static bool parse_line(const char *text, void *field) {
  char **lines = field;
  const size_t length = *lines ? strlen(*lines) : 0;
  *lines = allocated(realloc(*lines, length + strlen(text) + 2));
  sprintf(*lines + length, "%s%s", length ? "\n" : "", text);
  return *text != '\0';
}

static bool parse_setting(const char *text, void *field) {
  const size_t name_length = strcspn(text, "=");
  if (name_length == 0 || !text[name_length] || !text[name_length + 1]) return false;
  char *name = allocated(strdup(text));
  name[name_length] = '\0';
  Settings *list = field;
  list->items = allocated(reallocarray(list->items, list->count + 1, sizeof *list->items));
  list->items[list->count++] = (graphrun_setting){name, name + name_length + 1};
  return true;
}

static bool parse_whole_number(const char *text, uint64_t *number) {
  char *end;
  errno = 0;
  *number = strtoull(text, &end, 10);
  return isdigit((unsigned char)*text) && !*end && !errno;
}

static bool parse_threads(const char *text, void *field) {
  uint64_t threads;
  if (!parse_whole_number(text, &threads) || threads < 1 || threads > MOST_THREADS) return false;
  *(int *)field = (int)threads;
  return true;
}

static bool parse_seed(const char *text, void *field) {
  Seed *seed = field;
  *seed = (Seed){.given = true};
  return !text || parse_whole_number(text, &seed->value);
}

/* Shard N is shard 0, so that an array of tasks may count from 0 or from 1. */
static bool parse_shard(const char *text, void *field) {
  char *slash;
  uint64_t count;
  const uint64_t index = strtoull(text, &slash, 10);
  if (!isdigit((unsigned char)*text) || *slash != '/' || !parse_whole_number(slash + 1, &count) ||
      count < 1 || count > INT32_MAX || index > count)
    return false;
  *(Shard *)field = (Shard){(int)(index % count), (int)count};
  return true;
}

/* K, KB and KiB all mean 1024. */
static bool parse_size(const char *text, void *field) {
  static const char prefixes[] = "KMGT";
  char *unit;
  double bytes = strtod(text, &unit);
  const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : nullptr;
  if (prefix) {
    bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
    unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
  }
  if ((*unit && strcasecmp(unit, "B") != 0) || !(bytes >= 1 && bytes < 0x1p63)) return false;
  *(int64_t *)field = (int64_t)bytes;
  return true;
}

static bool parse_compile(const char *text, void *field) {
  static const char *const modes[] = {[GRAPHRUN_COMPILE_OFF] = "off",
                                      [GRAPHRUN_COMPILE_AUTO] = "auto",
                                      [GRAPHRUN_COMPILE_WAIT] = "wait"};
  for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++)
    if (strcmp(text, modes[mode]) == 0) {
      *(graphrun_compile *)field = (graphrun_compile)mode;
      return true;
    }
  return false;
}

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, nullptr})

static const OptionValue
    flag = {parse_flag, no_argument, "", "no value"},
    file = {parse_text, required_argument, " FILE", "a file"},
    named_file = {parse_setting, required_argument, " NAME=FILE", "NAME=FILE"},
    named_value = {parse_setting, required_argument, " NAME=VALUE", "NAME=VALUE"},
    statements = {parse_line, required_argument, " TEXT", "statements such as 'c = a + b'"},
    seed = {parse_seed, optional_argument, "[=SEED]", "a whole number"},
    slices = {parse_text, required_argument, " SLICES", "slices such as '100:200, 0:512'"},
    overflow = {parse_text, required_argument, " MODE", "error, wrap or saturate",
                CHOICES("error", "wrap", "saturate")},
    codec = {parse_text, required_argument, " CODEC", "a codec such as deflate, or none",
             CHOICES("none", "deflate", "zstd")},
    backends = {parse_text, required_argument, " LIST", "backends such as 'cuda,cpu'",
                CHOICES("cuda", "opencl", "cpu")},
    threads = {parse_threads, required_argument, " N", "a whole number from 1 to 4096"},
    shard = {parse_shard, required_argument, " I/N", "I/N, with I from 0 to N - 1 or from 1 to N"},
    size = {parse_size, required_argument, " SIZE", "a size such as 512M or 1.5G"},
    compile = {parse_compile, required_argument, " MODE", "auto, wait or off",
               CHOICES("auto", "wait", "off")};

#define FIELD(member) offsetof(Arguments, member)

const Option option_table[] = {
    {"input", 'i', &named_file, FIELD(inputs), GRAPH_OPTIONS, "read an input from this file"},
    {"output", 'o', &named_file, FIELD(outputs), GRAPH_OPTIONS,
     "write an output to this file, instead of summarising it"},
    {"param", 'p', &named_value, FIELD(params), GRAPH_OPTIONS,
     "set a param, or the size of a named dimension"},
    {"expr", 'e', &statements, FIELD(statements), GRAPH_OPTIONS,
     "the graph as statements: 'd = a - b; ratio = d / (a + b)'"},
    {"random", 0, &seed, FIELD(random), RANDOM_OPTIONS,
     "fill the inputs that have no file with random numbers"},
    {"window", 0, &slices, FIELD(options.window), GRAPH_OPTIONS,
     "compute only this part of each output: '100:200, 0:512'"},
    {"nodata", 0, &named_value, FIELD(nodata), GRAPH_OPTIONS,
     "what marks invalid elements of an input or output, or none"},
    {"overflow", 0, &overflow, FIELD(options.overflow), GRAPH_OPTIONS,
     "when an integer does not fit: error (default), wrap or saturate"},
    {"compress", 0, &codec, FIELD(options.compress), GRAPH_OPTIONS,
     "compress the outputs whose format can: deflate, zstd, none ..."},
    {"backend", 0, &backends, FIELD(options.backends), GRAPH_OPTIONS, "use only these backends"},
    {"threads", 0, &threads, FIELD(options.threads), GRAPH_OPTIONS,
     "use at most N threads (default: one for each core)"},
    {"memory", 0, &size, FIELD(options.memory), GRAPH_OPTIONS,
     "use at most this much memory (default: half of what is free)"},
    {"compile", 0, &compile, FIELD(options.compile), GRAPH_OPTIONS,
     "compile kernels: auto (default), wait or off"},
    {"trace", 0, &file, FIELD(trace), RUN_OPTIONS, "write the run's timeline, for Perfetto"},
    {"dot", 0, &flag, FIELD(dot), PLAN_OPTIONS, "print the plan as a Graphviz drawing"},
    {"jobs", 0, &file, FIELD(jobs), BATCH_OPTIONS,
     "a batch's jobs: CSV with a column for each input, output or param"},
    {"shard", 0, &shard, FIELD(shard), BATCH_OPTIONS, "do only share I of N of a batch"},
    {"force", 0, &flag, FIELD(force), BATCH_OPTIONS, "redo the jobs that are up to date"},
    {"dry-run", 0, &flag, FIELD(dry_run), BATCH_OPTIONS, "list the jobs, and run none"},
    {"no-mpi", 0, &flag, FIELD(no_mpi), RANK_OPTIONS, "under mpirun or srun, run on its own"},
    {"json", 0, &flag, FIELD(json), COMMON_OPTIONS, "print JSON instead of text"},
    {"quiet", 'q', &flag, FIELD(quiet), COMMON_OPTIONS, "a run prints only errors, and --json"},
    {"help", 'h', &flag, FIELD(help), COMMON_OPTIONS, "print this help"},
    {"version", 0, &flag, FIELD(version), COMMON_OPTIONS, "print the version"},
    {}};

static_assert(sizeof option_table / sizeof *option_table <= MAX_OPTIONS, "raise MAX_OPTIONS");
