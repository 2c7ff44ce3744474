#pragma once

struct Top {
  explicit Top(int value = 1);
  virtual ~Top();
  virtual int get();
  int value;
};
struct Left : virtual Top {
  Left();
  int get() override;
};
struct Right : virtual Top {
  using Top::Top;
  virtual Right* clone();
};
