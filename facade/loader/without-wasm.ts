export const WITHOUT_WASM: string =
  'this copy of turnkeep was packed without its WebAssembly build. ' +
  "Pack it again where Rust's wasm32-unknown-unknown target is installed (rustup target add wasm32-unknown-unknown)."
