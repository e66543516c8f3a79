//! Segments: the numbered events of the live execution, which a viewer that reconnects is replayed.

/// How many events a segment keeps.
pub const MAX_SEGMENT_EVENTS: u32 = 2000;
/// How many replaced executions are remembered, so that their stragglers are known for what they are.
pub const MAX_RETIRED_EXECUTIONS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Started,
    Terminal,
    Other,
}

impl EventKind {
    /// The kind of an event of that `type`, in bytes or UTF-16 units.
    pub fn of<Unit: Copy + Into<u16>>(event_type: &[Unit]) -> Self {
        let is = |name: &str| {
            name.len() == event_type.len() && name.bytes().zip(event_type).all(|(a, &b)| u16::from(a) == b.into())
        };
        if is("session.run.started") {
            Self::Started
        } else if is("session.run.completed") || is("session.run.failed") {
            Self::Terminal
        } else {
            Self::Other
        }
    }
}

/// What a channel knows of an event's execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Running,
    Finished,
    /// A newer execution replaced it.
    Retired,
    Unseen,
}

/// Where an event goes. In each case it takes its own execution's next `seq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// At the end of its segment.
    Append,
    /// At the end of its segment, which becomes the only one.
    Activate,
    /// First in an empty segment, which becomes the only one.
    Open,
    /// Nowhere: it must not disturb the live turn.
    Late,
}

pub fn place(kind: EventKind, standing: Standing) -> Placement {
    match (standing, kind == EventKind::Started) {
        (Standing::Running | Standing::Finished, false) => Placement::Append,
        (Standing::Running, true) => Placement::Activate,
        (Standing::Retired, false) => Placement::Late,
        (Standing::Finished | Standing::Retired, true) | (Standing::Unseen, _) => Placement::Open,
    }
}

/// How many events a segment may keep. `NaN` sets no limit.
pub fn capacity(max_events: Option<f64>) -> u64 {
    max_events.map_or(MAX_SEGMENT_EVENTS.into(), |max| if max.is_nan() { u64::MAX } else { max as u64 })
}

/// Of `count` events numbered from `first_seq` to `last_seq`, how many at the front a viewer at `after_seq` has seen.
/// Zero when the numbers have gaps, since nothing can then be told from the ends.
pub fn already_seen(count: u32, first_seq: f64, last_seq: f64, after_seq: f64) -> u32 {
    let is_consecutive = last_seq - first_seq + 1.0 == f64::from(count);
    if is_consecutive { ((after_seq - first_seq + 1.0) as u32).min(count) } else { 0 }
}

/// The `seq` after which a viewer is replayed the live segment, if it is replayed at all.
/// `same_execution` is `None` when the viewer did not say which execution its `after_seq` belongs to.
pub fn resume_after(finished: bool, same_execution: Option<bool>, after_seq: f64) -> Option<f64> {
    match same_execution {
        Some(true) => Some(after_seq),
        _ if finished => None,
        Some(false) => Some(0.0),
        None => Some(after_seq),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_straggler_is_late_unless_it_is_a_retry() {
        assert_eq!(place(EventKind::Terminal, Standing::Retired), Placement::Late);
        assert_eq!(place(EventKind::Started, Standing::Retired), Placement::Open);
        assert_eq!(place(EventKind::Other, Standing::Unseen), Placement::Open);
    }

    #[test]
    fn skips_only_what_was_seen() {
        let skipped = |after_seq| already_seen(5, 11.0, 15.0, after_seq);
        assert_eq!([0.0, 10.0, 11.0, 12.5, 15.0, 99.0].map(skipped), [0, 0, 1, 2, 5, 5]);
        assert_eq!(already_seen(3, 1.0, 9.0, 5.0), 0);
    }

    #[test]
    fn only_its_own_viewer_is_replayed_a_finished_turn() {
        assert_eq!([None, Some(true), Some(false)].map(|same| resume_after(true, same, 4.0)), [None, Some(4.0), None]);
        assert_eq!(resume_after(false, Some(false), 4.0), Some(0.0));
    }
}
