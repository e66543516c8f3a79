//! A job's result on its way to JavaScript. Long lists cross as pages of JSON, so that the event loop can turn.

use std::collections::VecDeque;

use napi_derive::napi;
use serde::Serialize;

use crate::local::{Restored, SNAPSHOT_VERSION, Settings, Snapshot};
use crate::snapshot::Manifest;

const PAGE_ITEMS: usize = 2048;

#[napi(object, object_from_js = false)]
pub struct ListPage {
    /// The list that these items go at the end of.
    pub field: &'static str,
    pub json: String,
}

pub struct Output {
    /// The result as JSON, with its long lists empty.
    pub outline: String,
    pub pages: VecDeque<ListPage>,
    pub manifest: Option<Manifest>,
}

fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("results have only string keys")
}

fn pages<T: Serialize>(field: &'static str, items: &[T]) -> impl Iterator<Item = ListPage> {
    items.chunks(PAGE_ITEMS).map(move |items| ListPage { field, json: to_json(items) })
}

impl From<Snapshot> for Output {
    fn from(Snapshot { manifest, redacted, settings }: Snapshot) -> Self {
        #[derive(Serialize)]
        struct Outline {
            version: u32,
            files: [(); 0],
            redacted: [(); 0],
            #[serde(flatten)]
            settings: Settings,
        }
        let outline = to_json(&Outline { version: SNAPSHOT_VERSION, files: [], redacted: [], settings });
        Self { outline, pages: pages("redacted", &redacted).collect(), manifest: Some(manifest) }
    }
}

impl From<Restored> for Output {
    fn from(Restored { written, removed, unfilled }: Restored) -> Self {
        let pages = pages("written", &written).chain(pages("removed", &removed)).chain(pages("unfilled", &unfilled));
        Self { outline: r#"{"written":[],"removed":[],"unfilled":[]}"#.into(), pages: pages.collect(), manifest: None }
    }
}
