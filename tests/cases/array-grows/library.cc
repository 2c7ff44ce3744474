#ifdef NEXT
int table[400];
#else
int table[4];
#endif
