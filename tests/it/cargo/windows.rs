//! Fetch on Windows.
