//! The kinds, statuses and field types that a chat's server and client agree on.
//!
//! A value that is no string is given as empty, which matches no name.

/// The one kind that has duplicates, and that text typed into the composer may answer: typing must not approve a plan.
pub const QUESTION: &str = "question";

pub fn is_renderable_kind(kind: &[u8]) -> bool {
    kind == QUESTION.as_bytes() || kind == b"plan"
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pending,
    Answered,
    Declined,
    Cancelled,
    Expired,
}

impl Status {
    const ALL: [Self; 5] = [Self::Pending, Self::Answered, Self::Declined, Self::Cancelled, Self::Expired];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Answered => "answered",
            Self::Declined => "declined",
            Self::Cancelled => "cancelled",
            Self::Expired => "expired",
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name().as_bytes() == name)
    }

    /// Where an ask ends when the agent withdraws it for this reason.
    pub fn after_cancel(reason: &[u8]) -> Self {
        if reason == b"timeout" { Self::Expired } else { Self::Cancelled }
    }
}

/// A status that this version does not know counts as final.
pub fn is_terminal(status: &[u8]) -> bool {
    Status::named(status) != Some(Status::Pending)
}

pub fn can_transition(from: &[u8], to: &[u8]) -> bool {
    !is_terminal(from) && is_terminal(to)
}

pub fn accepts_free_text(field_type: &[u8], allows_custom: bool) -> bool {
    field_type == b"text" || (is_answered_by_list(field_type) && allows_custom)
}

pub fn is_answered_by_list(field_type: &[u8]) -> bool {
    field_type == b"select"
}

/// What stands before the id in the key of a transcript part.
pub fn part_key_prefix(part_type: &str) -> String {
    [part_type, ":"].concat()
}

pub fn cancel_error(id: &[u8]) -> Option<&'static str> {
    id.is_empty().then_some("interaction.cancel event carried no id")
}

/// Whether a stored part has all that a card needs.
pub fn is_complete_part(id: &[u8], kind: &[u8], status: &[u8], has_fields: bool) -> bool {
    !id.is_empty() && !kind.is_empty() && Status::named(status).is_some() && has_fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_only_moves_away_from_pending() {
        for from in Status::ALL {
            for to in Status::ALL {
                let expected = from == Status::Pending && to != Status::Pending;
                assert_eq!(can_transition(from.name().as_bytes(), to.name().as_bytes()), expected);
            }
        }
    }

    #[test]
    fn a_secret_never_takes_composer_text() {
        assert!(!accepts_free_text(b"secret", true));
        assert!(!accepts_free_text(b"select", false));
        assert!(accepts_free_text(b"select", true));
    }
}
