#include "vendor.h"

int vendor_version() { return VERSION; }
int vendor::Widget::size() const { return sizeof(Widget); }
void vendor::stumble() { throw Trouble(); }
thread_local std::string vendor::label = std::to_string(VERSION);
thread_local int vendor::depth = VERSION == 1 ? 1 : vendor_version();

#ifdef __ELF__
// lld drops a linker set that is not retained. sdkpack must see to that for the first version.
#if VERSION == 2
__attribute__((retain))
#endif
__attribute__((used, section("vendor_entries"))) static const int entry = VERSION;
extern "C" const int __start_vendor_entries[], __stop_vendor_entries[];
int vendor::sum_of_entries() {
  int sum = 0;
  for (const int* each = __start_vendor_entries; each != __stop_vendor_entries; ++each) sum += *each;
  return sum;
}
#else
int vendor::sum_of_entries() { return VERSION; }
#endif
