#ifdef NEXT
extern "C" int (*go)();
#else
extern "C" int go();
#endif
