//! Any other answer of the API server, such as a webhook's.

use super::rule::{CreateFailureRule, Shortage, Subject};
use crate::model::Text;
use crate::words::{Wording, quote};

#[derive(Clone, Debug, PartialEq)]
pub struct Denied(Text);

impl CreateFailureRule for Denied {
    fn code(&self) -> &'static str {
        "admission-denied"
    }

    fn recognise(shortage: &Shortage<'_>) -> Option<Self> {
        shortage.reason().map(|reason| Self(reason.into()))
    }

    fn words(&self, subject: &Subject) -> Wording {
        Wording::new(gist(&self.0), quote::after(&subject.cant_create, &self.0))
    }
}

fn gist(message: &str) -> String {
    let named = |lead: &str| Some(message.split_once(lead)?.1.split_once('"')?.0);
    let known = [
        ("failed calling webhook \"", "can't reach webhook"),
        ("admission webhook \"", "denied by webhook"),
        ("violates PodSecurity \"", "violates PodSecurity"),
    ];
    let gist = known.into_iter().find_map(|(lead, gist)| Some(format!("{gist} {}", named(lead)?)));
    gist.unwrap_or_else(|| quote::gist(message).to_owned())
}
