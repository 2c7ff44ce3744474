#define FLAG(n) (1 << n)
#ifdef NEXT
#define READ FLAG(1)
#else
#define READ FLAG(0)
#endif
