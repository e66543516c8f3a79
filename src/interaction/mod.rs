//! Questions that block an agent's turn: their wire format, their answers, and the route that delivers an answer.

pub mod answer;
pub mod contract;
pub mod document;
pub mod limits;
pub mod object;
pub mod request;
pub mod route;
pub mod session;
pub mod sidecar;
pub mod signature;

mod scrub;
