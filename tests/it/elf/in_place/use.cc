#include <api.h>

int main() {
  shop::Till* till = shop::open_till();
  if (till->total() != 10) return 1;
  delete till;
  shop::visits() = 1000, shop::basket = 200, shop::price = 30;
  if (shop::checkout() != 1240) return 2;
  if (shop::release() != 16 || shop::stock_release() != 16) return 3;
  try {
    shop::basket = 0;
    shop::checkout();
  } catch (const shop::Refusal&) {
    return 0;
  }
  return 4;
}
