#pragma once
#include <stdexcept>
#include <string>

// Returns 0 if the library works with its own copy of what it hides, and was started in the right order.
extern "C" int demo_faults();

namespace demo {
// What the initialisers have written, in their order.
inline std::string& journal() {
  static std::string text;
  return text;
}

struct Refusal : std::runtime_error {
  using runtime_error::runtime_error;
};
void refuse();

extern thread_local std::string greeting;
void greet();
}  // namespace demo
