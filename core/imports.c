#include "core/imports.h"

#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Span {
  uintptr_t start, end;
} Span;

/* A library as the loader has laid it out. */
typedef struct Image {
  uintptr_t base;
  Span whole, sealed; /* the second is made read-only once it is relocated */
  const Elf64_Dyn *dynamic;
} Image;

static bool span_holds(Span span, uintptr_t address) {
  return address >= span.start && address < span.end;
}

static uintptr_t page_of(uintptr_t address) {
  return address & -(uintptr_t)sysconf(_SC_PAGESIZE);
}

static Image image_of(const struct dl_phdr_info *info) {
  Image image = {info->dlpi_addr, {UINTPTR_MAX, 0}};
  for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
       part++) {
    const uintptr_t start = image.base + part->p_vaddr, end = start + part->p_memsz;
    if (part->p_type == PT_DYNAMIC) image.dynamic = (const Elf64_Dyn *)start;
    if (part->p_type == PT_GNU_RELRO) image.sealed = (Span){page_of(start), page_of(end)};
    if (part->p_type == PT_LOAD && start < image.whole.start) image.whole.start = start;
    if (part->p_type == PT_LOAD && end > image.whole.end) image.whole.end = end;
  }
  return image;
}

typedef struct Search {
  uintptr_t address;
  Image image;
} Search;

static int visit_library(struct dl_phdr_info *info, size_t, void *context) {
  Search *search = context;
  search->image = image_of(info);
  return span_holds(search->image.whole, search->address);
}

static uintptr_t dynamic_value(const Image *image, int tag) {
  for (const Elf64_Dyn *entry = image->dynamic; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

/* On some CPUs the loader leaves these addresses relative. */
static const void *dynamic_table(const Image *image, int tag) {
  const uintptr_t address = dynamic_value(image, tag);
  return (const void *)(span_holds(image->whole, address) ? address : image->base + address);
}

/* A slot that leads into the library itself may not be bound yet, and its stub would overwrite it.
 */
static bool redirect_slot(const Image *image, uintptr_t *slot, const Redirection *redirection) {
  const uintptr_t replacement = (uintptr_t)redirection->replacement;
  if (*slot == replacement) return true;
  if (redirection->original && !span_holds(image->whole, *slot))
    memcpy(redirection->original, slot, sizeof *slot);
  void *page = (void *)page_of((uintptr_t)slot);
  const bool sealed = span_holds(image->sealed, (uintptr_t)slot);
  if (sealed && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n(slot, replacement, __ATOMIC_RELEASE);
  return !sealed || mprotect(page, 1, PROT_READ) == 0;
}

static bool is_named(const char *symbol, const char *name) {
  const size_t length = strlen(name);
  return strncmp(symbol, name, length) == 0 &&
         (!symbol[length] || strcmp(symbol + length, "64") == 0);
}

static bool redirect_table(const Image *image, int table_tag, int size_tag,
                           const Redirection *redirections) {
  const Elf64_Sym *symbols = dynamic_table(image, DT_SYMTAB);
  const char *names = dynamic_table(image, DT_STRTAB);
  const Elf64_Rela *table = dynamic_table(image, table_tag);
  const size_t count = dynamic_value(image, size_tag) / sizeof *table;
  for (const Elf64_Rela *entry = table; entry < table + count; entry++) {
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(entry->r_info)];
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
    for (const Redirection *wanted = redirections; wanted->name; wanted++)
      if (is_named(names + symbol->st_name, wanted->name) &&
          !redirect_slot(image, (uintptr_t *)(image->base + entry->r_offset), wanted))
        return false;
  }
  return true;
}

bool imports_redirect(const void *within, const Redirection *redirections) {
  Search search = {(uintptr_t)within};
  errno = ENOEXEC;
  return dl_iterate_phdr(visit_library, &search) && search.image.dynamic &&
         redirect_table(&search.image, DT_JMPREL, DT_PLTRELSZ, redirections) &&
         redirect_table(&search.image, DT_RELA, DT_RELASZ, redirections);
}
