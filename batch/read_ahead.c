#include "batch/read_ahead.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The system's own reading ahead takes over within a file. */
enum { MOST_BYTES = 4 << 20 };

bool read_ahead_pays(ReadAhead *ahead) {
  struct rusage usage;
  if (getrusage(RUSAGE_THREAD, &usage) != 0 || usage.ru_inblock == ahead->blocks) return false;
  ahead->blocks = usage.ru_inblock;
  return true;
}

/* FILE:NAME does not open, which is as well: the start of a container is not what the job needs. */
void read_ahead_job(Job *job, int number) {
  if (job->jobs->flags[number] & JOB_UP_TO_DATE) return;
  job_load(job, number);
  for (int i = 0; i < job->jobs->input_count && job->flawed_slot < 0; i++) {
    struct stat info;
    const char *path = job->inputs[i].file;
    const bool is_file = stat(path, &info) == 0 && S_ISREG(info.st_mode);
    const int file = is_file ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0) continue;
    posix_fadvise(file, 0, MOST_BYTES, POSIX_FADV_WILLNEED);
    close(file);
  }
}
