namespace detail {
struct Pooled { static void* operator new(unsigned long); static void operator delete(void*); };
struct Node : Pooled {};
}
inline void churn() { delete new detail::Node; }
