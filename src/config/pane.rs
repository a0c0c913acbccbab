//! What the config file may say of a pane. The dashboard hands in the list of its panes.

#[derive(Clone, Copy)]
pub struct PaneSpec {
    /// Under `[keys]`.
    pub name: &'static str,
    /// Its default key, unless the user has given that to something else.
    pub key: &'static str,
    pub help: &'static str,
    pub tables: &'static [TableSpec],
}

pub struct TableSpec {
    /// Under `[columns]`.
    pub name: &'static str,
    /// Without the first, which is always shown.
    pub columns: &'static [&'static str],
}
