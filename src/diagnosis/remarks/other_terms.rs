//! The node affinity has alternatives beside the one in the obstacle, and none matches.

use super::rule::{Finding, RemarkRule};
use crate::diagnosis::entry::Entry;
use crate::diagnosis::obstacles::Obstacle;
use crate::engine::node_checks;
use crate::model::Time;

pub const ENTRIES: &[Entry] = &[];

#[derive(Clone, Debug, PartialEq)]
pub struct OtherTerms(usize);

impl RemarkRule for OtherTerms {
    fn recognise(finding: &Finding<'_>) -> Option<Self> {
        let Obstacle::NoSuchLabel(unmet) = finding.obstacle else { return None };
        let terms = node_checks(finding.scene.context).into_iter().filter(|(of, _)| *of == unmet.origin).count();
        (terms > 1).then(|| Self(terms - 1))
    }

    fn sentence(&self, _: Time) -> String {
        match self.0 {
            1 => "Its other term matches no node either.".to_owned(),
            others => format!("Its {others} other terms match no node either."),
        }
    }
}
