//! One kubectl command line, aimed at the cluster that unpend read, in which all that comes from outside stays a word.

use itertools::Itertools;

use crate::addons::owners::resource_name;
use crate::model::{Kind, Reference};
use crate::runtime::Access;

pub struct Kubectl<'a>(pub &'a Access);

/// Names come from files as well as from the API server, so none is trusted.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "=:,@/._-".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else if word.contains('\'') {
        // Text never holds the NUL that would fail this.
        shlex::try_quote(word).unwrap_or_default().into_owned()
    } else {
        format!("'{word}'")
    }
}

impl Kubectl<'_> {
    /// `verb` is unpend's own words, and `options` are flags with their values.
    pub fn run(&self, namespace: &str, verb: &str, operands: &[&str], options: &[&str]) -> String {
        // Without that variable the shell refuses the command, which would else run as another user.
        let token = self.0.needs_token.then(|| r#"--token "${TOKEN:?}""#.to_owned());
        let access = self.0.flags.iter().map(|word| quoted(word)).chain(token);
        let namespace = (!namespace.is_empty()).then_some(["-n", namespace]);
        let arguments = if operands.iter().any(|operand| operand.starts_with('-')) {
            [options, &["--"], operands].concat()
        } else {
            [operands, options].concat()
        };
        let rest = namespace.into_iter().flatten().chain(verb.split(' ')).chain(arguments).map(quoted);
        std::iter::once("kubectl".to_owned()).chain(access).chain(rest).join(" ")
    }

    pub fn on(&self, object: &Reference, verb: &str, options: &[&str]) -> String {
        self.run(&object.namespace, verb, &[&format!("{}/{}", resource(object), object.name)], options)
    }
}

/// The object's kind, as kubectl takes it.
fn resource(object: &Reference) -> String {
    match Kind::named_by(object) {
        Some(Kind::Pvc) => "pvc".to_owned(),
        Some(Kind::Pv) => "pv".to_owned(),
        Some(Kind::Hpa) => "hpa".to_owned(),
        Some(Kind::Pdb) => "pdb".to_owned(),
        Some(Kind::Pod) => "pod".to_owned(),
        Some(kind) if kind.api().is_built_in() => object.as_workload().kind.short_name().into(),
        Some(kind) => kind.api().resource_name(),
        None => resource_name(object),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_shell_reads_any_name_back_as_one_word(name in r"[ -~]{0,12}") {
            prop_assert_eq!(shlex::split(&quoted(&name)), Some(vec![name]));
        }
    }

    #[test]
    fn a_name_never_becomes_a_flag() {
        let command = Kubectl(&Access::default()).run("", "delete pod", &["--all"], &["--force"]);
        assert_eq!(command, "kubectl delete pod --force -- --all");
    }
}
