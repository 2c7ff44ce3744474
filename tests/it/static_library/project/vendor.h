// A library that the SDK hides. The program has a second version of it, with the same names and other layouts.
#pragma once
#include <stdexcept>
#include <string>

extern "C" int vendor_version();

namespace vendor {
// Its constructors share a COMDAT group whose name is a local symbol.
struct Widget {
  __attribute__((noinline)) Widget() : last(VERSION) {}
  __attribute__((noinline)) virtual ~Widget() {}
  virtual int size() const;
  char padding[VERSION * 16] = {};
  int last;
};

inline int& tally() {
  static int value = vendor_version() * 100;
  return value;
}

template <class T>
struct Limits {
  static int most;
  __attribute__((noinline)) static T least() { return VERSION; }
};
template <class T>
int Limits<T>::most = VERSION;

extern thread_local std::string label;
// Only the second version needs code to set it up.
extern thread_local int depth;

struct Trouble : std::runtime_error {
  Trouble() : runtime_error(std::to_string(VERSION)) {}
};
void stumble();
int sum_of_entries();

// 0 if all of the above is of this version.
static inline int mismatches() {
  int wrong = (vendor_version() != VERSION) + (Limits<long>::most != VERSION) + (Limits<long>::least() != VERSION);
  wrong += (Widget().last != VERSION) + (Widget().size() != sizeof(Widget)) + (++tally() != VERSION * 100 + 1);
  wrong += (label != std::to_string(VERSION)) + (depth != VERSION) + (sum_of_entries() != VERSION);
  try {
    stumble();
    return wrong + 1;
  } catch (const Trouble& trouble) {
    return wrong + (trouble.what() != std::to_string(VERSION));
  }
}
}  // namespace vendor
