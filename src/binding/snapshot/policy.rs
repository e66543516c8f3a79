//! Policies, and the way back to their callbacks.

use napi::bindgen_prelude::{FnArgs, Function};
use napi_derive::napi;

use crate::binding::failure::Result;
use crate::binding::value::Live;
use crate::snapshot::{Callbacks, Exclusions, Kind, Policy, is_excluded_by_default};

/// A resolved policy, less its callbacks.
#[napi(object, object_to_js = false)]
pub struct PolicyInput {
    pub workspace_hash: Option<String>,
    /// The hash that the default `exclude` was made for, if that is the policy's.
    pub default_exclude_hash: Option<String>,
    pub has_exclude: bool,
    pub has_include: bool,
}

impl From<PolicyInput> for Policy {
    fn from(input: PolicyInput) -> Self {
        let exclusions = if input.has_exclude {
            Exclusions::Callback
        } else {
            Exclusions::Default { workspace_hash: input.default_exclude_hash }
        };
        Self { workspace_hash: input.workspace_hash, exclusions, has_include: input.has_include }
    }
}

/// `(isInclude, path, isDir) => answer`. It keeps what the caller's callback throws, for the facade to
/// throw again.
pub type Ask<'call> = Function<'call, FnArgs<(bool, String, bool)>, bool>;

/// A policy's callbacks, reached through an [`Ask`]. One that cannot be reached lets nothing through.
pub struct Asker<'call>(pub Option<Ask<'call>>);

impl Asker<'_> {
    fn ask(&self, is_include: bool, path: &str, kind: Kind) -> Option<bool> {
        self.0.as_ref()?.call((is_include, path.to_owned(), kind == Kind::Dir).into()).ok()
    }
}

impl Callbacks for Asker<'_> {
    fn exclude(&mut self, path: &str, kind: Kind) -> bool {
        self.ask(false, path, kind).unwrap_or(true)
    }

    fn include(&mut self, path: &str, kind: Kind) -> bool {
        self.ask(true, path, kind).unwrap_or(false)
    }
}

#[napi(catch_unwind, ts_args_type = "path: string, workspaceHash: string | undefined")]
pub fn snapshot_excludes_by_default(path: Live, workspace_hash: Live) -> Result<bool> {
    let workspace_hash = workspace_hash.as_text();
    let workspace_hash = workspace_hash.as_ref().map(|hash| hash.to_lossy());
    Ok(is_excluded_by_default(&path.text("path")?.to_lossy(), workspace_hash.as_deref()))
}
