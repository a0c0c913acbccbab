//! Whether a node is coming, and why not, in words.

use itertools::Itertools;

use crate::addons::autoscaling::{
    Affinity, Doubt, Headroom, LastWord, Limit, Limited, NewNode, Obstacle, Outcome, PoolVerdict, Prospect, Stall,
};
use crate::cluster::Gap;
use crate::diagnosis::reasons;
use crate::model::{Kind, OrderedBy, Resource, Text, Time, ValueSet};
use crate::words::{self, Scale, age, agree, capitalised, count, quote, sentence};

const MAX_DOMAINS: usize = 6;

/// The answer to "is a node coming?".
pub struct Answer {
    /// After the label `New node`, and as the start of a sentence of its own.
    leads: [&'static str; 2],
    /// It ends in a full stop.
    pub rest: String,
}

impl Answer {
    pub fn of(prospect: &Prospect, now: Time) -> Self {
        const COMING: [&str; 2] = ["on its way", "A node is on its way"];
        const NONE: [&str; 2] = ["none is coming", "No node is coming"];
        const IN_VAIN: [&str; 2] = ["won't do", "The node that is counted on won't do"];

        let name = prospect.autoscaler.name;
        let (leads, text) = match (&prospect.outcome, &prospect.stall) {
            (Outcome::Blocked | Outcome::HasRoom(_), Some(own)) | (_, Some(own @ Stall::Overdue(_))) => {
                (NONE, stall(prospect, own, now))
            }
            (_, Some(own)) => (IN_VAIN, stall(prospect, own, now)),
            (Outcome::Launch(node) | Outcome::Waits(node), None) => (COMING, coming(prospect, node, now)),
            (Outcome::HasRoom(node), None) => {
                (["none is needed", "No new node is needed"], format!("{name} finds room on {node}"))
            }
            (Outcome::Refused { .. }, None) => (NONE, refusal(prospect)),
            (Outcome::Ignored(why), None) => (NONE, format!("{name} ignores the pod, as {why}")),
            (Outcome::Said(word), None) => (if word.is_node_coming { COMING } else { NONE }, said(word, now)),
            (Outcome::Blocked | Outcome::Unknown, None) => {
                let rest = sentence(&format!("{name} has said nothing, and {}", doubts(prospect).join("; ")));
                return Self { leads: ["unknown", "Whether a node is coming is unknown"], rest };
            }
        };
        let doubts = doubts(prospect);
        let doubts = if doubts.is_empty() { String::new() } else { format!(" Not certain: {}.", doubts.join("; ")) };
        Self { leads, rest: sentence(&text) + &doubts }
    }

    pub fn line(&self) -> String {
        format!("{}: {}", self.leads[0], self.rest)
    }

