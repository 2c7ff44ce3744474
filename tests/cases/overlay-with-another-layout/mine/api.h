struct Options { int timeout, retries; };
