int get_red() { return 0; }
