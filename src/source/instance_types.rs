//! Reading a file of instance types: unpend's own catalogue, or what EC2 says of its types.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::wire::{json, lenient};
use crate::addons::{CAPACITY_TYPE_LABEL, Hardware};
use crate::model::{
    Evidence, INSTANCE_TYPE_LABEL, InstanceType, InstanceTypes, Labels, Offering, Quantity, RequirementSet, Resource,
    ResourceList, Resources, Text, ValueSet, ZONE_LABEL,
};

/// Several times what any cloud sells.
const MAX_TYPES: usize = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "expected a catalogue with a list \"instanceTypes\", or the JSON of `aws ec2 describe-instance-types` with its list \"InstanceTypes\""
    )]
    UnknownForm,
    #[error("{0}; mend or remove that entry")]
    Malformed(String),
    #[error("it lists no instance types")]
    Empty,
    #[error("it lists {0} instance types, and unpend takes up to {MAX_TYPES}")]
    TooMany(usize),
    #[error("it lists {0} twice; remove one")]
    Twice(Text),
    #[error("it is only the first page of the types; save them again without --max-items or --no-paginate")]
    Partial,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Catalogue {
    #[serde(default)]
    well_known_labels: Vec<Text>,
    instance_types: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: Text,
    cpu: Quantity,
    memory: Quantity,
    pods: Quantity,
    #[serde(default)]
    resources: ResourceList,
    #[serde(default)]
    overhead: ResourceList,
    #[serde(default)]
    labels: Labels,
    #[serde(default)]
    offerings: Vec<ListedOffering>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ListedOffering {
    zone: Text,
    capacity_type: Text,
    #[serde(default)]
    price: Quantity,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Ec2Reply {
    instance_types: Vec<Ec2Type>,
    next_token: Option<Text>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Ec2Type {
    instance_type: Text,
    v_cpu_info: Ec2Cpus,
    memory_info: Ec2Memory,
    #[serde(default)]
    processor_info: Ec2Processor,
    network_info: Option<Ec2Network>,
    #[serde(default)]
    gpu_info: Ec2Gpus,
    #[serde(default)]
    neuron_info: Ec2Neuron,
    #[serde(default)]
    supported_usage_classes: Vec<Text>,
}

#[derive(Deserialize)]
struct Ec2Cpus {
    #[serde(rename = "DefaultVCpus")]
    count: u16,
}

#[derive(Deserialize)]
struct Ec2Memory {
    #[serde(rename = "SizeInMiB")]
    mib: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Ec2Processor {
    supported_architectures: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Ec2Network {
    maximum_network_interfaces: u16,
    ipv4_addresses_per_interface: u16,
    network_cards: Vec<Ec2Network>,
    efa_info: Ec2Efa,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Ec2Efa {
    maximum_efa_interfaces: u16,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Ec2Gpus {
    gpus: Vec<Ec2Device>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Ec2Neuron {
    neuron_devices: Vec<Ec2Device>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Ec2Device {
    name: Text,
    manufacturer: Text,
    count: u16,
    core_info: Ec2Cores,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Ec2Cores {
    count: u16,
}

pub fn parse(document: Value) -> Result<InstanceTypes, Error> {
    let count = |field: &str| document[field].as_array().map(Vec::len);
    let (types, well_known) = match (count("instanceTypes"), count("InstanceTypes")) {
        (None, None) => return Err(Error::UnknownForm),
        (Some(0), _) | (_, Some(0)) => return Err(Error::Empty),
        (Some(count), _) | (_, Some(count)) if count > MAX_TYPES => return Err(Error::TooMany(count)),
        (Some(_), _) => {
            let Catalogue { well_known_labels, instance_types } = read(document)?;
            let keys = instance_types.iter().flat_map(|own| own.labels.keys()).cloned().collect();
            (instance_types.iter().map(|own| own.to_model(&keys)).collect_vec(), well_known_labels)
        }
        (None, Some(_)) => {
            let reply: Ec2Reply = read(document)?;
            if reply.next_token.is_some_and(|token| !token.is_empty()) {
                return Err(Error::Partial);
            }
            (reply.instance_types.iter().filter_map(Ec2Type::to_model).collect(), Vec::new())
        }
    };
    match types.iter().map(|own| &own.name).duplicates().next() {
        Some(name) => Err(Error::Twice(name.clone())),
        None => Ok(InstanceTypes::new(types, well_known)),
    }
}

fn read<T: DeserializeOwned>(mut document: Value) -> Result<T, Error> {
    json::drop_nulls(&mut document);
    lenient::read(document, |lenient| T::deserialize(lenient)).map_err(Error::Malformed)
}

impl Listed {
    /// It lacks any of `keys` that it doesn't have.
    fn to_model(&self, keys: &BTreeSet<Text>) -> InstanceType {
        let own = |key: &Text| (key.clone(), ValueSet::of(self.labels.get(key).cloned()));
        let mut labels: RequirementSet = keys.iter().map(own).collect();
        labels.replace(&INSTANCE_TYPE_LABEL.into(), ValueSet::only(self.name.clone()));
        if !self.offerings.is_empty() {
            labels.replace(&ZONE_LABEL.into(), ValueSet::of(self.offerings.iter().map(|own| own.zone.clone())));
            let kinds = self.offerings.iter().map(|own| own.capacity_type.clone());
            labels.replace(&CAPACITY_TYPE_LABEL.into(), ValueSet::of(kinds));
        }
        let mut capacity = Resources::from(&self.resources);
        for (resource, amount) in
            [(Resource::Cpu, self.cpu), (Resource::Memory, self.memory), (Resource::Pods, self.pods)]
        {
            capacity.set(&resource, resource.amount_of(amount));
        }
        let offering = |ListedOffering { zone, capacity_type, price }: &ListedOffering| Offering {
            zone: zone.clone(),
            capacity_type: capacity_type.clone(),
            price: price.times(Quantity::from_units(1_000_000)).units(),
        };
        InstanceType {
            name: self.name.clone(),
            labels,
            allocatable: capacity.less(&Resources::from(&self.overhead)),
            capacity,
            offerings: self.offerings.iter().map(offering).collect(),
            evidence: Evidence::Listed,
        }
    }
}

impl Ec2Type {
    /// `None` for a Mac, which can't be a node.
    fn to_model(&self) -> Option<InstanceType> {
        let architectures = &self.processor_info.supported_architectures;
        let has = |name: &str| architectures.iter().any(|own| own == name);
        let arch =
            if has("arm64") { "arm64" } else { (has("x86_64") || architectures.is_empty()).then_some("amd64")? };

        let gpu = self.gpu_info.gpus.first();
        let of_gpu = gpu.map(|gpu| match gpu.manufacturer.as_str() {
            "AMD" => ("amd.com/gpu", gpu.count),
            "Habana" => ("habana.ai/gaudi", gpu.count),
            _ => ("nvidia.com/gpu", gpu.count),
        });
        let of_neuron = self.neuron_info.neuron_devices.iter().flat_map(|own| {
            [
                ("aws.amazon.com/neuron", own.count),
                ("aws.amazon.com/neuroncore", own.count.saturating_mul(own.core_info.count)),
            ]
        });
        let of_network =
            self.network_info.iter().map(|own| ("vpc.amazonaws.com/efa", own.efa_info.maximum_efa_interfaces));
        let devices = of_gpu.into_iter().chain(of_neuron).chain(of_network);
        let hardware = Hardware {
            cpus: self.v_cpu_info.count.into(),
            memory_mib: self.memory_info.mib.into(),
            pods: self.network_info.as_ref().map(Ec2Network::pod_slots),
            devices: devices.map(|(name, count)| (Text::constant(name), count.into())).collect(),
        };
        let label = |value: fn(&Ec2Device) -> String| {
            ValueSet::of(gpu.map(|gpu| value(gpu).to_lowercase().replace(' ', "-").into()))
        };
        let more = [
            ("gpu-name", label(|gpu| gpu.name.to_string())),
            ("gpu-manufacturer", label(|gpu| gpu.manufacturer.to_string())),
            ("gpu-count", label(|gpu| gpu.count.to_string())),
        ];
        let mut own = hardware.on_ec2(&self.instance_type, arch, &more, Evidence::Described);
        if !self.supported_usage_classes.is_empty() {
            let sold = self.supported_usage_classes.iter().cloned().chain(["reserved".into()]);
            own.labels.replace(&CAPACITY_TYPE_LABEL.into(), ValueSet::of(sold));
        }
        Some(own)
    }
}

impl Ec2Network {
    /// Pods get addresses only from the first network card. Each interface keeps one, and two pods need none.
    fn pod_slots(&self) -> i64 {
        let interfaces = self.network_cards.first().unwrap_or(self).maximum_network_interfaces;
        i64::from(interfaces) * (i64::from(self.ipv4_addresses_per_interface) - 1).max(0) + 2
    }
}
