int answer() { return level() + !name(); }
