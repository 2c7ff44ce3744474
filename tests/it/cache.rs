//! The cache: what it keeps, and what it may delete.
