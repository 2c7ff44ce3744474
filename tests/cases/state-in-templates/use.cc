int main() {
  touch();
  return counter<long> != 1 || in_lambda() != 1 || temporary != 6 || *Traits<int>::name != 'i' || per_thread != "ready";
}
