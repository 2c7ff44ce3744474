#pragma once
#include <string>

// The standard library has an `extern template` for strings up to C++17, and none from C++20 on.
struct Status {
  std::string message;
};

#if __cplusplus > 201703L
#define NODISCARD [[nodiscard("it may be an error")]]
#else
#define NODISCARD
#endif

NODISCARD Status open_file();
