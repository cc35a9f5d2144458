#include "scheduler/limits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"

enum { TEXT_SIZE = 4096 };

/* Gives an empty text if the file cannot be read. */
static void read_text(const char *folder, const char *name, char text[TEXT_SIZE]) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  text[file ? fread(text, 1, TEXT_SIZE - 1, file) : 0] = '\0';
  if (file) fclose(file);
}

/* The number that follows `key` in a file, or 0. Limits that are off read "max" or -1. */
static int64_t read_number(const char *folder, const char *name, const char *key) {
  char text[TEXT_SIZE];
  read_text(folder, name, text);
  const char *at = strstr(text, key);
  return at ? max64(strtoll(at + strlen(key), nullptr, 10), 0) : 0;
}

static void limit_cpus(Limits *limits, int64_t quota, int64_t period) {
  if (quota && period) limits->cpus = min64(limits->cpus, divide_up(quota, period));
}

/* Cached files count as used, but give way. */
static void limit_memory(Limits *limits, const char *folder, const char *most, const char *used,
                         const char *cached) {
  const int64_t limit = read_number(folder, most, "");
  if (!limit) return;
  const int64_t taken = read_number(folder, used, "") - read_number(folder, "memory.stat", cached);
  limits->free_bytes = min64(limits->free_bytes, max64(limit - max64(taken, 0), 0));
}

static void read_group(Limits *limits, const char *folder, const char *controllers) {
  if (!*controllers) {
    limit_cpus(limits, read_number(folder, "cpu.max", ""), read_number(folder, "cpu.max", " "));
    limit_memory(limits, folder, "memory.max", "memory.current", "inactive_file ");
  } else if (strstr(controllers, "memory")) {
    limit_memory(limits, folder, "memory.limit_in_bytes", "memory.usage_in_bytes",
                 "total_inactive_file ");
  } else if (strstr(controllers, "cpu")) {
    limit_cpus(limits, read_number(folder, "cpu.cfs_quota_us", ""),
               read_number(folder, "cpu.cfs_period_us", ""));
  }
}

/* A group's ancestors limit it too. In a container, only the top one may be there to read. */
static void read_ancestors(Limits *limits, const char *mount, const char *controllers, char *path) {
  for (char *slash = path + strlen(path); slash; slash = strrchr(path, '/')) {
    char folder[PATH_MAX];
    *slash = '\0';
    snprintf(folder, sizeof folder, "%s/%s%s", mount, controllers, path);
    read_group(limits, folder, controllers);
  }
}

Limits limits_read(const char *proc, const char *cgroups) {
  const int64_t available = read_number(proc, "meminfo", "MemAvailable:") * 1024;
  Limits limits = {INT64_MAX, available ? available : INT64_MAX};
  char text[TEXT_SIZE];
  read_text(proc, "self/cgroup", text);
  for (char *rest = text, *line; (line = strsep(&rest, "\n"));) { /* number:controllers:path */
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (line) read_ancestors(&limits, cgroups, controllers, line + (strcmp(line, "/") == 0));
  }
  return limits;
}
