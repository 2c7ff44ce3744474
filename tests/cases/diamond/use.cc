struct Bottom : Left, Right {};
int main() {
  Bottom bottom;
  Top& top = bottom;
  return top.get() != 2 || Right(5).clone()->get() != 5 || !dynamic_cast<Right*>(&top);
}
