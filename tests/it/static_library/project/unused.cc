// No header reaches this, so what it lacks does no harm.
int absent();
int unreached() { return absent(); }
