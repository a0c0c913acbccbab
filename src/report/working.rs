//! The working for one pod on one node: every sum and comparison behind the verdict.

use itertools::Itertools;

use super::document::{Document, Span, Table, Tone};
use super::matrix::distinct;
use crate::cluster::NodeInfo;
use crate::diagnosis::LabelHints;
use crate::diagnosis::reasons::{self, detail};
use crate::engine::{Context, Origin, Profiles, Reason, SpreadCounts, node_checks, spread_counts};
use crate::model::{Container, NAME_FIELD, OrderedBy, Resource, Resources, peak, pod_level, visible};
use crate::views::matrix::{Matrix, NodeRow};
use crate::words::{self, Scale, amount};

const MAX_HOLDERS: usize = 8;
const MAX_DOMAINS: usize = 12;

fn outcome(met: bool) -> Span {
    if met { Tone::Good.on("✓") } else { Tone::Bad.on("✗") }
}

pub fn on_node(matrix: &Matrix, profiles: &Profiles, row: &NodeRow) -> Document {
    let context = profiles.judging(&matrix.pod).context(&matrix.cluster, &matrix.pod);
    let mut document = Document::default();
    if let Some(score) = &row.score {
        document.heading(format!("It fits, with a score of {}", score.total));
        let mut table = Table::new([">SCORE", "COLUMN", "PLUGIN"]);
        score
            .by_plugin
            .iter()
            .for_each(|(plugin, part)| table.row([&part.to_string(), plugin.score_title(), plugin.name()]));
        document.table(table);
    } else {
        document.heading("Rejected by");
        for rejection in row
            .rejections
            .iter()
            .filter(|rejection| distinct(row).iter().any(|reason| std::ptr::eq(*reason, &raw const rejection.reason)))
        {
            let resource = if let Reason::Short { resource, .. } = &rejection.reason {
                format!("{resource}: ")
            } else {
                String::new()
            };
            document.labelled(Tone::Bad.on(format!("✗ {}", rejection.plugin)), resource + &detail(&rejection.reason));
        }
    }
    room(&mut document, &context, row);
    request(&mut document, &context);
    holders(&mut document, &context, row);
    taints(&mut document, &context, &row.node);
    labels(&mut document, &context, &row.node);
    volumes(&mut document, &context, row);
    for counts in spread_counts(&context, true) {
        spread(&mut document, &counts, &row.node);
    }
    neighbours(&mut document, &context, row);
    document
}

fn shortage<'a>(row: &'a NodeRow, wanted: &Resource) -> Option<&'a Reason> {
    row.rejections
        .iter()
        .map(|rejection| &rejection.reason)
        .find(|reason| matches!(reason, Reason::Short { resource, .. } if resource == wanted))
}

fn room(document: &mut Document, context: &Context<'_>, row: &NodeRow) {
    let node = &row.node;
    let usage =
        context.cluster.objects().node_metrics.named(node.name()).map(|metrics| Resources::from(&metrics.usage));
    let mut table = Table::new(["RESOURCE", ">ALLOCATABLE", ">REQUESTED", ">FREE", ">NEEDS", ">IN USE", ""]);
    let mut promised = false;
    for (resource, request) in context.resources.requests.iter() {
        let (whole, held, free) =
            (node.allocatable.get(&resource), node.totals.requests.get(&resource), node.free(&resource));
        let scale = Scale::of(&resource, [request, free, request.saturating_sub(free).max(0)]);
        let used = usage
            .as_ref()
            .filter(|_| matches!(resource, Resource::Cpu | Resource::Memory))
            .map(|usage| scale.number(usage.get(&resource)));
        let verdict = match shortage(row, &resource) {
            Some(Reason::Short { free, .. }) => {
                promised |= *free < whole - held;
                Tone::Bad.on(format!("✗ {} short", scale.number(request.saturating_sub(*free))))
            }
            _ => outcome(true),
        };
        table.row([
            resource.name().into(),
            scale.number(whole).into(),
            scale.number(held).into(),
            scale.number(free).into(),
            Tone::Strong.on(scale.number(request)),
            Tone::Dim.on(used.unwrap_or_else(|| "n/a".to_owned())),
            verdict,
        ]);
    }
    document.heading("Room");
    document.table(table);
    if promised {
        let nominated = context.cluster.nominated_to(node.name());
        document.paragraph(format!(
            "Some of what is free is promised to {}, nominated to this node.",
            words::some(nominated.map(|own| &own.pod.key), 3)
        ));
    }
}

