//! Which symbols the shipped headers can reach, so that a library can be linked to export just those.
