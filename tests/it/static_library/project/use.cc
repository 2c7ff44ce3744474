#include <thread>

#include "api.h"
#ifdef VERSION
#include "vendor.h"
#endif

int main() {
#ifdef VERSION
  if (vendor::mismatches()) return 1;
#endif
  if (demo_faults()) return 2;
  demo::greet();
  std::string in_thread;
  std::thread([&] { in_thread = demo::greeting; }).join();
  if (demo::greeting != "hello there" || in_thread != "hello") return 3;
  try {
    demo::refuse();
    return 4;
  } catch (const demo::Refusal&) {
    return 0;
  }
}
