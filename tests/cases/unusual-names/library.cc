Metres::operator std::string() const { return "m"; }
Metres operator""_km(unsigned long long count) { return {long(count) * 1000}; }
int Unnamed::twice(int n) { return 2 * n; }
int größe() { return 1; }
int with$dollar() { return 2; }
size_t std::hash<Metres>::operator()(const Metres& length) const { return length.value; }
void* operator new(size_t size, Arena&) { return operator new(size); }
