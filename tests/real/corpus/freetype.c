#include <ft2build.h>
#include FT_FREETYPE_H
#include FT_GLYPH_H

int main(void) {
  FT_Library library;
  FT_Glyph glyph;
  return FT_Init_FreeType(&library) || FT_New_Glyph(library, FT_GLYPH_FORMAT_BITMAP, &glyph);
}
