use super::{Availability, named_enum};

/// The `phase` and `status` of the error that waits for an owner's decision.
pub const PHASE: &str = "egress_proxy_recovery";
pub const STATUS: u32 = 409;

pub trait Named: Copy + 'static {
    const ALL: &[Self];

    fn name(self) -> &'static str;

    fn from_utf16(units: &[u16]) -> Option<Self> {
        let is_spelled =
            |name: &str| name.len() == units.len() && name.bytes().zip(units).all(|(a, &b)| u16::from(a) == b);
        Self::ALL.iter().copied().find(|variant| is_spelled(variant.name()))
    }
}

named_enum!(Cause {
    /// The sandbox is stopped, and may hold work that no snapshot has.
    EgressProxy = "EGRESS_PROXY_RECOVERY_REQUIRED",
    Missing = "WORKSPACE_SANDBOX_MISSING",
    HostExhausted = "WORKSPACE_SANDBOX_HOST_EXHAUSTED",
    Unrecoverable = "WORKSPACE_SANDBOX_UNRECOVERABLE",
});

impl Cause {
    /// The platform reads a snapshot through its sandbox, so one that cannot start cannot be restored from.
    pub fn snapshot_usable(self) -> bool {
        match self {
            Self::EgressProxy => true,
            Self::Missing | Self::HostExhausted | Self::Unrecoverable => false,
        }
    }
}

named_enum!(Action {
    ConfirmationRequired = "confirmation_required",
    Declined = "deletion_declined",
    Authorized = "replacement_authorized",
    SnapshotAuthorized = "snapshot_replacement_authorized",
    Started = "replacement_started",
    Completed = "replacement_completed",
    SnapshotStarted = "snapshot_replacement_started",
    SnapshotRestoreFailed = "snapshot_restore_failed",
    SnapshotCompleted = "snapshot_replacement_completed",
    MissingStarted = "missing_replacement_started",
    MissingCompleted = "missing_replacement_completed",
    UnrecoverableStarted = "unrecoverable_replacement_started",
    UnrecoverableCompleted = "unrecoverable_replacement_completed",
});

/// Where an action stands, and what it becomes when the replacement is finished.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// The owner has not given the old sandbox up.
    Withheld,
    Authorized {
        completes_as: Action,
    },
    /// A replacement was chosen, and the owner may still decide what to do about its failure.
    Failed {
        completes_as: Action,
    },
    /// Started or finished: there is no way back to the old sandbox.
    Committed {
        completes_as: Action,
    },
}

impl Action {
    pub(super) fn stage(self) -> Stage {
        use Action::*;
        match self {
            ConfirmationRequired | Declined => Stage::Withheld,
            Authorized => Stage::Authorized { completes_as: Completed },
            SnapshotAuthorized => Stage::Authorized { completes_as: SnapshotCompleted },
            SnapshotRestoreFailed => Stage::Failed { completes_as: Completed },
            Started | Completed => Stage::Committed { completes_as: Completed },
            SnapshotStarted | SnapshotCompleted => Stage::Committed { completes_as: SnapshotCompleted },
            MissingStarted | MissingCompleted => Stage::Committed { completes_as: MissingCompleted },
            UnrecoverableStarted | UnrecoverableCompleted => Stage::Committed { completes_as: UnrecoverableCompleted },
        }
    }

    /// Whether provisioning should use the replacement's box key.
    pub fn replacement_chosen(self) -> bool {
        matches!(self.stage(), Stage::Failed { .. } | Stage::Committed { .. })
    }
}

pub fn should_restore(cause: Cause, uses_replacement_key: bool, snapshot: Option<Availability>) -> bool {
    cause.snapshot_usable() && uses_replacement_key && snapshot == Some(Availability::Available)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_reads_back() {
        for &action in Action::ALL {
            let units: Vec<u16> = action.name().encode_utf16().collect();
            assert_eq!(Action::from_utf16(&units), Some(action));
            assert_eq!(Action::from_utf16(&units[1..]), None);
        }
    }
}