fn request(document: &mut Document, context: &Context<'_>) {
    let spec = &context.pod.spec;
    let resources = context
        .resources
        .requests
        .iter()
        .map(|(resource, _)| resource)
        .filter(|resource| *resource != Resource::Pods)
        .collect_vec();
    if resources.is_empty() {
        return;
    }
    let mut table = Table::new(
        ["PART".to_owned()]
            .into_iter()
            .chain(resources.iter().map(|resource| format!(">{}", resource.name().to_uppercase()))),
    );
    let mut add =
        |name: String, tone: Tone, value: &dyn Fn(&Resource) -> Option<String>| {
            if resources.iter().any(|resource| value(resource).is_some()) {
                table.row([tone.on(name)].into_iter().chain(
                    resources.iter().map(|resource| tone.on(value(resource).unwrap_or_else(|| "-".to_owned()))),
                ));
            }
        };
    let of = |container: &Container, resource: &Resource| container.resources.requests.get(resource.name()).copied();
    let roles = spec
        .init_containers
        .iter()
        .map(|container| (if container.is_sidecar() { "sidecar" } else { "init" }, container));
    for (role, container) in roles.chain(spec.containers.iter().map(|container| ("container", container))) {
        add(format!("{role} {}", container.name), Tone::Plain, &|resource| {
            of(container, resource).map(|value| words::quantity(resource, value))
        });
    }
    let whole = |resource: &Resource| pod_level(&spec.resources.requests, resource, context.features);
    add("the pod as a whole, in place of these".to_owned(), Tone::Plain, &|resource| {
        whole(resource).map(|value| words::quantity(resource, value))
    });
    add("runtime overhead".to_owned(), Tone::Plain, &|resource| {
        spec.overhead.get(resource.name()).map(|value| words::quantity(resource, *value))
    });
    add("the pod's request".to_owned(), Tone::Strong, &|resource| {
        Some(amount(resource, context.resources.requests.get(resource)))
    });
    document.heading("How the request adds up");
    document.table(table);
    for resource in resources.iter().filter(|resource| whole(resource).is_none()) {
        if let Some(init) = peak(spec, |container, _| of(container, resource).unwrap_or_default()).init {
            document.paragraph(format!(
                "{resource} peaks while init container {} runs, beside the sidecars that start before it.",
                init.name
            ));
        }
    }
}

fn holders(document: &mut Document, context: &Context<'_>, row: &NodeRow) {
    let lacking = context
        .resources
        .requests
        .iter()
        .map(|(resource, _)| resource)
        .filter(|resource| shortage(row, resource).is_some());
    for resource in lacking.filter(|resource| row.node.totals.requests.get(resource) > 0) {
        let holding = row.node.pod_infos().iter().filter(|pod_info| pod_info.resources.requests.get(&resource) > 0);
        let holding =
            holding.ordered_by(|pod_info| std::cmp::Reverse(pod_info.resources.requests.get(&resource))).collect_vec();
        let scale =
            Scale::of(&resource, holding.iter().take(MAX_HOLDERS).map(|own| own.resources.requests.get(&resource)));
        let mut table = Table::new([">REQUEST", ">PRIORITY", "POD"]);
        for pod_info in holding.iter().take(MAX_HOLDERS) {
            let pod = &pod_info.pod;
            let state = if pod.is_terminating() {
                " (terminating)"
            } else if pod.is_tied_to_node() {
                " (tied to the node)"
            } else {
                ""
            };
            table.row([
                scale.number(pod_info.resources.requests.get(&resource)),
                pod.priority().to_string(),
                format!("{}{state}", pod.key),
            ]);
        }
        if holding.len() > MAX_HOLDERS {
            let rest = holding[MAX_HOLDERS..]
                .iter()
                .fold(0_i64, |sum, pod_info| sum.saturating_add(pod_info.resources.requests.get(&resource)));
            table.row(
                [scale.number(rest), String::new(), format!("{} more", holding.len() - MAX_HOLDERS)]
                    .map(|text| Tone::Dim.on(text)),
            );
        }
        document.heading(format!(
            "What holds the {}",
            if resource == Resource::Pods { "pod slots" } else { resource.name() }
        ));
        document.table(table);
    }
}

fn taints(document: &mut Document, context: &Context<'_>, node: &NodeInfo) {
    let tolerations = &context.pod.spec.tolerations;
    let mut table = Table::new(["", "TAINT", "TOLERATION"]);
    for taint in &node.node.spec.taints {
        let matching = tolerations.iter().find(|own| own.tolerates(taint, context.features));
        let near =
            || tolerations.iter().find(|own| own.nearly_tolerates(taint)).map(|own| format!("none; {own} comes close"));
        let untolerated = || if taint.repels() { "none" } else { "none, which only lowers the score" }.to_owned();
        table.row([
            outcome(matching.is_some() || !taint.repels()),
            taint.to_string().into(),
            matching.map(ToString::to_string).or_else(near).unwrap_or_else(untolerated).into(),
        ]);
    }
    if !table.rows.is_empty() {
        document.heading("Taints");
        document.table(table);
    }
}

