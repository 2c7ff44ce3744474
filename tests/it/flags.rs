//! Flags that a consumer must share with the build.
