//! Every cause that unpend can name, gathered from the tables of rules.

use itertools::Itertools;

use super::create_failures::CreateFailure;
use super::entry::Entry;
use super::obstacles::Obstacle;
use super::remarks::Remark;
use super::startup::Startup;
use super::waits::Wait;
use super::{agent_faults, outdated, pod, queueing, scale_up};

pub struct Section {
    pub title: &'static str,
    pub entries: Vec<&'static Entry>,
}

pub fn sections() -> Vec<Section> {
    let tables: [(&str, &[&[&[Entry]]]); 7] = [
        ("The pod was never created", &[CreateFailure::ENTRIES]),
        ("A queue or a gang has a say", &[&[queueing::ENTRIES]]),
        ("No node fits", &[Obstacle::ENTRIES, Remark::ENTRIES]),
        ("An autoscaler has a say", &[&[scale_up::ENTRIES]]),
        ("It has no node for another reason", &[Wait::ENTRIES]),
        ("It has a node", &[Startup::ENTRIES, &[outdated::ENTRIES, pod::ENTRIES]]),
        ("Further down a chain", &[&[agent_faults::ENTRIES]]),
    ];
    let section = |(title, tables): (&'static str, &[&[&'static [Entry]]])| Section {
        title,
        entries: tables.iter().copied().flatten().copied().flatten().collect_vec(),
    };
    tables.into_iter().map(section).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_entries_share_a_code_and_each_has_a_step() {
        let entries = sections().into_iter().flat_map(|section| section.entries).collect_vec();
        assert_eq!(entries.iter().map(|entry| entry.code).duplicates().collect_vec(), [""; 0]);
        for entry in entries {
            let step = entry.next_step(&[]);
            assert!(step.starts_with(char::is_uppercase) && !step.contains(['{', '}', '|']), "{}: {step}", entry.code);
        }
    }
}
