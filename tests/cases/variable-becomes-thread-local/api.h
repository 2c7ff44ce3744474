#ifdef NEXT
#define LOCAL __thread
#else
#define LOCAL
#endif
extern LOCAL int last;
