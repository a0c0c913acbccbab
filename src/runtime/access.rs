//! How unpend reached a cluster, so that the commands that it prints reach the same one as the same user.

use std::path::PathBuf;

use crate::model::Text;
use crate::source::live::{Options, without_login};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub context: Option<Text>,
    /// kubectl's flags and their values, word by word.
    pub flags: Vec<Text>,
    /// The token itself stays with the connection.
    pub needs_token: bool,
}

impl Access {
    /// `context` is the one that was used where the options name none.
    pub fn new(options: &Options, context: Option<Text>) -> Self {
        let text = |text: &Option<String>| text.as_deref().map(Text::new);
        // A command may be pasted in another folder.
        let absolute = |path: &Option<PathBuf>| {
            let path = path.as_ref()?;
            Some(Text::new(&std::path::absolute(path).as_ref().unwrap_or(path).to_string_lossy()))
        };
        let (context, own) = (text(&options.context).or(context), &options.overrides);
        let single = [
            ("--kubeconfig", absolute(&options.kubeconfig)),
            ("--context", context.clone()),
            ("--cluster", text(&own.cluster)),
            ("--server", own.server.as_deref().map(without_login)),
            ("--certificate-authority", absolute(&own.certificate_authority)),
            ("--tls-server-name", text(&own.tls_server_name)),
            ("--user", text(&own.user)),
            ("--client-certificate", absolute(&own.client_certificate)),
            ("--client-key", absolute(&own.client_key)),
            ("--as", text(&options.as_user)),
            ("--as-uid", text(&options.as_uid)),
        ];
        let groups = options.as_groups.iter().map(|group| ("--as-group", Some(Text::new(group))));
        let pairs = single.into_iter().chain(groups).filter_map(|(flag, value)| Some([Text::constant(flag), value?]));
        let insecure = own.insecure_skip_tls_verify.then_some(Text::constant("--insecure-skip-tls-verify"));
        Self { context, flags: pairs.flatten().chain(insecure).collect(), needs_token: own.token.is_some() }
    }
}
