// The constructs that generate.rs puts together. Each has a header, a library and a consumer whose `works()` must hold.
// `A` and `B` are number types that a seed chooses, and `CHANGED` is a condition that a test chooses.
// After the name stands what the change may do: `harmless`, `binary`, or `source` if it can stop a consumer's compiler.

// == by_value_gains_a_destructor binary
struct S { A a;
#if CHANGED
  ~S() {}
#endif
};
A get(S);
// -- library
A get(S s) { return s.a; }
// -- consumer
bool works() { return get(S{7}) == 7; }

// == union_gains_a_member binary
union U { double d;
#if CHANGED
  A other;
#endif
};
double get(U);
// -- library
double get(U u) { return u.d; }
// -- consumer
bool works() { U u; u.d = 7; return get(u) == 7 && get(U{8}) == 8; }

// == enumerator_inserted binary
enum Op { OP_SUM,
#if CHANGED
  OP_PRODUCT,
#endif
  OP_MAX };
bool is_max(Op);
// -- library
bool is_max(Op op) { return op == OP_MAX; }
// -- consumer
bool works() { return is_max(OP_MAX); }

// == enumerator_appended harmless
enum class Color : char { red, green,
#if CHANGED
  blue
#endif
};
bool is_green(Color);
// -- library
bool is_green(Color color) { return color == Color::green; }
// -- consumer
bool works() { return is_green(Color::green); }

// == reserved_field_is_used binary
struct S { A a;
#if CHANGED
  B transparent;
#endif
  B spare; };
B get(const S&);
// -- library
B get(const S& s) { return s.spare; }
// -- consumer
bool works() { S s[2] = {}; s[0].spare = 7; return get(s[0]) == 7; }

// == virtuals_swap binary
struct Shape { virtual ~Shape();
#if CHANGED
  virtual A second(); virtual A first();
#else
  virtual A first(); virtual A second();
#endif
};
Shape* make();
// -- library
Shape::~Shape() {}
A Shape::first() { return 1; }
A Shape::second() { return 2; }
Shape* make() { return new Shape; }
// -- consumer
bool works() { return make()->first() == 1; }

// == virtual_appended binary
struct Listener { virtual A opened() = 0;
#if CHANGED
  virtual A closed() { return 0; }
#endif
};
A notify(Listener&);
// -- library
A notify(Listener& listener) {
#if CHANGED
  listener.closed();
#endif
  return listener.opened();
}
// -- consumer
struct Mine : Listener { int calls = 0; A opened() override { return 7; } virtual A own() { return ++calls; } };
bool works() { Mine mine; return notify(mine) == 7 && mine.calls == 0; }

// == virtual_appended_to_a_sealed_class harmless
class Handle { Handle(); public: static Handle* make(); virtual A get();
#if CHANGED
  virtual A more();
#endif
};
// -- library
Handle::Handle() {}
Handle* Handle::make() { return new Handle; }
A Handle::get() { return 7; }
#if CHANGED
A Handle::more() { return 8; }
#endif
// -- consumer
bool works() { return Handle::make()->get() == 7; }

// == override_added harmless
struct Base { virtual ~Base(); virtual A get(); };
struct Derived : Base { ~Derived();
#if CHANGED
  A get() override { return Base::get(); }
#endif
};
Base* make();
// -- library
Base::~Base() {}
A Base::get() { return 7; }
Derived::~Derived() {}
Base* make() { return new Derived; }
// -- consumer
bool works() { Base* base = make(); return dynamic_cast<Derived*>(base) && base->get() == 7; }

// == bases_swap binary
struct Left { A left; };
struct Right { B right; };
#if CHANGED
struct Both : Right, Left {};
#else
struct Both : Left, Right {};
#endif
A get(const Both&);
// -- library
A get(const Both& both) { return both.left; }
// -- consumer
bool works() { Both both{}; both.left = 7; return get(both) == 7; }

// == result_through_a_typedef binary
#if CHANGED
typedef B number;
#else
typedef A number;
#endif
number get();
// -- library
number get() { return 7; }
// -- consumer
bool works() { return get() == 7; }

// == parameter_type binary
#if CHANGED
A twice(const B&);
#else
A twice(const A&);
#endif
// -- library
#if CHANGED
A twice(const B& n) { return A(2 * n); }
#else
A twice(const A& n) { return A(2 * n); }
#endif
// -- consumer
bool works() { return twice(3) == 6; }

