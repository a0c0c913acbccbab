//! A change to a snapshot, and what it turned out to change.

use crate::model::{Key, Kind, Object};

#[derive(Clone, Debug)]
pub enum Change {
    Put(Object),
    Delete(Kind, Key),
}

/// One object as it was and as it is. The two differ, so at least one is there.
#[derive(Clone, Debug, PartialEq)]
pub struct Delta {
    pub kind: Kind,
    pub before: Option<Object>,
    pub after: Option<Object>,
}

impl Delta {
    /// Whether it can alter the verdict on some other pod. A pod that only becomes ready, or waits on, doesn't.
    pub fn bears_on_others(&self) -> bool {
        fn footprint(object: Option<&Object>) -> Option<impl PartialEq> {
            let Object::Pod(pod) = object? else { return None };
            Some((pod.occupied_node()?, &pod.spec, &pod.labels, &pod.status().resize, pod.is_terminating()))
        }
        self.kind != Kind::Pod || footprint(self.before.as_ref()) != footprint(self.after.as_ref())
    }
}
