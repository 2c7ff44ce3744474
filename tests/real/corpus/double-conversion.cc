#include <cstring>

#include "double-conversion/double-conversion.h"

int main() {
  char text[32];
  double_conversion::StringBuilder builder(text, sizeof text);
  double_conversion::DoubleToStringConverter::EcmaScriptConverter().ToShortest(0.1, &builder);
  return std::strcmp(builder.Finalize(), "0.1") != 0;
}
