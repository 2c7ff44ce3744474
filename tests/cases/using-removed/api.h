namespace a { struct S {}; }
#ifndef NEXT
using a::S;
#endif
