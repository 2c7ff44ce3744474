#include <stdio.h>

#include "jpeglib.h"

int main(void) {
  struct jpeg_compress_struct info;
  struct jpeg_error_mgr errors;
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  info.in_color_space = JCS_RGB;
  info.input_components = 3;
  jpeg_set_defaults(&info);
  return info.jpeg_color_space != JCS_YCbCr;
}
