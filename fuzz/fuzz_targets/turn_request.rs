#![no_main]
//! Each line is a request to one channel: a byte that picks the operation, then its body.

use libfuzzer_sys::fuzz_target;
use turnkeep::js::Json;
use turnkeep::turn::endpoint::{Context, Operation, Reply, Request, State, Viewer, Write};
use turnkeep::turn::lock::Scope;

fuzz_target!(|text: &str| {
    let mut state = State::default();
    for (choice, body) in text.lines().filter_map(|line| line.split_at_checked(1)) {
        let choice = usize::from(choice.as_bytes()[0]);
        let (operation, ..) = Operation::ROUTES[choice % Operation::ROUTES.len()];
        let viewer = Viewer { session_id: "session".into(), scope: Scope::SEARCH_ORDER[choice / 64] };
        let outcome = Request::parse(operation, body, Some(viewer)).apply(&state, &Context::default()).unwrap();

        // Whatever comes in, only JSON is stored, sent or replied.
        let mut produced = Vec::from_iter(outcome.broadcast.map(|broadcast| broadcast.frame.text));
        match outcome.reply {
            Reply::Json { body, .. } => produced.push(body),
            Reply::Replay { markers, .. } => produced.extend(markers),
            _ => {}
        }
        for write in outcome.writes {
            match write {
                Write::Put { slot, json, .. } => {
                    produced.push(json.clone());
                    state.set(slot, Some(json));
                }
                Write::Delete(slot) => state.set(slot, None),
                Write::Event { .. } => {}
            }
        }
        assert!(produced.iter().all(|json| Json::parse(json).is_some()), "{produced:?}");
    }
});
