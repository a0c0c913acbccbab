//! Instance types from what is known of their hardware, or from what their names say about it.

use super::provider::{AWS, AZURE, EKS_AUTO_MODE, Provider};
use crate::model::{
    ARCH_LABEL, Evidence, INSTANCE_TYPE_LABEL, InstanceType, RequirementSet, Resource, Resources, Text, ValueSet,
};

pub const MI: i64 = 1 << 20;
/// More than any pod asks for, as a node class can give a node any disk.
const ANY_DISK: i64 = 1 << 40;
pub const NVIDIA_GPU: &str = "nvidia.com/gpu";
/// The devices that a cloud's provider knows its types to have. No pod gets a node for any other.
pub const ACCELERATORS: [&str; 6] = [
    NVIDIA_GPU,
    "amd.com/gpu",
    "aws.amazon.com/neuron",
    "aws.amazon.com/neuroncore",
    "habana.ai/gaudi",
    "vpc.amazonaws.com/efa",
];
/// Network interfaces and addresses, of which most types have some.
pub const ADDRESSES: [&str; 2] = ["vpc.amazonaws.com/pod-eni", "vpc.amazonaws.com/PrivateIPv4Address"];

#[derive(Clone, Debug, Default)]
pub struct Hardware {
    pub cpus: i64,
    pub memory_mib: i64,
    /// `None` for about as many as such a machine has addresses.
    pub pods: Option<i64>,
    pub devices: Vec<(Text, i64)>,
}

/// What an EC2 name says: `m7g.2xlarge` is of category m, generation 7, family m7g and size 2xlarge.
pub struct Ec2Name<'a> {
    pub family: &'a str,
    pub size: &'a str,
}

impl Hardware {
    /// With what Karpenter on AWS sets aside by default. Other clouds reserve about as much.
    pub fn instance_type(&self, name: Text, labels: RequirementSet, evidence: Evidence) -> InstanceType {
        let pods = self.pods.unwrap_or(match self.cpus {
            ..=2 => 29,
            3..=8 => 58,
            _ => 234,
        });
        let memory = (self.memory_mib.saturating_mul(925) / 1000).saturating_mul(MI);
        let cpu = self.cpus.saturating_mul(1000);
        let standard = [
            (Resource::Pods, pods),
            (Resource::Cpu, cpu),
            (Resource::Memory, memory),
            (Resource::EphemeralStorage, ANY_DISK),
        ];
        let addresses = ADDRESSES.map(|name| (Text::constant(name), pods));
        let extended =
            self.devices.iter().cloned().chain(addresses).map(|(name, count)| (Resource::Scalar(name), count));
        let capacity: Resources = standard.into_iter().chain(extended).collect();

        let cores = |from: i64, to: i64| (cpu.min(to) - from).max(0);
        let reserved_cpu =
            cores(0, 1000) * 6 / 100 + cores(1000, 2000) / 100 + cores(2000, 4000) / 200 + cores(4000, cpu) / 400;
        let reserved_memory = pods.saturating_mul(11).saturating_add(255 + 100).saturating_mul(MI);
        let reserved = [(Resource::Cpu, reserved_cpu), (Resource::Memory, reserved_memory)].into_iter().collect();
        InstanceType { name, labels, allocatable: capacity.less(&reserved), capacity, offerings: Vec::new(), evidence }
    }

