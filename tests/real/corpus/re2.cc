#include <re2/re2.h>

int main() {
  int number = 0;
  std::string word;
  return !RE2::FullMatch("ruby:1234", "(\\w+):(\\d+)", &word, &number) || number != 1234;
}
