#ifdef NEXT
#define FAILED ((void*)0)
#else
#define FAILED ((void*)-1)
#endif
