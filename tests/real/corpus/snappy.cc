// Many programs do this, and have a config.h only if their own build says so.
#ifdef HAVE_CONFIG_H
#include "config.h"
#endif

#include "snappy.h"

int main() {
  std::string packed, text;
  snappy::Compress("hello", 5, &packed);
  return !snappy::Uncompress(packed.data(), packed.size(), &text) || text != "hello";
}
