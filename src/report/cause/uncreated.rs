//! Words for pods that their controller may not create.

use super::{Wording, quote};
use crate::diagnosis::uncreated::{CreateFailure, QuotaLine, Uncreated};
use crate::words::{self, count};

pub fn uncreated(entry: &Uncreated) -> Wording {
    let controller = format!("{} {}", entry.controller.kind, entry.controller.key.name);
    let start = format!("{controller} can't create {}", count(entry.missing, "pod"));
    let (why, story) = match &entry.refusal {
        CreateFailure::Quota { name, lines } => {
            let numbers = |QuotaLine { resource, requested, used, limit }: &QuotaLine| {
                format!("{used} of {limit} {resource} used, and the next pod needs {requested}")
            };
            let full = words::list(lines.iter().map(|line| &line.resource));
            let numbers = lines.iter().map(numbers).collect::<Vec<_>>().join("; ");
            (format!("over its {full} quota"), format!("{start}: quota {name} has {numbers}."))
        }
        CreateFailure::QuotaNeedsAmounts { name, missing } => (
            "quota wants requests or limits".to_owned(),
            words::sentence(&format!("{start}: quota {name} requires every container to specify {missing}")),
        ),
        CreateFailure::LimitRange(message) => (
            "outside its LimitRange".to_owned(),
            quote::after(&format!("{start}, as a LimitRange forbids it"), message),
        ),
        CreateFailure::Admission(message) => (admission(message), quote::after(&start, message)),
        CreateFailure::Queued { queue, said } => {
            return Wording::new(
                format!("not created: in Kueue's queue {queue}"),
                format!("{controller} is suspended, and has no pods, until Kueue admits it from queue {queue}."),
            )
            .then_some(said.as_ref().map(|said| quote::after("Kueue says", said)));
        }
    };
    Wording::new(format!("not created: {why}"), story)
}

fn admission(message: &str) -> String {
    let named = |lead: &str| Some(message.split_once(lead)?.1.split_once('"')?.0);
    let known = [
        ("failed calling webhook \"", "can't reach webhook"),
        ("admission webhook \"", "denied by webhook"),
        ("violates PodSecurity \"", "violates PodSecurity"),
    ];
    let gist = known.into_iter().find_map(|(lead, gist)| Some(format!("{gist} {}", named(lead)?)));
    gist.unwrap_or_else(|| quote::gist(message).to_owned())
}
