//! Amounts of cpu, memory and the other things that a node offers, in the scheduler's whole numbers.

use std::fmt;

use super::labels::TextMap;
use super::macros::api_structs;
use super::quantity::Quantity;
use super::text::Text;

/// Quantities by resource name, as written in a spec.
pub type ResourceList = TextMap<Quantity>;

/// A resource that the scheduler keeps count of, in the order in which it checks them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Pods,
    Cpu,
    Memory,
    EphemeralStorage,
    /// Hugepages, or an extended resource such as a GPU.
    Scalar(Text),
}

impl Resource {
    /// `None` for a name that the scheduler ignores.
    pub fn parse(name: &Text) -> Option<Self> {
        match name.as_str() {
            "pods" => Some(Self::Pods),
            "cpu" => Some(Self::Cpu),
            "memory" => Some(Self::Memory),
            "ephemeral-storage" => Some(Self::EphemeralStorage),
            _ => {
                let prefixed = name.starts_with("hugepages-") || name.starts_with("attachable-volumes-");
                let qualified =
                    name.contains("kubernetes.io/") || (name.contains('/') && !name.starts_with("requests."));
                (prefixed || qualified).then(|| Self::Scalar(name.clone()))
            }
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Pods => "pods",
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::EphemeralStorage => "ephemeral-storage",
            Self::Scalar(name) => name,
        }
    }

    /// Offered by a device plugin or an operator, not by Kubernetes itself.
    pub fn is_extended(&self) -> bool {
        self.name().contains('/') && !self.name().contains("kubernetes.io/")
    }

    pub fn is_bytes(&self) -> bool {
        matches!(self, Self::Memory | Self::EphemeralStorage) || self.name().starts_with("hugepages-")
    }

    /// Millicores for cpu and whole units for the rest, rounded up.
    pub fn amount_of(&self, quantity: Quantity) -> i64 {
        let amount = if *self == Self::Cpu { quantity.millis() } else { quantity.units() };
        // The API refuses negative amounts; in a file they must not free any room.
        amount.max(0)
    }

    pub fn quantity_of(&self, amount: i64) -> Quantity {
        if *self == Self::Cpu { Quantity::from_millis(amount) } else { Quantity::from_units(amount) }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// An amount of each resource; zero for any that isn't named.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub pods: i64,
    pub cpu: i64,
    pub memory: i64,
    ephemeral_storage: i64,
    /// Sorted by name, without zeros.
    scalars: Vec<(Text, i64)>,
}

impl Resources {
    pub const NONE: Self = Self { pods: 0, cpu: 0, memory: 0, ephemeral_storage: 0, scalars: Vec::new() };

    pub fn get(&self, resource: &Resource) -> i64 {
        match resource {
            Resource::Pods => self.pods,
            Resource::Cpu => self.cpu,
            Resource::Memory => self.memory,
            Resource::EphemeralStorage => self.ephemeral_storage,
            Resource::Scalar(name) => self.scalars.iter().find(|(known, _)| known == name).map_or(0, |entry| entry.1),
        }
    }

    pub fn set(&mut self, resource: &Resource, amount: i64) {
        match resource {
            Resource::Pods => self.pods = amount,
            Resource::Cpu => self.cpu = amount,
            Resource::Memory => self.memory = amount,
            Resource::EphemeralStorage => self.ephemeral_storage = amount,
            Resource::Scalar(name) => {
                self.scalars.retain(|(known, _)| known != name);
                if amount != 0 {
                    let index = self.scalars.partition_point(|(known, _)| known < name);
                    self.scalars.insert(index, (name.clone(), amount));
                }
            }
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.pods = self.pods.saturating_add(other.pods);
        self.cpu = self.cpu.saturating_add(other.cpu);
        self.memory = self.memory.saturating_add(other.memory);
        self.ephemeral_storage = self.ephemeral_storage.saturating_add(other.ephemeral_storage);
        for (name, amount) in &other.scalars {
            let resource = Resource::Scalar(name.clone());
            self.set(&resource, self.get(&resource).saturating_add(*amount));
        }
    }

    /// Undoes [`Self::add`], provided that no sum is saturated.
    pub fn subtract(&mut self, other: &Self) {
        self.pods -= other.pods;
        self.cpu -= other.cpu;
        self.memory -= other.memory;
        self.ephemeral_storage -= other.ephemeral_storage;
        for (name, amount) in &other.scalars {
            let resource = Resource::Scalar(name.clone());
            self.set(&resource, self.get(&resource) - amount);
        }
    }

    /// Whether it has at least as much of each resource.
    pub fn covers(&self, other: &Self) -> bool {
        let has = |(name, amount): &(Text, i64)| self.scalars.iter().any(|own| own.0 == *name && own.1 >= *amount);
        self.cpu >= other.cpu
            && self.memory >= other.memory
            && self.pods >= other.pods
            && self.ephemeral_storage >= other.ephemeral_storage
            && other.scalars.iter().all(has)
    }

    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.add(other);
        sum
    }

    /// What is left of each resource, and never less than nothing.
    pub fn less(&self, other: &Self) -> Self {
        let left = |(resource, amount): (Resource, i64)| (resource.clone(), (amount - other.get(&resource)).max(0));
        self.iter().map(left).collect()
    }

    /// Raises each amount to the other's, where that is larger.
    pub fn raise_to(&mut self, other: &Self) {
        for (resource, amount) in other.iter() {
            if amount > self.get(&resource) {
                self.set(&resource, amount);
            }
        }
    }

    pub fn to_list(&self) -> ResourceList {
        self.iter().map(|(resource, amount)| (resource.name().into(), resource.quantity_of(amount))).collect()
    }

    pub fn is_saturated(&self) -> bool {
        [self.pods, self.cpu, self.memory, self.ephemeral_storage].contains(&i64::MAX)
            || self.scalars.iter().any(|(_, amount)| *amount == i64::MAX)
    }

    /// The amounts above zero.
    pub fn iter(&self) -> impl Iterator<Item = (Resource, i64)> {
        let standard = [
            (Resource::Pods, self.pods),
            (Resource::Cpu, self.cpu),
            (Resource::Memory, self.memory),
            (Resource::EphemeralStorage, self.ephemeral_storage),
        ];
        let scalars = self.scalars.iter().map(|(name, amount)| (Resource::Scalar(name.clone()), *amount));
        standard.into_iter().chain(scalars).filter(|(_, amount)| *amount > 0)
    }
}

impl FromIterator<(Resource, i64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (Resource, i64)>>(amounts: I) -> Self {
        let mut resources = Self::default();
        for (resource, amount) in amounts {
            resources.set(&resource, amount);
        }
        resources
    }
}

impl From<&ResourceList> for Resources {
    fn from(list: &ResourceList) -> Self {
        let convert = |(name, quantity): (&Text, &Quantity)| {
            let resource = Resource::parse(name)?;
            let amount = resource.amount_of(*quantity);
            Some((resource, amount))
        };
        list.iter().filter_map(convert).collect()
    }
}

api_structs! {
    pub struct Requirements {
        pub requests: ResourceList,
        pub limits: ResourceList,
    }
}
