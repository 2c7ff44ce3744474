#pragma once

#include "calc/calc.h"

// calc::Evaluate takes a std::string and throws, so Rust cannot call it directly.
extern "C" bool calc_evaluate(const char* expression, long* value);
