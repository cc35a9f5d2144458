#include "formats/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "core/arithmetic.h"

enum { PIPE_CAPACITY = 64 << 10 };

static bool write_all(int stream, const char *data, ssize_t size) {
  for (ssize_t done = 0; done < size;) {
    const ssize_t count = write(stream, data + done, (size_t)(size - done));
    if (count >= 0)
      done += count;
    else if (errno == EAGAIN)
      poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, -1);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

/* Not sendfile, which refuses many devices and any file that was opened for appending. */
static bool copy(int stream, int file, int64_t size) {
  char buffer[PIPE_CAPACITY];
  for (int64_t done = 0; done < size;) {
    const ssize_t count = pread(file, buffer, (size_t)min64(size - done, PIPE_CAPACITY), done);
    if (count == 0) errno = EIO;
    if (count <= 0 || !write_all(stream, buffer, count)) return false;
    done += count;
  }
  return true;
}

/* A reader that has gone must give an error, not end the caller's process. */
static bool copy_without_sigpipe(int stream, int file, int64_t size) {
  sigset_t sigpipe, previous;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &sigpipe, &previous);
  const bool copied = copy(stream, file, size);
  const int cause = errno;
  if (!copied && cause == EPIPE) sigtimedwait(&sigpipe, nullptr, &(struct timespec){});
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  errno = cause;
  return copied;
}

bool stream_send(const Target *target, int file, int64_t size) {
  if (target->descriptor >= 0) return copy_without_sigpipe(target->descriptor, file, size);
  const int stream = open(target->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
  if (stream < 0) return false;
  const bool copied = copy_without_sigpipe(stream, file, size);
  return close(stream) == 0 && copied;
}
