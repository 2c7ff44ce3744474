/* probe LIBRARY [KEPT HIDDEN]: loads a library with every symbol bound. It must have each name in the file KEPT, and
   none in HIDDEN. A name that a needed library has too does not count. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

static int has(void *library, const char *name) {
  struct link_map *own, *found;
  Dl_info info;
  dlerror();
  void *address = dlsym(library, name);
  if (dlerror()) return 0;
  dlinfo(library, RTLD_DI_LINKMAP, &own);
  /* A thread-local variable lies in no library. */
  return !dladdr1(address, &info, (void **)&found, RTLD_DL_LINKMAP) || found == own;
}

static int count_wrong(void *library, const char *list, int expected) {
  static char name[1 << 16];
  int wrong = 0;
  FILE *names = fopen(list, "r");
  while (fscanf(names, "%65535s", name) == 1) {
    if (has(library, name) != expected) {
      fprintf(stderr, "%s %s\n", expected ? "lacks" : "still has", name);
      wrong++;
    }
  }
  return wrong;
}

int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  return argc == 4 && count_wrong(library, argv[2], 1) + count_wrong(library, argv[3], 0);
}
