//! What this build can do.

use napi_derive::napi;

/// Why `feature`, which needs a disk or a database, cannot run in this build.
#[napi(catch_unwind)]
pub fn refuse_without_disk(feature: String) -> Option<String> {
    cfg!(target_family = "wasm").then(|| {
        format!(
            "{feature} needs a disk or a database, which turnkeep's WebAssembly build does not have. \
             Call it from Node, Bun or Deno on a platform with a native build."
        )
    })
}

/// Compared with the facade's, since the two arrive in different packages.
#[napi(catch_unwind)]
pub fn core_version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}
