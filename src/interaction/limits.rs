//! How large and how deep the JSON that this module reads may be, and how long it may take to come.

/// The body of a client's answer.
pub const MAX_ANSWER_BYTES: usize = 1 << 20;

/// A sidecar's reply, and any other JSON text.
pub const MAX_DOCUMENT_BYTES: usize = 16 << 20;

/// Arrays and objects inside one another. It also bounds every recursion in this module.
pub const MAX_DEPTH: usize = 128;

/// One call to the sidecar, unless its connection says otherwise.
pub const DEFAULT_TIMEOUT_MS: u32 = 5_000;
