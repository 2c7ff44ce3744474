// EXLA finds these by name at run time. Nothing refers to their code, so a link can drop it and still succeed.
#include <cstdio>

#include "xla/ffi/ffi_api.h"

int main() {
  int missing = 0;
  for (const char* name : {
           "eigh_cpu_custom_call_f32", "eigh_cpu_custom_call_f64",
           "lu_cpu_custom_call_bf16", "lu_cpu_custom_call_f16", "lu_cpu_custom_call_f32", "lu_cpu_custom_call_f64",
           "qr_cpu_custom_call_bf16", "qr_cpu_custom_call_f16", "qr_cpu_custom_call_f32", "qr_cpu_custom_call_f64",
       }) {
    if (!xla::ffi::FindHandler(name, "Host").ok()) {
      std::printf("%s is not registered\n", name);
      missing++;
    }
  }
  return missing;
}
