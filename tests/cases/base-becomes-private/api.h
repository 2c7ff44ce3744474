struct Base { int n; };
#ifdef NEXT
struct S : private Base {};
#else
struct S : Base {};
#endif
