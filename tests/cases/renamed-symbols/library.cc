int by_label() { return 1; }
int by_pragma() { return 4; }
