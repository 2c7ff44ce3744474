namespace detail {
struct Cursor { int operator*(); Cursor& operator++(); Cursor operator++(int); };
bool operator!=(Cursor, Cursor);
struct Range { Cursor begin(); Cursor end(); int size(); };
}
inline void each(detail::Range& all) { for (int one : all) (void)one; }
