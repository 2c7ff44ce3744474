//! What the audit knows of Windows.
