#ifdef NEXT
int (*go)();
#else
int go() { return 1; }
#endif