    pub fn sentence(&self) -> String {
        format!("{}: {}", self.leads[1], self.rest)
    }
}

/// For a row of a table. `None` if it has nothing to add.
pub fn headline(prospect: &Prospect) -> Option<String> {
    let name = prospect.autoscaler.short_name;
    Some(match (&prospect.stall, &prospect.outcome) {
        (Some(Stall::ControllerDown(_) | Stall::ControllerSilent(_)), _) => format!("{name} is down"),
        (Some(Stall::ClusterUnhealthy), _) => format!("{name} has paused"),
        (Some(Stall::LaunchFailed { .. }), _) => format!("a failed launch blocks {name}"),
        (Some(Stall::NoCapacity { pool, .. }), _) => format!("the cloud has no stock for {}", prospect.title(pool)),
        (Some(Stall::NotRegistered { pool, .. } | Stall::PoolFailing { pool, .. }), _) => {
            format!("new nodes of {} don't join", prospect.title(pool))
        }
        (Some(Stall::NotReady { .. }), _) => "its new node never got ready".to_owned(),
        (Some(Stall::StartupTaint { taint, .. }), _) => format!("its new node keeps the taint {}", taint.key),
        (Some(Stall::UndeclaredTaint { taint, .. }), _) => format!("new nodes get the undeclared taint {}", taint.key),
        (Some(Stall::ResourceMissing { resource, .. }), _) => format!("its new node never got {resource}"),
        (Some(Stall::NodeRefused(_)), _) => format!("{name} counts on a node that won't take it"),
        (Some(Stall::WrongNode(_)), _) => "a new node won't help".to_owned(),
        (Some(Stall::Overdue(_)), _) => "new node overdue".to_owned(),
        (None, _) if prospect.is_coming() => "a node is on its way".to_owned(),
        (None, Outcome::Said(word)) => format!("{name}: {}", word.gist.unwrap_or("won't add a node")),
        (None, Outcome::Ignored(_)) => format!("{name} ignores it"),
        (None, Outcome::Refused { .. }) => match prospect.closest().filter(|pool| pool.would_do()) {
            Some(pool) => format!("{} {}", prospect.title(&pool.name), state(pool)),
            None => format!("no {} fits", prospect.autoscaler.pool_noun),
        },
        (None, _) => return None,
    })
}

/// The headline, with fewer words for the commonest of them.
pub fn gist(prospect: &Prospect) -> Option<String> {
    let is_full = |pool: &&PoolVerdict| prospect.stall.is_none() && pool.obstacles == [Obstacle::Limit];
    match prospect.closest().filter(is_full) {
        Some(pool) => Some(format!("pool {} is full", pool.name.rsplit('/').next().unwrap_or_default())),
        None => headline(prospect),
    }
}

fn state(pool: &PoolVerdict) -> String {
    let reached = pool.headroom.iter().flat_map(Headroom::reached).next();
    match (pool.obstacles.first(), reached.map(|limit| &limit.of)) {
        (Some(Obstacle::NotReady(_)), _) => "is not ready".to_owned(),
        (Some(Obstacle::Backoff(_)), _) => "is backing off".to_owned(),
        (Some(Obstacle::ClusterLimit(_)), _) => "would pass the cluster's limit".to_owned(),
        (_, Some(Limited::Resource(resource))) => format!("is at its {resource} limit"),
        _ => "is at its limit of nodes".to_owned(),
    }
}

fn coming(prospect: &Prospect, node: &NewNode, now: Time) -> String {
    let pool = prospect.title(&node.pool);
    let Some(flight) = &node.in_flight else {
        let sort = match node.instance_types.as_deref() {
            Some([only]) => format!(" ({only})"),
            Some([cheapest, ..]) => format!(" ({cheapest} or larger)"),
            _ => String::new(),
        };
        let zone = node.zones.iter().exactly_one().map(|zone| format!(" in {zone}")).unwrap_or_default();
        return format!("{} should add a node to {pool}{sort}{zone} within seconds", prospect.autoscaler.name);
    };
    let name = flight.name.non_empty().map_or("a node", Text::as_str);
    let sort = node.node.instance_type().into_iter().chain(node.node.zone()).join(" in ");
    let sort = if sort.is_empty() { sort } else { format!(" ({sort})") };
    match flight.since {
        Some(_) => format!("{name} of {pool}{sort} has been {} for {}", flight.stage, age(flight.since, now)),
        None => format!("{name} of {pool}{sort} is {}", flight.stage),
    }
}

fn said(word: &LastWord, now: Time) -> String {
    let when = word.time.map(|time| format!(" {} ago", age(Some(time), now))).unwrap_or_default();
    quote::after(&format!("{} said{when}", word.autoscaler.name), &word.detail)
}

/// As a clause.
pub fn stall(prospect: &Prospect, stall: &Stall, now: Time) -> String {
    let name = prospect.autoscaler.name;
    let lasting =
        |since: &Option<Time>| since.map(|since| format!(" after {}", age(Some(since), now))).unwrap_or_default();
    let waits = format!("{name} waits for it, and launches no other");
    match stall {
        Stall::ControllerDown(id) => format!("{name} is down, as {id} has no ready pod"),
        Stall::ControllerSilent(time) => {
            format!("{name} has not written its status for {}, so it is down or hangs", age(Some(*time), now))
        }
        Stall::ClusterUnhealthy => format!("{name} does nothing while more than 45% of the nodes are unready"),
        Stall::LaunchFailed { claim, said } => quote::after(
            &format!("{name} launches nothing, for any pool, while NodeClaim {claim} fails to launch"),
            said,
        ),
        Stall::NoCapacity { pool, said } => {
            quote::after(&format!("the cloud has no stock for {}", prospect.title(pool)), said)
        }
        Stall::NotRegistered { claim, pool, since } => {
            let machine = claim.as_ref().map_or_else(|| "a machine".to_owned(), |claim| format!("NodeClaim {claim}"));
            format!(
                "{machine} of {} was launched, and has not joined the cluster{}",
                prospect.title(pool),
                lasting(since)
            )
        }
        Stall::PoolFailing { pool, said } => quote::after(
            &format!("the last nodes of {} never came up, and the next is likely to fail too", prospect.title(pool)),
            said,
        ),
        Stall::NotReady { node, since } => format!("{node} is still not ready{}; {waits}", lasting(since)),
        Stall::StartupTaint { node, taint, since } => {
            format!("{node} still has the taint {taint}{}; {waits}", lasting(since))
        }
        Stall::ResourceMissing { node, resource, since } => {
            format!("{node} still offers no {resource}{}; {waits}", lasting(since))
        }
        Stall::UndeclaredTaint { pool, node, taint } => format!(
            "{node} came up with the taint {taint}, which {} doesn't declare, so {name} launches one node after another",
            prospect.title(pool)
        ),
        Stall::NodeRefused(node) => {
            format!("{name} takes {node} to have room for the pod, which the scheduler refuses there")
        }
        Stall::WrongNode(key) => format!(
            "{name} overlooks what the pod or its disk asks of {key}, so the scheduler will refuse the new node too"
        ),
        Stall::Overdue(since) => match &prospect.outcome {
            Outcome::Said(word) => format!(
                "{name} asked for a node {} ago ({}), and it should be here by now",
                age(Some(*since), now),
                word.detail
            ),
            _ => format!("{name} should add a node by all that can be seen, and has not in {}", age(Some(*since), now)),
        },
    }
}

/// The nearest pool, and the next if it is about as near.
fn refusal(prospect: &Prospect) -> String {
    let mut pools = prospect.pools().iter().ordered_by(|pool| pool.distance());
    let Some(first) = pools.next() else {
        return format!("{} has no {}", prospect.autoscaler.name, prospect.autoscaler.pool_noun);
    };
    let second = pools.next().filter(|pool| !first.would_do() && pool.distance() <= first.distance() + 1);
    let text = [first]
        .into_iter()
        .chain(second)
        .map(|pool| sentence(&format!("{} {}", prospect.title(&pool.name), detail(pool))));
    let lost = matches!(prospect.outcome, Outcome::Refused { loses_term: true, .. }).then(|| {
        format!(
            "An earlier term of its node affinity would do, but {} drops that before any preference.",
            prospect.autoscaler.name
        )
    });
    let none_fits = (!first.would_do() && prospect.pools().len() > 1)
        .then(|| format!("no {} fits.", prospect.autoscaler.pool_noun));
    let sentences = none_fits.into_iter().chain(text).enumerate();
    sentences.map(|(index, text)| if index == 0 { text } else { capitalised(&text) }).chain(lost).join(" ")
}

/// To follow the pool's name.
pub fn detail(pool: &PoolVerdict) -> String {
    pool.obstacles.iter().map(|own| obstacle(own, pool)).join("; also ")
}

fn obstacle(obstacle: &Obstacle, pool: &PoolVerdict) -> String {
    match obstacle {
        Obstacle::NotReady(why) => format!("launches nothing, as {why}"),
        Obstacle::NotChosen => "is not a pool that the pod selects".to_owned(),
        Obstacle::Backoff(said) => {
            quote::after("is backing off after a failure", said).trim_end_matches('.').to_owned()
        }
        Obstacle::Limit => pool.headroom.as_ref().map_or_else(|| "is at its limit".to_owned(), limits),
        Obstacle::ClusterLimit(flag) => format!("would take the cluster past {flag}"),
        Obstacle::Taint(taint, None) => format!("has the taint {taint}, which the pod doesn't tolerate"),
        Obstacle::Taint(taint, Some(node)) => {
            format!("is taken to have the taint {taint}, as its one node, {node}, has it")
        }
        Obstacle::HostPort { port, daemon } => {
            format!("runs DaemonSet {daemon}, which takes host port {port} on every node")
        }
        Obstacle::Label { key, wanted, offered, claim } => {
            let who = claim.as_ref().map_or_else(|| "the pod".to_owned(), |claim| format!("PVC {claim}"));
            match offered {
                Some(offered) => format!("has {key} {offered}, where {who} needs {wanted}"),
                None if wanted.listed().is_some() => format!("sets no label {key}, which {who} needs to be {wanted}"),
                None => format!("sets no label {key}, which {who} needs"),
            }
        }
        Obstacle::Topology { rule, key, counts, offered } => topology(*rule, key, counts, offered.as_ref()),
        Obstacle::NoInstanceType(labels) if labels.is_empty() => {
            "has requirements that no instance type meets".to_owned()
        }
        Obstacle::NoInstanceType(labels) => {
            format!(
                "has no instance type with {}",
                words::list(labels.iter().map(|(key, values)| format!("{key} {values}")))
            )
        }
        Obstacle::TooLarge { resource, allocatable: 0, .. } => format!("has no instance type with {resource}"),
        Obstacle::TooLarge { resource, request, daemons, allocatable, instance_type } => {
            let largest = instance_type.non_empty().map_or("its largest type", Text::as_str);
            let missing = request.saturating_add(*daemons).saturating_sub(*allocatable);
            let scale = Scale::of(resource, [*request, *daemons, *allocatable, missing]);
            let beside =
                if *daemons > 0 { format!(" beside {} for DaemonSets", scale.number(*daemons)) } else { String::new() };
            let what = if *resource == Resource::Pods { "pod slots" } else { resource.name() };
            format!(
                "is too small: {largest} has {} {what}, and the pod needs {}{beside}",
                scale.number(*allocatable),
                scale.number(*request)
            )
        }
        Obstacle::WrongShape => "has no instance type with enough of every resource at once".to_owned(),
        Obstacle::MinValues { key, wanted, found } => {
            format!(
                "wants {wanted} values of {key} to choose from (minValues), and the types that would do have {found}"
            )
        }
        Obstacle::Filter(reason) => format!("has nodes that the scheduler would refuse ({})", reasons::brief(reason)),
        Obstacle::DeviceClaims => "launches nothing for a pod with device claims".to_owned(),
        Obstacle::Unseen => "has no node that shows what the next would be like".to_owned(),
    }
}

fn limits(headroom: &Headroom) -> String {
    let describe = |limit: &Limit| {
        let (max, name) = (limit.of.amount(limit.max), limit.of.name());
        match limit.left() {
            _ if limit.of == Limited::Nodes => {
                format!("is at its limit of {}", count(limit.max.try_into().unwrap_or(0), "node"))
            }
            0 => format!("is at its limit of {max} {name}"),
            ..0 => format!("is at its limit of {max} {name} ({} in use)", limit.of.amount(limit.used)),
            left => {
                let needed = limit.of.amount(limit.of.share(&headroom.capacity));
                format!(
                    "has {} left of its limit of {max} {name}, where a node for the pod takes {needed}",
                    limit.of.amount(left)
                )
            }
        }
    };
    headroom.reached().map(describe).join(", and ")
}

fn topology(rule: Affinity, key: &str, counts: &[(Text, i64)], offered: Option<&ValueSet>) -> String {
    let domain = words::domain(key);
    let counted = counts.iter().take(MAX_DOMAINS).map(|(domain, count)| format!("{domain}={count}")).join(", ");
    let counted = if counted.is_empty() { counted } else { format!(" (pods: {counted})") };
    let only = offered
        .filter(|own| own.listed().is_some() && domain != "node")
        .map(|own| format!("has only {own}, so it "))
        .unwrap_or_default();
    match rule {
        Affinity::Spread => format!("{only}has no {domain} that the pod's spread allows{counted}"),
        Affinity::Apart => format!("{only}has no {domain} without a pod that anti-affinity keeps it from{counted}"),
        Affinity::Near => format!("{only}has no new {domain} with a pod that it must be near{counted}"),
    }
}

/// Each a clause.
pub fn doubts(prospect: &Prospect) -> Vec<String> {
    let doubt = |doubt: &Doubt| match doubt {
        Doubt::InstanceTypes => "no --instance-types were given".to_owned(),
        Doubt::Offerings => "the list of types doesn't say where each is sold".to_owned(),
        Doubt::Flags => "the autoscaler's flags can't be seen".to_owned(),
        Doubt::Template(pool) => format!("{} has no node to go by", prospect.title(pool)),
        Doubt::MixedPool(pool) => format!("the nodes of {} differ", prospect.title(pool)),
        Doubt::Choice => "another pool may be picked".to_owned(),
        Doubt::NewPools => "the cloud may create a pool by itself".to_owned(),
        Doubt::Gap(_, Gap::Failed(why)) => why.to_string(),
        Doubt::Gap(kind, gap) => {
            let (what, count) = match kind {
                Kind::AutoscalerStatus => ("status ConfigMap".to_owned(), 1),
                kind => (format!("{}s", kind.api().kind), 2),
            };
            let state = match gap {
                Gap::NotInFiles => format!("{} not in the files", agree(count, "is", "are")),
                Gap::Loading => format!("{} still loading", agree(count, "is", "are")),
                _ => "may not be read".to_owned(),
            };
            format!("its {what} {state}")
        }
    };
    let all = prospect.doubts.iter().map(doubt).unique().collect_vec();
    if all.len() > 3 { vec![words::some(all, 2)] } else { all }
}
