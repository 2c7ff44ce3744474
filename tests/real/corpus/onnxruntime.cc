// This is where conda's package has the header, below the include dir of its CMake target.
#include <core/session/onnxruntime_cxx_api.h>

int main() {
  float values[] = {1, 2, 3};
  int64_t shape[] = {3};
  auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  auto tensor = Ort::Value::CreateTensor<float>(memory, values, 3, shape, 1);
  return tensor.GetTensorTypeAndShapeInfo().GetElementCount() != 3;
}
