use proptest::prelude::*;

use super::*;

/// A channel's slots and segment log, with nothing around them.
#[derive(Default)]
struct Channel {
    state: State,
    segment: Vec<(u64, String)>,
    context: Context,
}

impl Channel {
    fn try_send(&mut self, operation: Operation, body: &str) -> Result<Outcome, AskHook> {
        let viewer = Viewer { session_id: "thread".into(), scope: Scope::Thread };
        let request = Request::parse(operation, body, Some(viewer));
        let mut read = State::default();
        for &slot in request.reads() {
            read.set(slot, self.state.get(slot).map(String::from));
        }
        let is_read_only = request.is_read_only();
        let outcome = request.apply(&read, &self.context)?;
        assert!(!is_read_only || outcome.writes.is_empty());
        for write in &outcome.writes {
            match write {
                Write::Put { slot, json, .. } => self.state.set(*slot, Some(json.clone())),
                Write::Delete(slot) => self.state.set(*slot, None),
                Write::Event { .. } => {}
            }
        }
        if let Some(Broadcast { frame, retention: Some(kept), .. }) = &outcome.broadcast {
            self.segment.push((kept.position, frame.text.clone()));
            self.segment.retain(|(position, _)| *position >= kept.keep_from);
        }
        Ok(outcome)
    }

    fn reply(&mut self, operation: Operation, body: &str) -> (u16, String) {
        match self.try_send(operation, body).unwrap().reply {
            Reply::Json { status, body } => (status, body),
            other => panic!("{other:?}"),
        }
    }

    fn acquire(&mut self, workspace: &str, execution: &str) -> u16 {
        let ids = format!(r#""workspaceId":"{workspace}","executionId":"{execution}""#);
        self.reply(Operation::Acquire, &format!(r#"{{{ids},"threadId":"t","scope":"thread","lockId":"key"}}"#)).0
    }

    fn broadcast(&mut self, execution: &str, event_type: &str) -> String {
        let body = format!(r#"{{"type":"{event_type}","data":{{"executionId":"{execution}"}}}}"#);
        self.try_send(Operation::Broadcast, &body).unwrap().broadcast.unwrap().frame.text
    }

    fn replay(&mut self, message: &str) -> Vec<String> {
        let Reply::Replay { tail, .. } = self.try_send(Operation::Sync, message).unwrap().reply else { panic!() };
        let is_due = |position: u64| tail.is_some_and(|(_, after)| position > after);
        self.segment.iter().filter(|(position, _)| is_due(*position)).map(|(_, frame)| frame.clone()).collect()
    }
}

#[test]
fn a_lock_admits_one_turn_until_it_expires() {
    let mut channel = Channel::default();
    assert_eq!([channel.acquire("w", "a"), channel.acquire("w", "b"), channel.acquire("other", "c")], [200, 409, 400]);
    channel.context.now = crate::turn::lock::TURN_LOCK_TTL_MS;
    assert_eq!(channel.acquire("w", "b"), 200);
}

#[test]
fn a_hook_s_answer_counts_only_for_the_execution_that_it_was_about() {
    let mut channel = Channel::default();
    channel.acquire("w", "successor");
    channel.context.deferral = Deferral::Answered { execution_id: "earlier".into(), defer: false };
    let asked = channel.try_send(Operation::ReleaseInterrupted, r#"{"threadId":"t","interruptedAt":5}"#);
    assert_eq!(asked, Err(AskHook("successor".into())));
}

#[test]
fn a_seq_that_the_sender_set_is_replaced_where_it_stands() {
    let body = r#"{"seq":9,"data":{"executionId":"a"}}"#;
    let frame = Channel::default().try_send(Operation::Broadcast, body).unwrap().broadcast.unwrap().frame;
    assert_eq!(frame.text, r#"{"seq":1,"data":{"executionId":"a"}}"#);
}

proptest! {
    #[test]
    fn replay_is_the_tail_of_the_live_execution(
        events in prop::collection::vec((0..3_usize, 0..4_usize), 1..40),
        capacity in 0..6_usize,
        after_seq in 0..12_u64,
    ) {
        const TYPES: [&str; 4] = ["session.run.started", "session.run.completed", "text", "text"];
        let mut channel = Channel::default();
        channel.context.options.max_segment_events = Some(capacity as f64);
        let (mut counts, mut live, mut finished, mut kept) = ([0; 3], None, false, Vec::new());
        for (execution, event_type) in events {
            let frame = channel.broadcast(&execution.to_string(), TYPES[event_type]);
            let is_start = event_type == 0;
            if counts[execution] == 0 || (is_start && (finished || live != Some(execution))) {
                (live, finished, kept) = (Some(execution), false, Vec::new());
            }
            counts[execution] += 1;
            let stamp = format!(r#""seq":{}}}"#, counts[execution]);
            prop_assert!(frame.ends_with(&stamp));
            if live == Some(execution) {
                finished |= event_type == 1;
                kept.push((counts[execution], frame));
            }
        }
        let window = kept.split_off(kept.len().saturating_sub(capacity));
        let tail: Vec<String> = window.into_iter().filter(|(seq, _)| *seq > after_seq).map(|(_, frame)| frame).collect();
        let named = format!(r#"{{"type":"sync","afterSeq":{after_seq},"executionId":"{}"}}"#, live.unwrap());
        prop_assert_eq!(&channel.replay(&named), &tail);
        let unnamed = format!(r#"{{"type":"sync","afterSeq":{after_seq}}}"#);
        prop_assert_eq!(channel.replay(&unnamed), if finished { Vec::new() } else { tail });
    }
}
