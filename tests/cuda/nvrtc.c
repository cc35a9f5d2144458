/* A test double of NVRTC. Its "cubin" is the same source built for the host by ./compile, which the
 * double of libcuda can run. It reads these variables:
 *
 *   NVRTC_DOUBLE_IDLE      if set, it builds nothing, and a launch of the result does nothing
 *   NVRTC_DOUBLE_SOURCES   a file to append each kernel to
 *   NVRTC_DOUBLE_BREAK     if set, each kernel gets a syntax error */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/double.h"

enum { INVALID_OPTION = 5, COMPILATION_FAILED = 6 };

typedef struct Bytes {
  char *data;
  size_t size;
} Bytes;

typedef struct Program {
  char *source;
  Bytes cubin, log;
} Program;

static const int architectures[] = {75, 80, 86, 90};
static const char target_option[] = "--gpu-architecture=sm_";

EXPORT int nvrtcVersion(int *major, int *minor) {
  *major = 13, *minor = 99; /* so that no real compiler shares its entries in the kernel cache */
  return 0;
}

EXPORT int nvrtcGetNumSupportedArchs(int *count) {
  *count = sizeof architectures / sizeof *architectures;
  return 0;
}

EXPORT int nvrtcGetSupportedArchs(int *list) {
  memcpy(list, architectures, sizeof architectures);
  return 0;
}

EXPORT int nvrtcCreateProgram(Program **program, const char *source, const char *, int,
                              const char **, const char **) {
  *program = calloc(1, sizeof **program);
  return asprintf(&(*program)->source, "%s%s", source,
                  getenv("NVRTC_DOUBLE_BREAK") ? "\nbroken_on_purpose x;" : "") < 0;
}

EXPORT int nvrtcDestroyProgram(Program **program) {
  free((*program)->source);
  free((*program)->cubin.data);
  free((*program)->log.data);
  free(*program);
  return 0;
}

static void append_text(const char *path, const char *text) {
  FILE *file = fopen(path, "ae");
  if (!file || fputs(text, file) < 0 || fclose(file) != 0) abort();
}

/* Everything that a shell command prints. */
static Bytes output_of(const char *command, int *status) {
  Bytes bytes;
  /* NOLINTNEXTLINE(bugprone-command-processor) */
  FILE *pipe = popen(command, "re"), *memory = open_memstream(&bytes.data, &bytes.size);
  if (!pipe || !memory) abort();
  for (int byte; (byte = getc_unlocked(pipe)) != EOF;) putc_unlocked(byte, memory);
  fclose(memory);
  *status = pclose(pipe);
  return bytes;
}

static int compile_for_host(Program *program, int architecture) {
  char folder[] = P_tmpdir "/nvrtc-double-XXXXXX", text[2 * PATH_MAX];
  int status, ignored;
  if (!mkdtemp(folder)) abort();
  snprintf(text, sizeof text, "%s/kernel.cu", folder);
  append_text(text, program->source);
  snprintf(text, sizeof text, "'%s' %d %s 2>&1", COMPILE_SCRIPT, architecture, folder);
  program->log = output_of(text, &status);
  snprintf(text, sizeof text, "cat %s/kernel.so 2>/dev/null; rm -r %s", folder, folder);
  program->cubin = output_of(text, &ignored);
  return status ? COMPILATION_FAILED : 0;
}

static int copy_out(Bytes bytes, char *to) {
  memcpy(to, bytes.data, bytes.size);
  return 0;
}

EXPORT int nvrtcGetProgramLogSize(Program *program, size_t *size) {
  *size = program->log.size + 1;
  return 0;
}

EXPORT int nvrtcGetProgramLog(Program *program, char *log) {
  log[program->log.size] = '\0';
  return copy_out(program->log, log);
}

EXPORT int nvrtcCompileProgram(Program *program, int count, const char **options) {
  const size_t length = strlen(target_option);
  int target = 0;
  while (target < count && strncmp(options[target], target_option, length) != 0) target++;
  if (target == count) return INVALID_OPTION;
  const char *sources = getenv("NVRTC_DOUBLE_SOURCES");
  if (sources) append_text(sources, program->source);
  if (!getenv("NVRTC_DOUBLE_IDLE"))
    return compile_for_host(program, (int)strtol(options[target] + length, nullptr, 10));
  program->cubin = (Bytes){strdup(".entry"), sizeof ".entry"};
  return 0;
}

EXPORT int nvrtcGetCUBINSize(Program *program, size_t *size) {
  *size = program->cubin.size;
  return 0;
}

EXPORT int nvrtcGetCUBIN(Program *program, char *cubin) {
  return copy_out(program->cubin, cubin);
}

/* It builds no PTX. */
EXPORT int nvrtcGetPTXSize(void) {
  return INVALID_OPTION;
}

EXPORT int nvrtcGetPTX(void) {
  return INVALID_OPTION;
}
