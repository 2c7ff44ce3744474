inline int& level() { static int n; return n; }
inline const char* name() { static const char text[] = "demo"; return text; }
#pragma GCC visibility push(default)
int answer();
