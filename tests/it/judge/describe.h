// What a generated library and its consumer start with.
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <typeinfo>

#include "api.h"

#define SIZES(type) std::to_string(sizeof(type)) + "/" + std::to_string(alignof(type))
#define PLACE(field) text += #field + std::to_string((char*)&s.field - (char*)&s) + typeid(s.field).name();
#define BITS(field)               \
  memset((void*)&s, 0, sizeof s); \
  s.field = -1;                   \
  text += #field + std::string((char*)&s, sizeof s) + typeid(s.field).name();

// Prints the number of a case that fails. Each runs in a process of its own, since it may crash.
static inline void run(int number, bool (*works)()) {
  int status = 0;
  if (fork() == 0) _exit(!works());
  wait(&status);
  if (status != 0) dprintf(1, "case%d\n", number);
}
