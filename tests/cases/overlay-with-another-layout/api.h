struct Options { int retries; };
