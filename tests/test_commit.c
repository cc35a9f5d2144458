/* Nothing is lost: how an output takes the place of its target. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/tensor_files.h"

TestSuite(commit, .init = scratch_enter, .fini = scratch_leave);

static const Shape three = {1, {3}};

static SinkRequest *three_bytes(const char *path) {
  SinkRequest *request = test_alloc(sizeof *request);
  *request = (SinkRequest){.path = path, .name = "x", .dtype = GRAPHRUN_UINT8, .shape = three};
  return request;
}

static Sink *finished_sink(const char *path) {
  Sink *sink = create_sink(three_bytes(path));
  fill_sink(sink, &three, "new");
  return sink;
}

static void save(const char *path) {
  commit_and_close(finished_sink(path));
}

static char *finish_refusal(const char *path) {
  Error *error = test_alloc(sizeof *error);
  Sink *sink = create_sink(three_bytes(path));
  cr_assert_not(sink->methods->finish(sink, 0, error));
  sink->methods->close(sink);
  return error->message;
}

static struct stat info_of(const char *path) {
  struct stat info;
  cr_assert(lstat(path, &info) == 0, "%s is missing", path);
  return info;
}

Test(commit, the_target_changes_only_on_commit) {
  write_text("a.raw", "older");
  Sink *replacing = finished_sink("a.raw"), *creating = finished_sink("b.raw");
  cr_assert_str_eq(read_file("a.raw", nullptr), "older");
  cr_assert_not(file_exists("b.raw"));
  commit_and_close(replacing);
  commit_and_close(creating);
  cr_assert_str_eq(read_file("a.raw", nullptr), "new");
  cr_assert_str_eq(read_file("b.raw", nullptr), "new");
  cr_assert_str_eq(list_folder("."), "a.raw b.raw");
}

Test(commit, closing_without_it_leaves_no_trace) {
  write_text("a.raw", "old");
  Sink *sinks[] = {finished_sink("a.raw"), finished_sink("b.raw")};
  for (int i = 0; i < COUNT_OF(sinks); i++) sinks[i]->methods->close(sinks[i]);
  cr_assert_str_eq(list_folder("."), "a.raw");
  cr_assert_str_eq(read_file("a.raw", nullptr), "old");
}

Test(commit, a_kill_leaves_no_trace) {
  const int nameless = open(".", O_TMPFILE | O_RDWR, 0600);
  if (nameless < 0) cr_skip_test("this file system has no nameless files");
  write_text("a.raw", "old");
  const pid_t child = fork();
  if (child == 0) {
    Sink *sink = try_sink(three_bytes("a.raw"), &(Error){});
    if (sink && sink->methods->finish(sink, 0, &(Error){})) raise(SIGKILL);
    _exit(1);
  }
  int status = 0;
  cr_assert(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
  cr_assert_str_eq(list_folder("."), "a.raw");
  cr_assert_str_eq(read_file("a.raw", nullptr), "old");
}

Test(commit, a_target_that_appears_meanwhile_is_replaced) {
  Sink *sink = finished_sink("a.raw");
  write_text("a.raw", "other");
  commit_and_close(sink);
  cr_assert_str_eq(read_file("a.raw", nullptr), "new");
  cr_assert_str_eq(list_folder("."), "a.raw");
}

Test(commit, a_failed_rename_leaves_no_draft) {
  Sink *sink = finished_sink("a.raw");
  cr_assert(mkdir("a.raw", 0700) == 0);
  Error error;
  cr_assert_not(sink->methods->commit(sink, &error));
  sink->methods->close(sink);
  assert_contains(error.message, "a.raw: cannot put the new file in place");
  cr_assert_str_eq(list_folder("."), "a.raw");
}

Test(commit, the_longest_name_can_be_replaced) {
  const char *name = test_printf("%0251d.raw", 0);
  write_text(name, "old");
  save(name);
  cr_assert_str_eq(read_file(name, nullptr), "new");
}

Test(commit, permissions_are_kept_or_follow_the_umask) {
  umask(027);
  save("a.raw");
  cr_assert_eq(info_of("a.raw").st_mode & 0777, 0640);
  cr_assert(chmod("a.raw", 0766) == 0);
  if (geteuid() == 0 && chown("a.raw", 12, 34) != 0) cr_log_info("files cannot be given away");
  const struct stat before = info_of("a.raw");
  save("a.raw");
  const struct stat after = info_of("a.raw");
  cr_assert(after.st_mode == before.st_mode && after.st_uid == before.st_uid &&
            after.st_gid == before.st_gid);
}

Test(commit, symbolic_links_are_written_through) {
  cr_assert(mkdir("links", 0700) == 0 && symlink("links/next", "a.raw") == 0 &&
            symlink("../data", "links/next") == 0);
  save("a.raw"); /* dangling */
  cr_assert_str_eq(read_file("data", nullptr), "new");
  write_text("data", "old");
  save("a.raw");
  cr_assert_str_eq(read_file("data", nullptr), "new");
  cr_assert(S_ISLNK(info_of("a.raw").st_mode) && S_ISLNK(info_of("links/next").st_mode));
}

