/* What tests share. A helper that cannot do its job fails the test that called it. */
#pragma once

#include <criterion/criterion.h>
#include <stddef.h>
#include <stdint.h>

/* Every test has a process of its own. With `TestSuite(name, .init = scratch_enter, .fini =
 * scratch_leave)` it also runs in an empty folder of its own, which is removed afterwards. */
void scratch_enter(void);
void scratch_leave(void);

/* Memory that lasts as long as the test, and is zeroed. */
void *test_alloc(size_t size) __attribute__((returns_nonnull));
char *test_printf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

void write_file(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *text);
/* The whole file and a final zero byte, in memory from test_alloc. `size` may be null. */
char *read_file(const char *path, size_t *size);
bool file_exists(const char *path);
/* The entries of a folder, hidden ones too, sorted and parted by spaces. */
char *list_folder(const char *path);

/* .npy files without the library's help. `descr` and `shape` are as in the header: "<f4" and
 * "(2, 3)". write_npy_header takes the whole dictionary and a version, and pads nothing. */
void write_npy(const char *path, const char *descr, const char *shape, const void *data,
               size_t size);
void write_npy_header(const char *path, int version, const char *header, const void *data,
                      size_t size);
/* Asserts that the file holds this type and shape in C order, and `size` bytes, which it returns.
 */
void *read_npy(const char *path, const char *descr, const char *shape, size_t size);

/* From now on this process and its children can make no file larger, as if the disk were full. */
void limit_file_size(int64_t bytes);

#define assert_contains(text, part) assert_contains_at(__FILE__, __LINE__, text, part)
void assert_contains_at(const char *file, int line, const char *text, const char *part);
