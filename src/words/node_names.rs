//! Node names without what all nodes share.

use std::borrow::Cow;

use foldhash::HashMap;
use itertools::Itertools;

use crate::cluster::Cluster;
use crate::model::Text;

/// A host name of this length is read at a glance, so it keeps its start.
const SHORT_ENOUGH: usize = 24;
/// What is left must still look like a name.
const SHORTEST_REST: usize = 12;

#[derive(Debug, Default)]
pub struct NodeNames {
    /// By the full name. Empty if there is nothing to drop.
    short: HashMap<Text, Text>,
    prefix: String,
    domain: String,
}

impl NodeNames {
    pub fn of(cluster: &Cluster) -> Self {
        Self::among(&full_names(cluster).collect_vec())
    }

    /// Whether those of one cluster serve for the other.
    pub fn are_alike(one: &Cluster, other: &Cluster) -> bool {
        full_names(one).eq(full_names(other))
    }

    fn among(names: &[&Text]) -> Self {
        let domain = commonest_domain(names);
        let hosts = names.iter().map(|name| name.strip_suffix(domain).unwrap_or(name)).collect_vec();
        let prefix = shared_start(&hosts);
        if (prefix.is_empty() && domain.is_empty()) || !hosts.iter().all_unique() {
            return Self::default();
        }
        let short = names.iter().zip(&hosts).map(|(name, host)| ((*name).clone(), Text::new(&host[prefix.len()..])));
        Self { short: short.collect(), prefix: prefix.to_owned(), domain: domain.to_owned() }
    }

    /// Such as `*.ec2.internal`, if anything is dropped.
    pub fn pattern(&self) -> Option<String> {
        (!self.short.is_empty()).then(|| format!("{}*{}", self.prefix, self.domain))
    }

    /// The node that goes by this short name.
    pub fn full(&self, short: &str) -> Option<&Text> {
        self.short.iter().find(|(_, own)| *own == short).map(|(full, _)| full)
    }

    /// Shortens each word that is a node's name. As a label's value or in a path it stays whole.
    pub fn shorten<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.short.is_empty() {
            return text.into();
        }
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "-._=/".contains(c);
        let mut shortened = String::with_capacity(text.len());
        for piece in text.split_inclusive(|c| !is_in_word(c)) {
            let word = piece.trim_end_matches(|c| !is_in_word(c) || c == '.');
            shortened.push_str(self.short.get(word).map_or(word, Text::as_str));
            shortened.push_str(&piece[word.len()..]);
        }
        shortened.into()
    }
}

fn full_names(cluster: &Cluster) -> impl Iterator<Item = &Text> {
    cluster.nodes().iter().map(|info| info.name()).chain(cluster.vanished_nodes())
}

/// With its leading dot. The end of an IP address is no domain.
fn commonest_domain<'a>(names: &[&'a Text]) -> &'a str {
    let domains = names.iter().filter_map(|name| name.find('.').map(|dot| &name[dot..]));
    let counts = domains.filter(|domain| !domain[1..].starts_with(|c: char| c.is_ascii_digit())).counts();
    counts.into_iter().max_by_key(|(domain, count)| (*count, *domain)).map_or("", |(domain, _)| domain)
}

/// Up to and with a dash.
fn shared_start<'a>(hosts: &[&'a str]) -> &'a str {
    let Some(first) = hosts.first().filter(|_| hosts.iter().any(|host| host.len() > SHORT_ENOUGH)) else { return "" };
    let is_shared = |start: &&str| {
        hosts.iter().all(|host| host.strip_prefix(start).is_some_and(|rest| rest.len() >= SHORTEST_REST))
    };
    first.rmatch_indices('-').map(|(dash, _)| &first[..=dash]).find(is_shared).unwrap_or("")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among(names: &[&str]) -> NodeNames {
        NodeNames::among(&names.iter().copied().map(Text::new).collect_vec().iter().collect_vec())
    }

    fn shortened(names: &[&str]) -> String {
        among(names).shorten(&names.join(", ")).into_owned()
    }

    #[test]
    fn what_all_share_is_dropped() {
        assert_eq!(shortened(&["ip-10-0-1-5.ec2.internal", "i-0a1b2c"]), "ip-10-0-1-5, i-0a1b2c");
        assert_eq!(
            shortened(&["gke-shop-prod-web-1a2b3c4d-xk2j", "gke-shop-prod-batch-9f8e7d6c-00aa"]),
            "web-1a2b3c4d-xk2j, batch-9f8e7d6c-00aa"
        );
        assert_eq!(shortened(&["gke-shop-prod-web-1a2b3c4d-xk2j"]), "1a2b3c4d-xk2j");
    }

    #[test]
    fn names_stay_whole_where_they_are_short_or_would_be_mistaken() {
        for names in [["worker-1", "worker-2"], ["10.0.0.1", "10.0.0.2"], ["db.site.example", "db"]] {
            assert_eq!(shortened(&names), names.join(", "));
        }
    }

    #[test]
    fn only_a_word_that_is_a_node_is_touched() {
        let names = among(&["a.site.example", "b.site.example"]);
        assert_eq!(
            names.shorten("On a.site.example. (b.site.example): hostname=a.site.example, git.site.example → é"),
            "On a. (b): hostname=a.site.example, git.site.example → é"
        );
        assert_eq!(names.full("b").map(Text::as_str), Some("b.site.example"));
    }
}
