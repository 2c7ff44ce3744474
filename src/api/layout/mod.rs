//! The types and signatures that the headers fix, so that two releases can be compared.