    fn labels(&self) -> [(&'static str, ValueSet); 2] {
        [("cpu", self.cpus), ("memory", self.memory_mib)].map(|(name, value)| (name, ValueSet::only(value.to_string())))
    }

    /// `more` are labels by the ends of their keys, such as `gpu-name`.
    pub fn on_ec2(&self, name: &str, arch: &str, more: &[(&str, ValueSet)], evidence: Evidence) -> InstanceType {
        let of_name = Ec2Name::parse(name).into_iter().flat_map(|own| {
            let parts = [
                ("category", own.category()),
                ("generation", own.generation()),
                ("family", own.family),
                ("size", own.size),
            ];
            parts.map(|(key, value)| (key, ValueSet::only(value)))
        });
        let own: Vec<_> = of_name.chain(self.labels()).chain(more.iter().cloned()).collect();
        self.instance_type(name.into(), labelled(name, arch, &[&AWS, &EKS_AUTO_MODE], &own), evidence)
    }
}

fn labelled(name: &str, arch: &str, providers: &[&Provider], own: &[(&str, ValueSet)]) -> RequirementSet {
    let standard =
        [(INSTANCE_TYPE_LABEL, name), (ARCH_LABEL, arch)].map(|(key, value)| (key.into(), ValueSet::only(value)));
    let of_provider = |provider: &&Provider| {
        own.iter().map(|(key, values)| (provider.label(key), values.clone())).collect::<Vec<_>>()
    };
    providers.iter().flat_map(of_provider).chain(standard).collect()
}

impl<'a> Ec2Name<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        name.split_once('.').map(|(family, size)| Self { family, size })
    }

    pub fn category(&self) -> &'a str {
        self.family.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default()
    }

    pub fn generation(&self) -> &'a str {
        self.family.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty()).unwrap_or_default()
    }

    pub fn arch(&self) -> &'static str {
        let options = self.family.trim_start_matches(char::is_alphabetic).trim_start_matches(char::is_numeric);
        if options.starts_with('g') || self.family == "a1" { "arm64" } else { "amd64" }
    }

    pub fn cpus(&self) -> Option<i64> {
        match self.size {
            "large" => Some(2),
            "xlarge" => Some(4),
            size => size.strip_suffix("xlarge")?.parse::<u8>().ok().map(|times| 4 * i64::from(times)),
        }
    }
}

/// How many GiB of memory each cpu has, in a category of EC2 or a family of Azure that keeps to one figure.
pub fn memory_per_cpu(category: &str) -> Option<i64> {
    match category {
        "c" | "F" => Some(2),
        "m" | "t" | "D" => Some(4),
        "r" | "E" => Some(8),
        _ => None,
    }
}

/// `None` unless its name tells its size.
pub fn by_name(name: &str) -> Option<InstanceType> {
    let sized = |cpus: i64, category: &str| {
        Some(Hardware { cpus, memory_mib: cpus * memory_per_cpu(category)? * 1024, ..Hardware::default() })
    };
    if let Some(ec2) = Ec2Name::parse(name) {
        let no_gpu = ["gpu-name", "gpu-count", "gpu-manufacturer"].map(|key| (key, ValueSet::default()));
        return Some(sized(ec2.cpus()?, ec2.category())?.on_ec2(name, ec2.arch(), &no_gpu, Evidence::Estimated));
    }
    // Such as `Standard_D4ps_v5`, where p stands for arm64.
    let (family, rest) = name.strip_prefix("Standard_")?.split_at_checked(1)?;
    let options = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let hardware = sized(rest.strip_suffix(options)?.parse::<u8>().ok()?.into(), family)?;
    let arch = if options.starts_with('p') { "arm64" } else { "amd64" };
    let own = [("name", ValueSet::only(name)), ("family", ValueSet::only(family))].into_iter().chain(hardware.labels());
    Some(hardware.instance_type(
        name.into(),
        labelled(name, arch, &[&AZURE], &own.collect::<Vec<_>>()),
        Evidence::Estimated,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_a_size_only_where_it_tells_one() {
        let size = |name| by_name(name).map(|own| (own.allocatable.cpu, own.capacity.memory / MI, own.labels));
        let (cpu, memory, labels) = size("m7g.2xlarge").unwrap();
        assert_eq!((cpu, memory), (7910, 30310));
        assert_eq!(labels.get(ARCH_LABEL), Some(&ValueSet::only("arm64")));
        assert_eq!(labels.get("eks.amazonaws.com/instance-generation"), Some(&ValueSet::only("7")));
        assert_eq!(size("Standard_E4s_v5").map(|(cpu, memory, _)| (cpu, memory)), Some((3920, 30310)));
        for name in ["p4d.24xlarge", "m6i.metal", "Standard_NC6", "n2-standard-8", ".", "Standard_é"] {
            assert!(size(name).is_none(), "{name}");
        }
    }
}
