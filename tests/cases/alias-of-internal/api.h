#pragma once

namespace demo {
namespace detail {
struct Engine {
  int start();
};
struct Pool {
  int size();
};
int count();
int unreached();
}  // namespace detail

using Motor = detail::Engine;
using detail::count;
using detail::Pool;
}  // namespace demo
