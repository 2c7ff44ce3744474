#include <brotli/decode.h>
#include <brotli/encode.h>
#include <string.h>

int main(void) {
  uint8_t packed[64], text[64];
  size_t packed_size = sizeof packed, size = sizeof text;
  BrotliEncoderCompress(5, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_TEXT, 6, (const uint8_t *)"hello", &packed_size, packed);
  BrotliDecoderDecompress(packed_size, packed, &size, text);
  return size != 6 || memcmp(text, "hello", 6) != 0;
}
