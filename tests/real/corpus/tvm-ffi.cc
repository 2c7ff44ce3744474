#include <tvm/ffi/function.h>
#include <tvm/ffi/reflection/registry.h>

int main() {
  tvm::ffi::reflection::GlobalDef().def("demo.add_one", [](int x) { return x + 1; });
  return tvm::ffi::Function::GetGlobalRequired("demo.add_one")(41).cast<int>() != 42;
}
