//! Which compiler flags change what the headers mean, so that a consumer must match the build.
