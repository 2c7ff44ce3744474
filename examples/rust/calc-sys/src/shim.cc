#include "shim.h"

#include <stdexcept>

bool calc_evaluate(const char* expression, long* value) {
  try {
    *value = calc::Evaluate(expression).body.value;
    return true;
  } catch (const std::exception&) {
    return false;
  }
}
