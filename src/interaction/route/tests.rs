use super::*;
use crate::interaction::signature::with_code_point_order;

const BODY: &[u8] = br#"{"id":"a","outcome":"accepted","attemptKey":"k"}"#;
const DURABLE: Hooks = Hooks { before_answer: true, durable: true };

/// Lists one and the same question under each of `ids`.
fn list(flow: &mut AnswerFlow, ids: &[&str]) -> Result<Step, FlowError> {
    let ask = |id| format!(r#"{{"id":"{id}","kind":"question","title":"Which?","answerSpec":{{"fields":[]}}}}"#);
    let body = format!(r#"{{"data":{{"interactions":[{}]}}}}"#, ids.iter().map(ask).collect::<Vec<_>>().join(","));
    with_code_point_order(|order| flow.listed(Some(body.as_bytes()), order))
}

fn failed(status: u16) -> Event {
    Event::Failed(SidecarError::new("UPSTREAM_ERROR", "no", status))
}

fn duplicate(id: &str) -> Action {
    Action::RespondToDuplicate(Some(format!("\"{id}\"")))
}

/// A flow that has just been told to send its answer.
fn responding(hooks: Hooks, ids: &[&str]) -> AnswerFlow {
    let (mut flow, _) = AnswerFlow::start(Some(BODY), hooks);
    flow.advance(Event::Done).unwrap();
    let mut step = list(&mut flow, ids).unwrap();
    while step.action != Action::Respond {
        step = flow.advance(Event::Done).unwrap();
    }
    flow
}

#[test]
fn acknowledges_only_the_duplicates_that_took_the_answer() {
    let mut flow = responding(DURABLE, &["a", "b", "c"]);
    assert_eq!(flow.advance(Event::Done).unwrap().action, Action::List);
    assert_eq!(list(&mut flow, &["b", "c"]).unwrap().action, duplicate("b"));
    assert_eq!(flow.advance(failed(410)).unwrap().action, duplicate("c"));
    assert_eq!(flow.advance(Event::Done).unwrap().action, Action::List);
    assert_eq!(list(&mut flow, &[]).unwrap().action, Action::Acknowledge(vec![Some("\"c\"".into())]));
    assert_eq!(flow.advance(Event::Done).unwrap().action, Action::Finalize);
    assert_eq!(flow.advance(Event::Done).unwrap(), Reply::Answered.into());
}

#[test]
fn a_conflict_is_settled_by_listing_again() {
    for (listed, expected) in [(&["a"][..], Refusal::Upstream), (&[], Refusal::Gone)] {
        let mut flow = responding(Hooks::default(), &["a"]);
        assert_eq!(flow.advance(failed(409)).unwrap().action, Action::List);
        assert_eq!(list(&mut flow, listed).unwrap().action, Action::Reply(Reply::Refused(expected)));
    }
}

#[test]
fn falls_back_on_the_duplicates_of_the_first_list() {
    let mut flow = responding(Hooks::default(), &["b", "a"]);
    flow.advance(Event::Done).unwrap();
    let step = flow.advance(failed(500)).unwrap();
    assert_eq!((step.action, step.log.unwrap().level), (duplicate("b"), Level::Warn));
}

#[test]
fn refuses_a_result_that_it_did_not_ask_for() {
    assert_eq!(list(&mut responding(DURABLE, &["a"]), &[]), Err(FlowError::OutOfTurn));
    assert_eq!(AnswerFlow::start(None, DURABLE).0.advance(Event::Done), Err(FlowError::OutOfTurn));
}

#[test]
fn a_list_passes_through_as_written() {
    let body = list_body(Some(br#"{"data":{"interactions":[null, {"x":1.0}]}}"#));
    assert_eq!(body.unwrap(), r#"{"interactions":[null, {"x":1.0}]}"#);
}
