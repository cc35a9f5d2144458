/* The functions here take the C library's names. Each has six words for parameters, which on 64-bit
 * Linux stands in for any list of integers and pointers. */
#include "tests/faults/injection.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static Injection injection;
static atomic_bool injecting;
static atomic_long mappings;

/* Shared with forked children. */
static struct {
  atomic_long calls;
  const char *_Atomic first_victim;
} *tally;

void injection_start(Injection wanted) {
  if (!tally)
    tally = (void *)syscall(SYS_mmap, nullptr, sizeof *tally, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  injection = wanted;
  tally->calls = 0;
  tally->first_victim = nullptr;
  injecting = true;
}

const char *injection_stop(void) {
  injecting = false;
  return tally->first_victim;
}

long mappings_held(void) {
  return mappings;
}

/* ---- What happens to a call ------------------------------------------------------------------ */

typedef long Function(long, long, long, long, long, long);

typedef struct Call {
  const char *name;
  const char *caller;
  Function *real;
  long words[6];
} Call;

static bool is_ours(const Call *call) {
  extern const char __executable_start[], __etext[];
  return call->caller >= __executable_start && call->caller < __etext;
}

static bool strikes(const Call *call, InjectionKind kind) {
  if (!injecting || injection.kind != kind || (injection.only_ours && !is_ours(call))) return false;
  const long number = tally->calls++;
  if (number == injection.first) tally->first_victim = call->name;
  return injection.persists ? number >= injection.first : number == injection.first;
}

static long proceed(const Call *call) {
  const long *w = call->words;
  return call->real(w[0], w[1], w[2], w[3], w[4], w[5]);
}

static long fail(int cause, long result) {
  errno = cause;
  return result;
}

void __lsan_ignore_object(const void *block) __attribute__((weak));
const char *__lsan_default_suppressions(void) __attribute__((visibility("default")));

/* HDF5 also loses blocks that it had pooled earlier, and OpenMP's runtime some as it ends. */
const char *__lsan_default_suppressions(void) {
  return "leak:libhdf5\nleak:libomp.so";
}

/* libxml2, libzip and HDF5 leak when their own calls fail, which nobody else can mend. */
static long allocation(Call *call) {
  if (strikes(call, FAIL_ALLOCATION)) return fail(ENOMEM, 0);
  const long block = proceed(call);
  if (block && injecting && !injection.only_ours && !is_ours(call) && __lsan_ignore_object)
    __lsan_ignore_object((void *)block);
  return block;
}

static long gives_minus_one(Call *call) {
  return strikes(call, FAIL_SYSTEM_CALL) ? fail(EIO, -1) : proceed(call);
}

static long gives_null(Call *call) {
  return strikes(call, FAIL_SYSTEM_CALL) ? fail(EIO, 0) : proceed(call);
}

static long gives_cause(Call *call) {
  return strikes(call, FAIL_SYSTEM_CALL) ? EIO : proceed(call);
}

/* OpenMP's runtime ends the process if it cannot start a thread. */
static long new_thread(Call *call) {
  return is_ours(call) ? gives_cause(call) : proceed(call);
}

static long transfer(Call *call) {
  if (strikes(call, SHORTEN_TRANSFER)) call->words[2] -= call->words[2] / 2;
  return gives_minus_one(call);
}

/* A descriptor is gone even if closing it failed. */
static long closing(Call *call) {
  const long result = proceed(call);
  return strikes(call, FAIL_SYSTEM_CALL) ? fail(EIO, -1) : result;
}

static long mapping(Call *call) {
  const long address = strikes(call, FAIL_ALLOCATION) ? fail(ENOMEM, -1) : proceed(call);
  mappings += address != -1 && is_ours(call);
  return address;
}

static long unmapping(Call *call) {
  mappings -= is_ours(call);
  return proceed(call);
}

/* The C library calls the system directly, so for the length of the call the stream gets another
 * descriptor. That leaves it just as a real failure would. */
static long on_stand_in(Call *call, FILE *stream, const char *path, int flags) {
  const int descriptor = fileno(stream), kept = dup(descriptor);
  const int broken = (int)syscall(SYS_openat, AT_FDCWD, path, flags);
  const bool closes = strcmp(call->name, "fclose") == 0;
  dup2(broken, descriptor);
  errno = 0;
  const long result = proceed(call);
  const int cause = errno == EBADF ? EIO : errno;
  if (!closes) dup2(kept, descriptor);
  syscall(SYS_close, kept);
  syscall(SYS_close, broken);
  return fail(cause, result);
}

static long on_stream(Call *call, FILE *stream) {
  if (!stream || fileno(stream) < 0) return proceed(call);
  if (strikes(call, FAIL_SYSTEM_CALL)) return on_stand_in(call, stream, "/", O_PATH);
  if (strcmp(call->name, "fread") == 0 && strikes(call, END_STREAM))
    return on_stand_in(call, stream, "/dev/null", O_RDONLY);
  return proceed(call);
}

static long stream_first(Call *call) {
  return on_stream(call, (FILE *)call->words[0]);
}

static long stream_fourth(Call *call) {
  return on_stream(call, (FILE *)call->words[3]);
}

/* ---- The calls ------------------------------------------------------------------------------- */

/* A sanitizer's own replacement, if there is one, comes between this and the C library. */
#define REPLACE(name, handler)                                                                     \
  Function __interceptor_##name __attribute__((weak));                                             \
  Function replaced_##name __asm__(#name) __attribute__((visibility("default")));                  \
  long replaced_##name(long a, long b, long c, long d, long e, long f) {                           \
    static Function *_Atomic real;                                                                 \
    if (!real)                                                                                     \
      real = __interceptor_##name ? __interceptor_##name : (Function *)dlsym(RTLD_NEXT, #name);    \
    return handler(&(Call){#name, __builtin_return_address(0), real, {a, b, c, d, e, f}});         \
  }
#define REPLACE_BOTH(name, handler) REPLACE(name, handler) REPLACE(name##64, handler)

REPLACE(malloc, allocation)
REPLACE(calloc, allocation)
REPLACE(realloc, allocation)
REPLACE(aligned_alloc, allocation)
REPLACE(strdup, allocation)
REPLACE(strndup, allocation)
REPLACE(mmap, mapping)
REPLACE(munmap, unmapping)

REPLACE_BOTH(open, gives_minus_one)
REPLACE_BOTH(openat, gives_minus_one)
REPLACE_BOTH(stat, gives_minus_one)
REPLACE_BOTH(lstat, gives_minus_one)
REPLACE_BOTH(fstat, gives_minus_one)
REPLACE_BOTH(lseek, gives_minus_one)
REPLACE_BOTH(ftruncate, gives_minus_one)
REPLACE(access, gives_minus_one)
REPLACE(faccessat, gives_minus_one)
REPLACE(readlink, gives_minus_one)
REPLACE(readv, gives_minus_one)
REPLACE(writev, gives_minus_one)
REPLACE(copy_file_range, gives_minus_one)
REPLACE(fallocate, gives_minus_one)
REPLACE(fsync, gives_minus_one)
REPLACE(fdatasync, gives_minus_one)
REPLACE(syncfs, gives_minus_one)
REPLACE(fchmod, gives_minus_one)
REPLACE(fchown, gives_minus_one)
REPLACE(getxattr, gives_minus_one)
REPLACE(fsetxattr, gives_minus_one)
REPLACE(linkat, gives_minus_one)
REPLACE(rename, gives_minus_one)
REPLACE(renameat, gives_minus_one)
REPLACE(renameat2, gives_minus_one)
REPLACE(unlink, gives_minus_one)
REPLACE(mkdir, gives_minus_one)
REPLACE(getrandom, gives_minus_one)
REPLACE(memfd_create, gives_minus_one)
REPLACE(pipe2, gives_minus_one)
REPLACE(posix_fallocate, gives_cause)
REPLACE(posix_spawn, gives_cause)
REPLACE(flock, gives_minus_one)
REPLACE(pthread_create, new_thread)
REPLACE(read, transfer)
REPLACE(write, transfer)
REPLACE_BOTH(pread, transfer)
REPLACE_BOTH(pwrite, transfer)
REPLACE(close, closing)

REPLACE_BOTH(fopen, gives_null)
REPLACE(opendir, gives_null)
REPLACE_BOTH(readdir, gives_null)
REPLACE(fdopen, gives_null)
REPLACE(realpath, gives_null)
REPLACE(fread, stream_fourth)
REPLACE(fwrite, stream_fourth)
REPLACE_BOTH(fseeko, stream_first)
REPLACE(fflush, stream_first)
REPLACE(fclose, stream_first)
