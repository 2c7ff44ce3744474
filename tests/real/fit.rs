//! Fitting real libraries to their headers.
