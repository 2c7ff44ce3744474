//! The step `api`.
