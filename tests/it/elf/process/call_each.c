/* call_each LIBRARY FUNCTION...: opens each library as a binding's host does, and prints what its function gives. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  for (int at = 1; at + 1 < argc; at += 2) {
    void *library = dlopen(argv[at], RTLD_NOW | RTLD_LOCAL);
    int (*function)(void) = library ? (int (*)(void))dlsym(library, argv[at + 1]) : NULL;
    if (!function) {
      fprintf(stderr, "%s\n", dlerror());
      return 1;
    }
    printf("%d ", function());
  }
  return 0;
}
