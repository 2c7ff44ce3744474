#pragma once
#define OBJECT static int meta();
#define DECLARE_FLAG(name) namespace flags { extern int FLAGS_##name; }
namespace other { inline int& count() { static int n; return n; } }
