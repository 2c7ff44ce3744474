#ifndef NEXT
struct S { int x; };
#endif
typedef struct S S;