Test(commit, impossible_targets_are_refused_at_once) {
  write_text("locked.raw", "old");
  cr_assert(chmod("locked.raw", 0444) == 0 && mkdir("folder", 0700) == 0 &&
            symlink("loop.raw", "loop.raw") == 0);
  cr_assert_str_eq(sink_refusal(three_bytes("locked.raw")), "locked.raw: is read-only");
  cr_assert_str_eq(sink_refusal(three_bytes("folder")), "folder: is a directory");
  cr_assert_str_eq(sink_refusal(three_bytes("no/a.raw")), "no/a.raw: its folder does not exist");
  assert_contains(sink_refusal(three_bytes("loop.raw")), "symbolic links");
  assert_contains(sink_refusal(three_bytes(test_printf("%0300d.raw", 0))), "too long");
}

Test(commit, a_full_disk_fails_early_and_raises_no_signal) {
  write_text("a.raw", "old");
  limit_file_size(1 << 20);
  signal(SIGXFSZ, SIG_DFL);
  SinkRequest request = {.path = "a.raw", .dtype = GRAPHRUN_UINT8, .shape = {1, {2000000}}};
  assert_contains(sink_refusal(&request), "a.raw: no room for 2000000 bytes");

  request.variable_length = true;
  Sink *sink = create_sink(&request);
  Error error;
  cr_assert_not(sink->methods->write(sink, &(Window){1, {{1999997, 2000000, 1}}}, "new", &error));
  sink->methods->close(sink);
  assert_contains(error.message, "a.raw: cannot write");
  cr_assert_str_eq(list_folder("."), "a.raw");
  cr_assert_str_eq(read_file("a.raw", nullptr), "old");
}

Test(commit, the_descriptor_limit_is_explained) {
  enum { LIMIT = 64 };
  cr_assert(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}) == 0);
  Sink *sinks[LIMIT];
  Error error;
  int count = 0;
  while ((sinks[count] = try_sink(three_bytes("a.raw"), &error))) count++;
  while (count--) sinks[count]->methods->close(sinks[count]);
  assert_contains(error.message, "ulimit -n");
  cr_assert_str_eq(list_folder("."), "");
}

Test(commit, a_pipe_gets_its_data_in_order) {
  cr_assert(mkfifo("pipe.raw", 0600) == 0);
  const int reader = open("pipe.raw", O_RDONLY | O_NONBLOCK);
  Sink *sink = create_sink(three_bytes("pipe.raw"));
  cr_assert(sink->methods->write(sink, &(Window){1, {{1, 3, 1}}}, "ew", &(Error){}));
  fill_sink(sink, &(Shape){1, {1}}, "n");
  commit_and_close(sink);
  char received[8] = "";
  cr_assert_eq(read(reader, received, sizeof received), 3);
  cr_assert_str_eq(received, "new");
  cr_assert(S_ISFIFO(info_of("pipe.raw").st_mode));
}

Test(commit, a_descriptor_is_written_to_where_it_stands) {
  write_text("log", "old");
  const int log = open("log", O_WRONLY | O_APPEND);
  save(test_printf("/dev/fd/%d", log));
  size_t size = 0;
  const char *text = read_file("log", &size);
  cr_assert(size == 3 + 128 + 3 && memcmp(text, "old\x93NUMPY", 9) == 0);
  cr_assert_str_eq(text + size - 3, "new");
}

Test(commit, a_broken_pipe_is_an_error_and_no_signal) {
  int ends[2];
  cr_assert(pipe(ends) == 0 && close(ends[0]) == 0);
  signal(SIGPIPE, SIG_DFL);
  assert_contains(finish_refusal(test_printf("/dev/fd/%d", ends[1])), "Broken pipe");
}

Test(commit, a_device_fails_before_anything_is_committed) {
  assert_contains(finish_refusal("/dev/full"), "/dev/full: cannot write: No space left");
}

Test(commit, the_null_device_takes_no_room) {
  limit_file_size(1 << 20);
  Sink *sink = create_sink(
      &(SinkRequest){.path = "/dev/null", .dtype = GRAPHRUN_UINT8, .shape = {1, {MAX_ELEMENTS}}});
  fill_sink(sink, &three, "new");
  commit_and_close(sink);
  cr_assert(S_ISCHR(info_of("/dev/null").st_mode));
}

static bool clash(const char *a, const char *b) {
  const SinkRequest requests[] = {*three_bytes(a), *three_bytes(b)};
  Sink *sinks[2];
  Error error;
  int culprit = 0;
  if (!tensor_files_create(requests, 2, sinks, &culprit, &error))
    return culprit == 1 && strstr(error.message, "is also the file of output 'x'");
  for (int i = 0; i < 2; i++) sinks[i]->methods->close(sinks[i]);
  return false;
}

Test(commit, one_target_is_known_by_any_name) {
  write_text("old.raw", "old");
  cr_assert(mkdir("sub", 0700) == 0 && symlink("sub", "alias") == 0 &&
            symlink("sub/new.raw", "dangling.raw") == 0 && link("old.raw", "hard.raw") == 0);
  cr_assert(clash("sub/new.raw", "./alias/new.raw"));
  cr_assert(clash("dangling.raw", "alias/new.raw"));
  cr_assert(clash("old.raw", "sub/../hard.raw"));
  cr_assert_not(clash("new.raw", "sub/new.raw"));
  cr_assert_not(clash("old.raw", "new.raw"));
  cr_assert_not(clash("/dev/null", "/dev/null"));
}
