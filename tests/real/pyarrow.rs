//! pyarrow, whose sibling libraries make one SDK.
