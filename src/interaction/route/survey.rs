//! What one list of outstanding asks says about the ask being answered.

use super::step::{AskId, Positions};
use crate::interaction::document::Node;
use crate::interaction::signature::{CollatorFailed, KeyOrder, Question, Signature};
use crate::js::{JsonKind, Text};

/// The ask being answered.
pub struct Target {
    pub id: Text,
    /// Known once a list has shown it to be a question.
    pub signature: Option<Signature>,
}

#[derive(Default)]
pub struct Survey {
    pub positions: Positions,
    pub duplicate_ids: Vec<AskId>,
}

impl Survey {
    /// Whether the agent is still blocked on this question, under any id.
    pub fn is_blocked(&self) -> bool {
        self.positions.answered.is_some() || !self.duplicate_ids.is_empty()
    }
}

impl Target {
    fn is(&self, ask: Node<'_>) -> bool {
        ask.get("id").is_some_and(|id| id.is(self.id.as_bytes()))
    }

    /// Notes the ask's content while it is still listed. It is gone by the time its duplicates are answered.
    pub fn learn(&mut self, asks: Node<'_>, order: &mut KeyOrder<'_>) -> Result<(), CollatorFailed> {
        let question = asks.items().find(|&ask| self.is(ask)).and_then(Question::of_ask);
        self.signature = question.map(|question| question.sign(order)).transpose()?;
        Ok(())
    }

    pub fn survey(&self, asks: Node<'_>, order: &mut KeyOrder<'_>) -> Result<Survey, CollatorFailed> {
        let mut survey = Survey::default();
        for (position, ask) in asks.items().enumerate() {
            if self.is(ask) {
                survey.positions.answered.get_or_insert(position);
            } else if let Some(signature) = &self.signature
                && let Some(question) = Question::of_ask(ask)
                && question.has(signature, order)?
            {
                survey.positions.duplicates.push(position);
                survey.duplicate_ids.push(ask.get("id").map(id_json));
            }
        }
        Ok(survey)
    }
}

/// One spelling for each string, so that ids from two lists can be compared.
fn id_json(id: Node<'_>) -> String {
    let mut json = String::new();
    match id.kind() {
        JsonKind::String => id.push_scalar(&mut json),
        _ => json.push_str(id.source()),
    }
    json
}
