//! Real Windows wheels.
