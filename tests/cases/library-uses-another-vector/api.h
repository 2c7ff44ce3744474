int first(int);
