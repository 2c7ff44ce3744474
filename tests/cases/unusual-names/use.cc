int main() {
  Arena arena;
  std::string unit = 1_km;
  return std::hash<Metres>()(1_km) + Unnamed().twice(größe()) + with$dollar() + *new (arena) int(1) + unit.size() != 1006;
}
