//! Shrinking a conflict.
