//! Turn locks and replay.
