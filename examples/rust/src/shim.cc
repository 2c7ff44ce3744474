#include <stdexcept>

#include "calc/calc.h"

// An exception must not reach Rust.
extern "C" bool calc_evaluate(const char* expression, long* value) {
  try {
    *value = calc::Evaluate(expression).body.value;
    return true;
  } catch (const std::exception&) {
    return false;
  }
}
