int measure(Bytes) { return 0; }
