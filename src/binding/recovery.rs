//! Bindings for [`crate::recovery`]. A recovery crosses as the few fields that a rule reads.

use napi_derive::napi;

use super::failure::Result;
use super::value::Live;
use crate::js::is_whitespace;
use crate::recovery::{self, Action, Availability, Cause, Decision, Freshness, Named};

fn names<T: Named>() -> Vec<&'static str> {
    T::ALL.iter().map(|variant| variant.name()).collect()
}

fn known<T: Named>(value: Live) -> Option<T> {
    T::from_utf16(&value.as_units()?.0)
}

fn required<T: Named>(value: Live, name: &str) -> Result<T> {
    known(value).ok_or_else(|| value.type_error(&format!("{name} must be one of: {}", names::<T>().join(", "))))
}

#[napi(object, object_from_js = false)]
pub struct RecoveryConstants {
    pub egress_proxy: &'static str,
    pub missing: &'static str,
    pub host_exhausted: &'static str,
    pub unrecoverable: &'static str,
    pub codes: Vec<&'static str>,
    pub actions: Vec<&'static str>,
    pub phase: &'static str,
    pub status: u32,
    pub snapshot_max_age_ms: f64,
    pub max_error_chain: u32,
    pub availabilities: Vec<&'static str>,
    /// The freshness that goes with each of `availabilities`.
    pub freshnesses: Vec<&'static str>,
    pub diagnostic_keys: Vec<&'static str>,
    pub diagnostic_paths: Vec<&'static str>,
}

#[napi(catch_unwind)]
pub fn recovery_constants() -> RecoveryConstants {
    let (diagnostic_keys, diagnostic_paths) = recovery::DIAGNOSTIC_FIELDS.into_iter().unzip();
    RecoveryConstants {
        egress_proxy: Cause::EgressProxy.name(),
        missing: Cause::Missing.name(),
        host_exhausted: Cause::HostExhausted.name(),
        unrecoverable: Cause::Unrecoverable.name(),
        codes: names::<Cause>(),
        actions: names::<Action>(),
        phase: recovery::PHASE,
        status: recovery::STATUS,
        snapshot_max_age_ms: recovery::SNAPSHOT_MAX_AGE_MS,
        max_error_chain: recovery::MAX_ERROR_CHAIN,
        availabilities: names::<Availability>(),
        freshnesses: Availability::ALL.iter().map(|availability| availability.freshness().name()).collect(),
        diagnostic_keys,
        diagnostic_paths,
    }
}

/// An index into the constants' `availabilities`.
#[napi(catch_unwind)]
pub fn assess_snapshot(exists: bool, from_sandbox_id: Live, sandbox_id: Live, created_at: f64, now: f64) -> u32 {
    let verdict =
        if exists { recovery::assess(from_sandbox_id == sandbox_id, created_at, now) } else { Availability::Missing };
    verdict as u32
}

#[napi(catch_unwind)]
pub fn is_recovery_action(value: Live) -> bool {
    known::<Action>(value).is_some()
}

#[napi(catch_unwind)]
pub fn is_recovery_code(value: Live) -> bool {
    known::<Cause>(value).is_some()
}

#[napi(catch_unwind)]
pub fn is_recovery_state(
    code: Live,
    action: Live,
    sandbox_id: Live,
    detected_at: Live,
    availability: Live,
    freshness: Live,
) -> bool {
    let is_filled =
        |value: Live| value.as_units().is_some_and(|text| !text.0.iter().all(|&unit| is_whitespace(unit.into())));
    is_recovery_code(code)
        && is_recovery_action(action)
        && is_filled(sandbox_id)
        && is_filled(detected_at)
        && known::<Availability>(availability).is_some()
        && known::<Freshness>(freshness).is_some()
}

#[napi(catch_unwind)]
pub fn mentions_snapshot_restore(message: Live) -> bool {
    message.as_units().is_some_and(|message| recovery::mentions_snapshot_restore(&message.0))
}

#[napi(catch_unwind)]
pub fn error_chain_refusal() -> String {
    format!("The error's cause and errors lead to more than {} others", recovery::MAX_ERROR_CHAIN)
}

#[napi(catch_unwind)]
pub fn recovery_message(code: Live, action: Live, availability: Live) -> Result<String> {
    Ok(recovery::message(required(code, "recovery.code")?, known(action), known(availability)))
}

#[napi(catch_unwind)]
pub fn recovery_recommended_action(code: Live, action: Live) -> Result<&'static str> {
    Ok(recovery::recommended_action(required(code, "recovery.code")?, known(action)))
}

#[napi(catch_unwind)]
pub fn uses_replacement_box_key(action: Live, box_key: Live) -> Result<bool> {
    Ok(box_key.is_truthy() && required::<Action>(action, "recovery.action")?.replacement_chosen())
}

#[napi(catch_unwind)]
pub fn should_restore_recovery(code: Live, action: Live, box_key: Live, availability: Live) -> Result<bool> {
    let cause: Cause = required(code, "recovery.code")?;
    // The action is not read, and so may be one that we do not know, when the cause already rules a restore out.
    let uses_replacement_key = cause.snapshot_usable() && uses_replacement_box_key(action, box_key)?;
    Ok(recovery::should_restore(cause, uses_replacement_key, known(availability)))
}

#[napi(object, object_from_js = false)]
pub struct RecoveryDecided {
    pub action: &'static str,
    pub records_box_key: bool,
}

/// What a decision about `sandbox_id` does to the stored recovery, if there is one.
#[napi(catch_unwind)]
pub fn decide_recovery(
    decision: Live,
    sandbox_id: Live,
    box_key: Live,
    is_stored: bool,
    stored_sandbox_id: Live,
    action: Live,
    availability: Live,
) -> Result<Option<RecoveryDecided>> {
    let decision = required(decision, "decision")?;
    if !is_stored || stored_sandbox_id != sandbox_id {
        return Ok(None);
    }
    let records_box_key = decision == Decision::Replace && box_key.is_truthy();
    let action = recovery::decide(known(action), known(availability), decision);
    Ok(action.map(|action| RecoveryDecided { action: action.name(), records_box_key }))
}

#[napi(catch_unwind)]
pub fn complete_recovery(action: Live) -> Option<&'static str> {
    recovery::complete(known(action)).map(Action::name)
}
