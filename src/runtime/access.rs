//! How unpend reached a cluster, so that the commands that it prints reach the same one as the same user.

use crate::model::Text;
use crate::source::live::Options;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// Absolute, since a command may be pasted in another folder.
    pub kubeconfig: Option<Text>,
    pub context: Option<Text>,
    pub user: Option<Text>,
    pub groups: Vec<Text>,
}

impl Access {
    /// `context` is the one that was used where the options name none.
    pub fn new(options: &Options, context: Option<Text>) -> Self {
        let path = options.kubeconfig.as_ref().map(|path| std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        Self {
            kubeconfig: path.map(|path| Text::new(&path.to_string_lossy())),
            context: options.context.as_deref().map(Text::new).or(context),
            user: options.as_user.as_deref().map(Text::new),
            groups: options.as_groups.iter().map(|group| Text::new(group)).collect(),
        }
    }
}
