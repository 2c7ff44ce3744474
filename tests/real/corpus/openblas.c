#include <cblas.h>

int main(void) {
  double a[] = {1, 2, 3};
  return scipy_cblas_ddot(3, a, 1, a, 1) != 14;
}
