//! Windows SDKs, built with MinGW and run under Wine.
