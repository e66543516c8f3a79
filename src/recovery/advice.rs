//! What people and logs are told.

use super::{Action, Availability, Cause};

/// A log line's keys, each with its path in the recovery. Box keys and the app's snapshot record stay out of logs.
pub const DIAGNOSTIC_FIELDS: [(&str, &str); 6] = [
    ("sandboxId", "sandboxId"),
    ("recoveryCode", "code"),
    ("snapshotAvailability", "snapshot.availability"),
    ("snapshotFreshness", "snapshot.freshness"),
    ("selectedRecoveryAction", "action"),
    ("replacementSandboxId", "replacementSandboxId"),
];

pub fn message(cause: Cause, action: Option<Action>, snapshot: Option<Availability>) -> String {
    const REPLACING: &str = " A replacement is being provisioned and your saved work is restored into it.";
    const NOT_DELETED: &str = " The stopped sandbox has not been deleted.";

    let sentences: &[&str] = match (cause, action) {
        (Cause::Missing, _) => &["The sandbox behind this workspace no longer exists on the platform.", REPLACING],
        _ if !cause.snapshot_usable() => &["The sandbox behind this workspace could not be started again.", REPLACING],
        (_, Some(Action::Declined)) => {
            &["Sandbox recovery remains paused because replacement was declined.", NOT_DELETED]
        }
        (_, Some(Action::ConfirmationRequired)) => &[
            "Sandbox recovery requires owner confirmation before replacement.",
            match snapshot {
                Some(Availability::Available) => "",
                Some(Availability::Missing) => " No restorable sandbox snapshot is available.",
                Some(Availability::Stale) | None => " The available sandbox snapshot is stale.",
            },
            NOT_DELETED,
        ],
        (_, Some(Action::SnapshotRestoreFailed)) => {
            &["Sandbox replacement could not restore its verified snapshot, and an empty fallback was not created \
             because it could lose workspace state."]
        }
        _ => &["Sandbox recovery is required before chat can continue.", NOT_DELETED],
    };
    sentences.concat()
}

pub fn recommended_action(cause: Cause, action: Option<Action>) -> &'static str {
    match action {
        _ if !cause.snapshot_usable() => "Retry after the replacement sandbox finishes provisioning.",
        Some(Action::Declined) => {
            "Keep the stopped sandbox for support or ask a workspace owner to authorize replacement."
        }
        Some(Action::ConfirmationRequired) => {
            "An owner can explicitly replace the sandbox after accepting loss of unsnapshotted sandbox-local changes."
        }
        Some(Action::SnapshotRestoreFailed) => {
            "Retry snapshot restoration or contact support. An empty replacement is not created automatically."
        }
        _ => "Retry after sandbox recovery completes.",
    }
}
