namespace detail { struct Base { int size(); }; }
struct List : detail::Base {};
