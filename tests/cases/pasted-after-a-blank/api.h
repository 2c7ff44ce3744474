#define GETTER(name) \ 
  extern "C" int get_##name();
GETTER(red)
