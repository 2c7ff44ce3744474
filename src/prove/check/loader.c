/* Loads each library that is named with every symbol resolved, then lists all that is loaded.
   This file is both C and C++. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>

/* Windows binds every import when it loads a DLL. Nothing is listed, since only the runner knows what its paths mean. */
int main(int argc, char **argv) {
  int index;
  SetErrorMode(SEM_FAILCRITICALERRORS);
  for (index = 1; index < argc; index++) {
    if (!LoadLibraryA(argv[index])) {
      fprintf(stderr, "%s: LoadLibrary failed with error %lu\n", argv[index], GetLastError());
      return 1;
    }
  }
  return 0;
}
#else
#include <dlfcn.h>

#ifdef __APPLE__
#include <mach-o/dyld.h>
static void list_loaded(void) {
  unsigned index;
  for (index = 0; index < _dyld_image_count(); index++) printf("loaded %s\n", _dyld_get_image_name(index));
}
#else
#include <link.h>
static int list_one(struct dl_phdr_info *info, size_t size, void *data) {
  (void)size;
  (void)data;
  printf("loaded %s\n", info->dlpi_name);
  return 0;
}
static void list_loaded(void) { dl_iterate_phdr(list_one, NULL); }
#endif

int main(int argc, char **argv) {
  int index;
  for (index = 1; index < argc; index++) {
    if (!dlopen(argv[index], RTLD_NOW | (index == 1 ? RTLD_GLOBAL : RTLD_LOCAL))) {
      fprintf(stderr, "%s\n", dlerror());
      return 1;
    }
  }
  list_loaded();
  return 0;
}
#endif
