use std::cell::Cell;

use napi::bindgen_prelude::Function;
use napi_derive::napi;

use crate::binding::failure::{Failure, Result};
use crate::interaction::object::positions_json;
use crate::interaction::signature::{self, CollatorFailed, KeyOrder, KnownOrders, SignatureError};

/// The facade's side of [`signature::Collate`].
pub type Collator<'call> = Function<'call, String, Vec<u32>>;

thread_local! {
    /// Taken out while in use, so that a collator which calls back in finds an empty one.
    static KNOWN_ORDERS: Cell<KnownOrders> = Cell::default();
}

pub fn with_key_order<T>(collator: &Collator<'_>, job: impl FnOnce(&mut KeyOrder<'_>) -> T) -> T {
    let mut known = KNOWN_ORDERS.take();
    let mut collate = |keys: &str| collator.call(keys.to_owned()).map_err(|_| CollatorFailed);
    let result = job(&mut KeyOrder { known: &mut known, collate: &mut collate });
    KNOWN_ORDERS.set(known);
    result
}

/// `question` is `{ title, body, fields }`, as JSON.
#[napi(catch_unwind)]
pub fn interaction_signature(
    question: String,
    #[napi(ts_arg_type = "(keys: string) => number[]")] collator: Collator<'_>,
) -> Result<String> {
    with_key_order(&collator, |order| signature::sign(&question, order)).map_err(failure)
}

/// Takes and gives a JSON array.
#[napi(catch_unwind)]
pub fn interaction_repeated_titles(titles: String) -> Result<String> {
    signature::repeated_titles(&titles).map(|positions| positions_json(&positions)).map_err(failure)
}

fn failure(error: SignatureError) -> Failure {
    match error {
        SignatureError::Unreadable(_) => Failure::out_of_range(error),
        SignatureError::NotText | SignatureError::Collator(_) => Failure::wrong_type(error),
    }
}
