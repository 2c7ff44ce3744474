#include "more/twin.h"
#include "shader.glsl"
#define NAME "named.txt"

static const unsigned char bytes[] = {
#embed "beside.bin" suffix(,)
#embed "raw.bin" suffix(,)
#embed "shader.glsl" suffix(,)
#embed NAME limit(4) suffix(,)
#embed "../up/high.txt" suffix(,)
#embed <fonts/angled.txt> suffix(,)
#embed "quoted.txt"
};

#if __has_embed("asked.txt" limit(1)) && __has_embed(<fonts/angled.txt>) && !__has_embed("absent.txt")
int was_asked;
#endif
