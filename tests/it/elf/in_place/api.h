#pragma once
#include <stdexcept>

namespace shop {
struct Refusal : std::runtime_error {
  using runtime_error::runtime_error;
};
struct Till {
  virtual ~Till();
  virtual int total() const;
};
inline int& visits() {
  static int count;
  return count;
}
extern thread_local int basket;
extern int price;

Till* open_till();
int checkout();
int release();
int stock_release();
}  // namespace shop
