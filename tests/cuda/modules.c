/* Modules: shared libraries from the double of NVRTC, or a real one's cubins and PTX. */
#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/cuda/double.h"

/* The linker puts the section headers last. */
static void *open_library(const Elf64_Ehdr *image) {
  char path[] = P_tmpdir "/cuda-double-XXXXXX";
  const size_t bytes = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize;
  const int file = mkstemp(path);
  require(file >= 0 && write(file, image, bytes) == (ssize_t)bytes, "cannot write a kernel");
  close(file);
  void *library = dlopen(path, RTLD_NOW);
  unlink(path);
  require(library, dlerror());
  return library;
}

static int architecture_of_cubin(const Elf64_Ehdr *image) {
  enum { FIRST_ABI_WITH_SHIFT = 8 };
  return (int)(image->e_flags >> (image->e_ident[EI_ABIVERSION] < FIRST_ABI_WITH_SHIFT ? 0 : 8)) &
         0xff;
}

static bool cubin_runs_on(int built_for, const Context *context) {
  return built_for / 10 == context->architecture / 10 && built_for <= context->architecture;
}

EXPORT int cuModuleLoadData(Module **loaded, const void *image) {
  ENTER();
  Module module = {current_context()};
  const Elf64_Ehdr *elf = image;
  if (memcmp(image, ELFMAG, SELFMAG) != 0) {
    if (!strstr(image, ".entry")) return INVALID_IMAGE;
  } else if (elf->e_machine == EM_CUDA) {
    if (!cubin_runs_on(architecture_of_cubin(elf), module.context)) return NO_BINARY_FOR_GPU;
  } else {
    module.library = open_library(elf);
    module.kernel = dlsym(module.library, "emulation");
    require(cubin_runs_on(module.kernel->architecture, module.context), "built for another device");
  }
  require((*loaded = malloc(sizeof module)), "the host is out of memory");
  **loaded = module;
  cuda_double_counts.modules++;
  return 0;
}

/* A module has one function, so it stands for that too. */
EXPORT int cuModuleGetFunction(Module **function, Module *module, const char *name) {
  ENTER();
  require(module->context == current_context(), "the module is another context's");
  require(strcmp(name, "stage") == 0, "no such function");
  *function = module;
  return 0;
}

EXPORT int cuModuleUnload(Module *module) {
  ENTER();
  require(module->context == current_context(), "the module is another context's");
  require(!has_pending_launch(module->kernel), "work that uses the module is pending");
  if (module->library) dlclose(module->library);
  free(module);
  cuda_double_counts.modules--;
  return 0;
}