// == inline_namespace binary
#if CHANGED
inline namespace second {
#else
inline namespace first {
#endif
A get();
}
// -- library
#if CHANGED
A second::get() { return 7; }
#else
A first::get() { return 7; }
#endif
// -- consumer
bool works() { return get() == 7; }

// == field_of_a_template binary
template <class T> struct Box {
#if CHANGED
  B tag;
#endif
  T value; };
A get(const Box<A>&);
// -- library
A get(const Box<A>& box) { return box.value; }
// -- consumer
bool works() { Box<A> boxes[3] = {}; boxes[0].value = 7; return get(boxes[0]) == 7; }

// == type_in_an_internal_namespace binary
namespace detail { struct State {
#if CHANGED
  B first;
#endif
  A value; }; }
class Counter { detail::State state{}; public: void set(A n) { state.value = n; } A get() const; };
// -- library
A Counter::get() const { return state.value; }
// -- consumer
bool works() { Counter counters[3]; counters[0].set(7); return counters[0].get() == 7; }

// == constant_as_a_length binary
#if CHANGED
constexpr int kSlots = 3;
#else
constexpr int kSlots = 2;
#endif
struct Table { A slots[kSlots]; };
unsigned long size();
// -- library
unsigned long size() { return sizeof(Table); }
// -- consumer
bool works() { return size() == sizeof(Table); }

// == methods_and_statics_added harmless
class Thing { A value = 7;
#if CHANGED
  friend class Tester; static constexpr bool checked = true;
#endif
 public:
  A get() const;
#if CHANGED
  A doubled() const { return A(2 * value); }
  struct Options { B more; };
#endif
};
// -- library
A Thing::get() const { return value; }
// -- consumer
bool works() { return Thing().get() == 7; }

// == inline_body_and_attributes harmless
#if CHANGED
[[nodiscard]] A get() noexcept;
inline A call(A more = 0) { return A(get() + more); }
#else
A get();
inline A call() { return get(); }
#endif
// -- library
#if CHANGED
A get() noexcept { return 7; }
#else
A get() { return 7; }
#endif
// -- consumer
bool works() { return call() == 7; }

// == private_field_renamed harmless
class Cell {
#if CHANGED
  typedef A length; length renamed = 7;
#else
  A value = 7;
#endif
 public: A get() const; };
// -- library
A Cell::get() const { return *reinterpret_cast<const A*>(this); }
// -- consumer
bool works() { return Cell().get() == 7; }

// == library_uses_another_template harmless
template <class T> T half(T n) { return T(n / 2); }
A get();
// -- library
#if CHANGED
A get() { return A(half<long long>(14)); }
#else
A get() { return half<A>(14); }
#endif
// -- consumer
bool works() { return get() == 7 && half<A>(4) == 2; }

// == explicit_instance_removed source
template <class T> T twice(T);
// -- library
template <class T> T twice(T n) { return T(n + n); }
#if !(CHANGED)
template A twice(A);
#endif
// -- consumer
bool works() { return twice<A>(3) == 6; }

// == shared_statics harmless
template <class T> struct Slot { static inline int id; };
inline int& level() { static int n; return n; }
extern thread_local A depth;
void fill();
// -- library
thread_local A depth;
void fill() { Slot<A>::id = 1; Slot<timespec>::id = 2; level() = 3; depth = 4; }
// -- consumer
bool works() { fill(); return Slot<A>::id == 1 && Slot<timespec>::id == 2 && level() == 3 && depth == 4; }

// == exceptions_and_thunks harmless
struct Failure { virtual ~Failure(); A code = 7; };
struct Reader { virtual ~Reader(); virtual A read(); };
struct Writer { virtual ~Writer(); virtual A write(); };
struct Stream : Reader, virtual Writer { A write() override; };
void fail();
// -- library
Failure::~Failure() {}
Reader::~Reader() {}
Writer::~Writer() {}
A Reader::read() { return 1; }
A Writer::write() { return 2; }
A Stream::write() { return 3; }
void fail() { throw Failure(); }
// -- consumer
struct Mine : Stream {};
bool works() {
  Mine mine;
  try { fail(); } catch (const Failure& failure) { return failure.code == 7 && static_cast<Writer&>(mine).write() == 3; }
  return false;
}

// == operators harmless
struct Length { A metres; explicit operator bool() const; static void* operator new(unsigned long); };
Length operator+(Length, Length);
Length operator""_m(unsigned long long);
// -- library
Length::operator bool() const { return metres != 0; }
void* Length::operator new(unsigned long size) { return ::operator new(size); }
Length operator+(Length a, Length b) { return {A(a.metres + b.metres)}; }
Length operator""_m(unsigned long long n) { return {A(n)}; }
// -- consumer
bool works() { return bool(*new Length(3_m + 4_m)); }

// == field_becomes_protected source
struct S {
#if CHANGED
 protected:
#endif
  A a; };
// -- library
// -- consumer
bool works() { S s{}; return s.a == 0; }

// == constructor_becomes_explicit source
struct S {
#if CHANGED
  explicit
#endif
  S(A); };
// -- library
S::S(A) {}
// -- consumer
bool works() { S s = A(1); (void)s; return true; }

// == class_becomes_final source
struct S
#if CHANGED
  final
#endif
{ A a; };
// -- library
// -- consumer
struct Mine : S {};
bool works() { return sizeof(Mine) == sizeof(A); }

// == copying_is_deleted source
struct S { S() = default;
#if CHANGED
  S(const S&) = delete;
#endif
  A a; };
// -- library
// -- consumer
bool works() { S first{}; S second = first; return second.a == 0; }

// == aliases_go source
namespace inner { struct S {}; }
#if !(CHANGED)
namespace shorter = inner;
template <class T> using Pointer = T*;
#endif
// -- library
// -- consumer
bool works() { Pointer<shorter::S> none = nullptr; return !none; }

// == method_of_a_template_goes source
template <class T> struct Box { T value;
#if !(CHANGED)
  T get() { return value; }
#endif
};
// -- library
// -- consumer
bool works() { return Box<A>{7}.get() == 7; }

// == default_argument_goes source
#if CHANGED
A add(A, A);
#else
A add(A, A = 1);
#endif
// -- library
A add(A a, A b) { return A(a + b); }
// -- consumer
bool works() { return add(6) == 7; }

// == virtual_becomes_final source
#if CHANGED
struct S { virtual A f() final { return 1; } };
#else
struct S { virtual A f() { return 1; } };
#endif
// -- library
// -- consumer
struct Mine : S { A f() override { return 2; } };
bool works() { return Mine().f() == 2; }

// == virtual_becomes_noexcept source
#if CHANGED
struct S { virtual A f() noexcept { return 1; } };
#else
struct S { virtual A f() { return 1; } };
#endif
// -- library
// -- consumer
struct Mine : S { A f() override { return 2; } };
bool works() { return Mine().f() == 2; }

// == constexpr_goes source
#if CHANGED
inline int length() { return 2; }
#else
constexpr int length() { return 2; }
#endif
// -- library
// -- consumer
bool works() { static_assert(length() == 2); return true; }

// == template_loses_a_default source
#if CHANGED
template <class T> struct Box { T value; };
#else
template <class T = A> struct Box { T value; };
#endif
// -- library
// -- consumer
bool works() { return Box<>{}.value == 0; }

// == template_gains_a_default harmless
#if CHANGED
template <class T> T same(T n, int = 0) { return n; }
#else
template <class T> T same(T n) { return n; }
#endif
// -- library
// -- consumer
bool works() { return same(1) == 1; }

// == method_of_a_template_gains_a_parameter source
#if CHANGED
template <class T> struct Box { T same(T n, int) { return n; } };
#else
template <class T> struct Box { T same(T n) { return n; } };
#endif
// -- library
// -- consumer
bool works() { return Box<A>().same(1) == 1; }

// == alias_template_changes source
#if CHANGED
template <class T> using Handle = const T*;
#else
template <class T> using Handle = T*;
#endif
// -- library
// -- consumer
bool works() { A a = 0; Handle<A> handle = &a; *handle = 1; return a == 1; }

// == aggregate_gains_a_constructor source
#if CHANGED
struct S { S() {} A a; B b; };
#else
struct S { A a; B b; };
#endif
// -- library
// -- consumer
bool works() { S s{1, 2}; return s.b == 2; }

// == inline_method_moves_to_the_base harmless
#if CHANGED
struct Base { A one() { return 1; } };
struct S : Base {};
#else
struct Base {};
struct S : Base { A one() { return 1; } };
#endif
// -- library
// -- consumer
bool works() { return S().one() == 1; }

// == covariant_override_added binary
struct First { int a; }; struct Second { int b; }; struct Both : First, Second {};
struct Factory { virtual Second* make(); };
struct Maker; Maker* maker();
#if CHANGED
struct Maker : Factory { Both* make() override; virtual int count(); };
#else
struct Maker : Factory { virtual int count(); };
#endif
// -- library
Second* Factory::make() { return nullptr; }
#if CHANGED
Both* Maker::make() { return nullptr; }
#endif
int Maker::count() { return 7; }
Maker* maker() { static Maker one; return &one; }
// -- consumer
bool works() { return maker()->count() == 7; }
