//! How a command ended, short of an error.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Clear,
    Stuck,
}

impl Finding {
    pub fn stuck_if(stuck: bool) -> Self {
        if stuck { Self::Stuck } else { Self::Clear }
    }
}
