#ifdef NEXT
enum E : int { A };
#else
enum class E : int { A };
#endif
