//! The instance types to go by where no catalogue is given: those that nodes prove, those that pools name, and a ladder
//! of sizes that stands for all others. The ladder errs towards a type that fits.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::hardware::{ACCELERATORS, ADDRESSES, Ec2Name, Hardware, by_name, memory_per_cpu};
use super::host::Host;
use super::provider::{AWS, AZURE, EKS_AUTO_MODE, PROVIDERS};
use crate::cluster::Cluster;
use crate::model::{
    ARCH_LABEL, Evidence, INSTANCE_TYPE_LABEL, InstanceType, InstanceTypes, RequirementSet, Resource, Resources, Text,
    ValueSet,
};

/// Each stands for the sizes above the one before it.
const RUNGS: [i64; 10] = [2, 4, 8, 16, 32, 48, 64, 96, 128, 192];
const MEMORY_PER_CPU: [i64; 5] = [2, 4, 8, 16, 32];
const GPUS: [i64; 3] = [1, 4, 8];
const PLAIN_CATEGORIES: [&str; 7] = ["c", "m", "r", "t", "F", "D", "E"];
/// The sizes that every family of the categories c, m and r has.
const COMMON_SIZES: [&str; 4] = ["large", "xlarge", "2xlarge", "4xlarge"];

pub fn estimate(cluster: &Cluster, hosts: &[Host]) -> Arc<InstanceTypes> {
    thread_local! {
        /// A search for fixes asks for the same ones thousands of times, and they take longer to index than to use.
        static LAST: Cell<Option<Arc<InstanceTypes>>> = const { Cell::new(None) };
    }
    let named = named_types(cluster, hosts);
    let is_same = |known: &Arc<InstanceTypes>| known.types().iter().filter(|own| !own.name.is_empty()).eq(&named);
    let known = LAST.take().filter(is_same);
    let types =
        known.unwrap_or_else(|| Arc::new(InstanceTypes::new(named.into_iter().chain(ladder()).collect(), Vec::new())));
    LAST.set(Some(types.clone()));
    types
}

fn named_types(cluster: &Cluster, hosts: &[Host]) -> Vec<InstanceType> {
    let mut named = BTreeMap::new();
    for host in hosts.iter().filter(|host| host.pool.is_some()) {
        if let Some(name) = host.labels.get(INSTANCE_TYPE_LABEL).filter(|name| !named.contains_key(*name)) {
            named.insert(name.clone(), seen(name, host));
        }
    }
    let rows = cluster.objects().node_pools.iter().flat_map(|pool| &pool.template().requirements);
    for name in rows.filter(|row| names_types(&row.key) && row.operator == "In").flat_map(|row| &row.values) {
        let family = Ec2Name::parse(name).filter(|own| ["c", "m", "r"].contains(&own.category()));
        let siblings =
            family.iter().flat_map(|own| COMMON_SIZES.map(|size| Text::from(format!("{}.{size}", own.family))));
        for name in siblings.chain([name.clone()]) {
            if !named.contains_key(&name) {
                named.extend(by_name(&name).map(|own| (name, own)));
            }
        }
    }
    named.into_values().collect()
}

pub fn names_types(key: &str) -> bool {
    key == INSTANCE_TYPE_LABEL || key.strip_prefix(AZURE.prefix) == Some("name")
}

/// What naming families says about the category and the architecture, by which the ladder goes.
pub fn implied(requirements: &RequirementSet) -> RequirementSet {
    let mut all = RequirementSet::default();
    for provider in [&AWS, &EKS_AUTO_MODE] {
        let Some(families) = requirements.get(&provider.label("family")).and_then(ValueSet::listed) else { continue };
        let names = || families.iter().map(|family| Ec2Name { family, size: "" });
        all.narrow(&provider.label("category"), &ValueSet::of(names().map(|own| own.category().into())));
        all.narrow(&ARCH_LABEL.into(), &ValueSet::of(names().map(|own| own.arch().into())));
    }
    all
}

fn seen(name: &Text, host: &Host) -> InstanceType {
    let describes_type = |key: &str| {
        [INSTANCE_TYPE_LABEL, ARCH_LABEL].contains(&key) || PROVIDERS.iter().any(|own| key.starts_with(own.prefix))
    };
    let mut labels = by_name(name).map(|own| own.labels).unwrap_or_default();
    for (key, value) in host.labels.iter().filter(|(key, _)| describes_type(key)) {
        labels.replace(key, ValueSet::only(value.clone()));
    }
    // What a device plugin adds to a node, the next one isn't known to have.
    let is_known = |resource: &Resource| match resource {
        Resource::Scalar(name) => ACCELERATORS.iter().chain(&ADDRESSES).any(|known| name == known),
        _ => true,
    };
    let known = |amounts: &Resources| amounts.iter().filter(|(resource, _)| is_known(resource)).collect();
    let (capacity, allocatable) = (known(&host.capacity), known(&host.allocatable));
    InstanceType { name: name.clone(), labels, capacity, allocatable, offerings: Vec::new(), evidence: Evidence::Seen }
}

fn ladder() -> impl Iterator<Item = InstanceType> {
    let ranges = || [0].into_iter().chain(RUNGS).tuple_windows::<(_, _)>();
    let plain = ranges().cartesian_product(MEMORY_PER_CPU).map(|(cpus, memory)| rung(cpus, memory, (0, 0)));
    let gpus = [0].into_iter().chain(GPUS).tuple_windows::<(_, _)>();
    plain.chain(
        ranges()
            .skip(1)
            .cartesian_product(gpus)
            .flat_map(|(cpus, gpus)| [4, 16].map(|memory| rung(cpus, memory, gpus))),
    )
}

/// The ranges leave out their starts.
fn rung((below, cpus): (i64, i64), memory: i64, (fewer, gpus): (i64, i64)) -> InstanceType {
    let devices = ACCELERATORS.map(|name| (Text::constant(name), gpus)).into();
    let hardware = Hardware { cpus, memory_mib: cpus * memory * 1024, pods: None, devices };
    let range = |above: i64, max: i64| ValueSet::between(Some(above + 1), Some(max));
    let is_other = |category: &&str| gpus > 0 || memory_per_cpu(category) != Some(memory);
    let categories = ValueSet::all_but(PLAIN_CATEGORIES.into_iter().filter(is_other).map(Text::constant));
    let mut own = vec![
        ("cpu", range(below, cpus)),
        ("memory", range(below * memory * 1024, hardware.memory_mib)),
        ("gpu-count", if gpus > 0 { range(fewer, gpus) } else { ValueSet::default() }),
    ];
    if gpus == 0 {
        own.extend(["gpu-name", "gpu-manufacturer"].map(|key| (key, ValueSet::default())));
    }
    let mut labels = RequirementSet::default();
    for provider in PROVIDERS {
        for (key, values) in &own {
            labels.replace(&provider.label(key), values.clone());
        }
        labels.replace(&provider.label(if *provider == AZURE { "family" } else { "category" }), categories.clone());
        labels.replace(&provider.label("size"), sizes(below, cpus));
    }
    hardware.instance_type(Text::default(), labels, Evidence::Estimated)
}

fn sizes(below: i64, cpus: i64) -> ValueSet {
    let names: Vec<String> = match cpus {
        2 => ["nano", "micro", "small", "medium", "large"].map(str::to_owned).into(),
        4 => vec!["xlarge".to_owned()],
        _ => (below / 4 + 1..=cpus / 4).map(|times| format!("{times}xlarge")).collect(),
    };
    let metal = (cpus >= 64).then(|| "metal".to_owned());
    ValueSet::of(names.into_iter().chain(metal).map(Text::from))
}
