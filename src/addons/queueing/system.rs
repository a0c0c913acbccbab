//! The program that a group waits for.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct System {
    /// In JSON.
    pub id: &'static str,
    pub name: &'static str,
    /// Whether it places the pods itself, as opposed to leaving that to the scheduler once they are admitted.
    pub places_pods: bool,
}