fn labels(document: &mut Document, context: &Context<'_>, node: &NodeInfo) {
    let all = node_checks(context);
    for terms in all.chunk_by(|a, b| a.0 == b.0) {
        for (number, (origin, term)) in (1..).zip(terms) {
            let name = if *origin == Origin::NodeSelector {
                "Node selector".to_owned()
            } else {
                format!("Required {}", reasons::origin(*origin))
            };
            document.heading(if terms.len() == 1 {
                name
            } else {
                format!("{name}: term {number} of {}, of which one must hold", terms.len())
            });
            let mut table = Table::new(["", "WANTS", "NODE HAS"]);
            for check in term.checks(&node.node) {
                let mut has = check.found.map_or("no such label", |value| visible(value)).to_owned();
                if !check.met && check.rule.key != NAME_FIELD {
                    let values = LabelHints::of(context.cluster, check.rule).values;
                    let existing = words::some(
                        values.iter().map(|(value, nodes)| format!("{} ({})", visible(value), nodes.count)),
                        6,
                    );
                    has = if values.is_empty() {
                        "no such label, like every other node".to_owned()
                    } else {
                        format!("{has}; the cluster has {existing}")
                    };
                }
                table.row([outcome(check.met), check.rule.to_string().into(), has.into()]);
            }
            document.table(table);
        }
    }
}

fn volumes(document: &mut Document, context: &Context<'_>, row: &NodeRow) {
    let objects = context.cluster.objects();
    let mut table = Table::new(["", "CLAIM", "CLASS", "VOLUME"]);
    for key in context.pod.claims() {
        let claim = objects.pvcs.get(&key);
        let volume = match claim.map(|claim| claim.spec.volume_name.non_empty()) {
            None => "the PVC was not found".to_owned(),
            Some(None) => "none yet".to_owned(),
            Some(Some(name)) => objects.pvs.named(name).map_or_else(
                || format!("{name}, not found"),
                |volume| format!("{name}, usable {}", reasons::place(volume)),
            ),
        };
        let met = !row.rejections.iter().any(|rejection| rejection.reason.claim() == Some(&key.name));
        table.row([
            outcome(met),
            key.name.as_str().into(),
            claim.and_then(|claim| claim.class()).map_or("-", |class| class).into(),
            volume.into(),
        ]);
    }
    if !table.rows.is_empty() {
        document.heading(
            row.node
                .node
                .zone()
                .map_or_else(|| "Volumes".to_owned(), |zone| format!("Volumes (this node is in {zone})")),
        );
        document.table(table);
    }
}

fn spread(document: &mut Document, counts: &SpreadCounts, node: &NodeInfo) {
    let rule = &counts.constraint;
    let selector = rule.label_selector.as_ref().map_or_else(|| "nothing".to_owned(), ToString::to_string);
    document.heading(format!("Spread of {selector} over {}", rule.topology_key));
    let Some(own) = node.labels().get(&rule.topology_key) else {
        return document.labelled(outcome(false), "The node has no such label.");
    };
    let count = counts.count(own);
    let min = counts.min();
    let floor = if counts.lacks_domains() { " (zero, as there are fewer domains than minDomains)" } else { "" };
    let sum = format!(
        "{count} in {own} + {} for this pod - {min} in the emptiest{floor} = skew {}; maxSkew is {}.",
        counts.own,
        count + counts.own - min,
        rule.max_skew
    );
    document.labelled(outcome(counts.allows(count, min)), sum);
    let mut table = Table::new([">PODS", "DOMAIN"]);
    for (domain, count) in
        counts.sorted().into_iter().ordered_by(|(domain, count)| (*domain != own, *count)).take(MAX_DOMAINS)
    {
        table.row([count.to_string(), format!("{domain}{}", if domain == own { " (this node)" } else { "" })]);
    }
    document.table(table);
}

fn neighbours(document: &mut Document, context: &Context<'_>, row: &NodeRow) {
    let affinity = &context.pod.spec.affinity;
    let mut table = Table::new(["", "RULE", "HERE"]);
    let reasons = || row.rejections.iter().map(|rejection| &rejection.reason);
    for (near, term) in affinity
        .pod_affinity
        .required
        .iter()
        .map(|term| (true, term))
        .chain(affinity.pod_anti_affinity.required.iter().map(|term| (false, term)))
    {
        let broken = reasons().find(|reason| match reason {
            Reason::NoNeighbour { term: failed, .. } => near && failed == term,
            Reason::Avoids { term: failed, .. } => !near && failed == term,
            _ => false,
        });
        let rule = format!(
            "{} {} {} {}",
            if near { "same" } else { "other" },
            words::domain(&term.topology_key),
            if near { "as" } else { "than" },
            reasons::selection(term)
        );
        table.row([
            outcome(broken.is_none()),
            rule.into(),
            broken.map_or_else(|| "holds".to_owned(), reasons::brief).into(),
        ]);
    }
    for reason in reasons() {
        if let Reason::RepelledBy { term, other, .. } = reason {
            let rule =
                format!("{} avoids {}", context.cluster.workload_of(other).local_name(), reasons::selection(term));
            table.row([outcome(false), rule.into(), reasons::brief(reason).into()]);
        }
    }
    if !table.rows.is_empty() {
        document.heading("Other pods");
        document.table(table);
    }
}
