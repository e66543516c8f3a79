//! What an app does when a workspace's sandbox cannot be used.

mod advice;
mod snapshot;
mod state;
mod symptom;
mod transition;

pub use advice::{DIAGNOSTIC_FIELDS, message, recommended_action};
pub use snapshot::{Availability, Freshness, SNAPSHOT_MAX_AGE_MS, assess};
pub use state::{Action, Cause, Named, PHASE, STATUS, should_restore};
pub use symptom::{MAX_ERROR_CHAIN, mentions_snapshot_restore};
pub use transition::{Decision, complete, decide};

/// An enum whose variants are stored and exchanged by name.
macro_rules! named_enum {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $crate::recovery::Named for $name {
            const ALL: &[Self] = &[$(Self::$variant,)+];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }
    };
}
use named_enum;
