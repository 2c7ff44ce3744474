//! The API step: what the headers declare, held against what the libraries export.
