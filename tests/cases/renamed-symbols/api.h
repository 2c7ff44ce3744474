#pragma once

int by_label() __asm__("demo_label_v2");
#pragma redefine_extname by_pragma demo_pragma_v2
extern "C" int by_pragma();
