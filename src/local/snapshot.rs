//! A directory's snapshot: the manifest, and what a restore needs besides.

use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::ignore::IgnoreFile;
use crate::snapshot::{Manifest, Policy, Redaction};

pub const SNAPSHOT_VERSION: u32 = 1;

pub struct Snapshot {
    pub manifest: Manifest,
    pub redacted: Vec<RedactedRange>,
    pub settings: Settings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RedactedRange {
    pub path: String,
    #[serde(flatten)]
    pub range: Redaction,
}

/// What decided which paths the snapshot covers.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<String>,
    /// The ignore files that the capture met, if it heeded them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gitignore: Option<Vec<IgnoreFile>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub custom_policy: bool,
}

impl Settings {
    /// Reads a snapshot's JSON without its lists. A manifest taken through a handle has no version, and is read too.
    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }
        match parse::<Versioned>(json)?.version {
            None | Some(SNAPSHOT_VERSION) => parse(json),
            Some(found) => Err(Error::SnapshotVersion { found, known: SNAPSHOT_VERSION }),
        }
    }

    /// Under the default policy, a restore would remove what the capture's own left out.
    pub fn check_policy(&self, policy: &Policy, has_redact: bool) -> Result<()> {
        if self.custom_policy && !is_custom(policy, has_redact) { Err(Error::PolicyRequired) } else { Ok(()) }
    }
}

/// A workspace hash counts, since it protects a directory that a restore without it would remove.
pub fn is_custom(policy: &Policy, has_redact: bool) -> bool {
    has_redact || *policy != Policy::default()
}

impl RedactedRange {
    pub fn list_from_json(json: &str) -> Result<Vec<Self>> {
        parse(json)
    }
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::MalformedSnapshot(error.to_string()))
}
