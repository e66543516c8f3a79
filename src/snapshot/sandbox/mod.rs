//! Captures and restores through a sandbox handle. Each type here says which call comes next, and
//! the facade makes it.

mod capture;
mod restore;
pub mod shell;
mod walk;

pub use capture::Capture;
pub use restore::{Change, Restore};
pub use walk::{Stat, Visit, Walk, workspace_root};

const EXECUTE_BITS: u32 = 0o111;
