namespace detail {
struct Caught { virtual void key(); };
struct From { virtual void key(); };
struct To : From { void key() override; };
struct Unused { virtual void key(); };
}
inline void guard(void (*run)()) { try { run(); } catch (const detail::Caught&) {} }
inline void* down(detail::From* from) { return dynamic_cast<detail::To*>(from); }
