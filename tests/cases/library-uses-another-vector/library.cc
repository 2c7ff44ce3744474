#include <vector>
#ifdef NEXT
typedef long Item;
#else
typedef int Item;
#endif
int first(int n) {
  std::vector<Item> all;
  while (n--) all.push_back(n);
  return all[0];
}
