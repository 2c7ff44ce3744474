#ifdef NEXT
enum class E { A };
#else
enum E { A };
#endif
