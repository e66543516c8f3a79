//! The owner's decision and the end of a replacement. `None` for an action is one that we do not know.

use super::state::Stage;
use super::{Action, Availability, named_enum};

named_enum!(Decision {
    Replace = "replace",
    Decline = "decline",
});

/// The action after a decision, or `None` when it comes too late.
pub fn decide(current: Option<Action>, snapshot: Option<Availability>, decision: Decision) -> Option<Action> {
    match (current.map(Action::stage), decision, snapshot) {
        (Some(Stage::Committed { .. }), ..) => None,
        (_, Decision::Decline, _) => Some(Action::Declined),
        (_, Decision::Replace, Some(Availability::Available)) => Some(Action::SnapshotAuthorized),
        (_, Decision::Replace, _) => Some(Action::Authorized),
    }
}

/// The action once a replacement is finished, or `None` when the owner has not allowed one.
pub fn complete(current: Option<Action>) -> Option<Action> {
    match current.map(Action::stage) {
        Some(Stage::Withheld) => None,
        Some(
            Stage::Authorized { completes_as } | Stage::Failed { completes_as } | Stage::Committed { completes_as },
        ) => Some(completes_as),
        None => Some(Action::Completed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recovery::Named;

    #[test]
    fn a_finished_replacement_is_final() {
        for done in Action::ALL.iter().filter_map(|&action| complete(Some(action))) {
            assert_eq!(complete(Some(done)), Some(done));
            for &decision in Decision::ALL {
                assert_eq!(decide(Some(done), None, decision), None);
            }
        }
    }
}
