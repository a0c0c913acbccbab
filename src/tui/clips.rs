//! What can be copied of the selection: names in full, one command, or a whole fix.

use super::screen::Subject;
use super::state::State;
use crate::report::plans::FixText;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clip {
    /// With a capital, as it starts the notice.
    pub what: String,
    pub text: String,
}

fn clip(what: &str, text: &impl ToString) -> Clip {
    Clip { what: what.to_owned(), text: text.to_string() }
}

pub fn names(subject: &Subject, state: &State) -> Vec<Clip> {
    let cluster = state.cluster();
    let workload = subject.workload(cluster);
    let pod = subject.pod();
    let node = subject.node().or_else(|| cluster.pod(pod?)?.node.as_ref());
    let names = [
        workload.as_ref().filter(|id| !id.is_pod()).map(|id| clip("Workload", &id.local_name())),
        pod.map(|key| clip("Pod", &key.name)),
        workload.map(|id| clip("Namespace", &id.key.namespace)),
        if let Subject::Zone(zone, _) = subject { Some(clip("Zone", zone)) } else { node.map(|own| clip("Node", own)) },
    ];
    names.into_iter().flatten().collect()
}

pub fn of_fix(fix: &FixText) -> Vec<Clip> {
    let script = Some(fix.script()).filter(|lines| !lines.is_empty());
    let commands = (1..).zip(fix.single_commands());
    [clip("Fix, for a ticket", &fix.document("Fix").to_plain_text(None))]
        .into_iter()
        .chain(script.map(|lines| clip("Fix, for a shell", &lines.join("\n"))))
        .chain(commands.map(|(number, (part, text))| clip(&format!("Command {number} ({part})"), &text)))
        .collect()
}
