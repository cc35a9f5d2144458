/* Python, with the sanitizers linked in so that it can load a module that was built with them.
 * Preloading them would also put them into every program that the tests start. */
#include <Python.h>
#include <sanitizer/lsan_interface.h>

/* The interpreter keeps its objects where the leak checker does not look. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void) {
  return 1;
}

int main(int count, char **arguments) {
  return Py_BytesMain(count, arguments);
}
