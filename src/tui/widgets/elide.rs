//! Fitting names into a column, so that no two of them read the same.

use std::ops::Range;

use itertools::Itertools;

/// The parts of a name that are shown, by their bytes. An ellipsis stands for each gap, but for a dropped qualifier.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Elision {
    /// Where the name starts, after its qualifier if that is dropped.
    pub start: usize,
    pub kept: Vec<Range<usize>>,
}

/// A name in ASCII, and the namespace that stands beside it.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub namespace: &'a str,
}

/// A qualifier such as `deploy/` goes first, then what a name shares with its neighbours, and then its end.
pub fn elide(names: &[Name<'_>], room: usize) -> Vec<Elision> {
    let is_crowded = names.iter().any(|name| name.text.len() > room);
    let start = |text: &str| {
        let has_twin = names.iter().any(|other| other.text != text && unqualified(other.text) == unqualified(text));
        if is_crowded && !has_twin { text.len() - unqualified(text).len() } else { 0 }
    };
    let starts = names.iter().map(|name| start(name.text)).collect_vec();
    let texts = names.iter().zip(&starts).map(|(name, start)| &name.text[*start..]).collect_vec();
    let one = |((name, text), &start): ((&Name<'_>, &&str), &usize)| {
        let rivals = texts.iter().copied().filter(|other| other != text).collect_vec();
        Elision { start, kept: shifted(parts(text, &rivals, name.namespace, room), start) }
    };
    names.iter().zip(&texts).zip(&starts).map(one).collect()
}

fn unqualified(text: &str) -> &str {
    text.split_once('/').filter(|(qualifier, _)| !qualifier.contains(' ')).map_or(text, |(_, rest)| rest)
}

/// The first way to cut it that could stand for none of its rivals.
fn parts(text: &str, rivals: &[&str], namespace: &str, room: usize) -> Vec<Range<usize>> {
    let length = text.len();
    let only = |part: Range<usize>| Vec::from([part]);
    if length <= room {
        return only(0..length);
    }
    let budget = room.saturating_sub(1);
    let ends = |tail: usize| vec![0..budget - tail, length - tail..length];
    let window = |head: usize, from: usize| match budget.saturating_sub(head + 1) {
        _ if length - from <= budget - head => ends(length - from),
        width => vec![0..head, from..from + width],
    };
    let shared = rivals.iter().map(|other| shared_words(text, other)).max().unwrap_or(0);
    let telling_part = (shared > room / 2).then(|| window(0, shared));
    let windows = [budget / 3, 0].into_iter().flat_map(|head| (head + 1..length).map(move |from| (head, from)));
    let mut candidates = (after_namespace(text, rivals, namespace, room).into_iter())
        .chain(telling_part)
        .chain([only(0..budget)])
        .chain((budget / 3..=budget).map(ends))
        .chain(windows.map(|(head, from)| window(head, from)));
    let is_unmistakable = |kept: &Vec<Range<usize>>| !rivals.iter().any(|rival| could_be(rival, text, kept));
    candidates.find(is_unmistakable).unwrap_or_else(|| only(0..budget))
}

/// For a name that starts by repeating a long namespace.
fn after_namespace(text: &str, rivals: &[&str], namespace: &str, room: usize) -> Option<Vec<Range<usize>>> {
    let start = format!("{namespace}-");
    let rest = text.strip_prefix(&start).filter(|_| start.len() > room / 2 && room > 1)?;
    let rivals = rivals.iter().filter_map(|rival| rival.strip_prefix(&start)).collect_vec();
    Some(shifted(parts(rest, &rivals, "", room - 1), start.len()))
}

fn shifted(parts: Vec<Range<usize>>, by: usize) -> Vec<Range<usize>> {
    parts.into_iter().map(|part| part.start + by..part.end + by).collect()
}

/// The length of the whole words with which both start.
fn shared_words(text: &str, other: &str) -> usize {
    let shared = text.bytes().zip(other.bytes()).take_while(|(own, other)| own == other).count();
    text[..shared].rfind(['-', '/', '.']).map_or(0, |separator| separator + 1)
}

/// Whether these parts of `text` could as well be parts of `rival`.
fn could_be(rival: &str, text: &str, kept: &[Range<usize>]) -> bool {
    let mut rest = Some(rival);
    for part in kept {
        let piece = &text[part.clone()];
        rest = rest.and_then(|rest| match part {
            Range { start: 0, .. } => rest.strip_prefix(piece),
            Range { end, .. } if *end == text.len() => rest.strip_suffix(piece),
            _ => rest.split_once(piece).map(|(_, after)| after),
        });
    }
    rest.is_some()
}

impl Elision {
    /// `all` has an item for each byte of the name.
    pub fn apply<T: Clone>(&self, all: &[T], ellipsis: impl Fn(&T) -> T) -> Vec<T> {
        let mut shown = Vec::new();
        let mut position = self.start;
        for part in self.kept.iter().filter(|part| !part.is_empty()) {
            shown.extend((part.start > position).then(|| ellipsis(&all[position])));
            shown.extend_from_slice(&all[part.clone()]);
            position = part.end;
        }
        shown.extend(all.get(position).map(ellipsis));
        shown
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(texts: &[&str], namespace: &str, room: usize) -> Vec<String> {
        let names = texts.iter().map(|text| Name { text, namespace }).collect_vec();
        let apply =
            |(elision, text): (Elision, &&str)| elision.apply(&text.chars().collect_vec(), |_| '…').iter().collect();
        elide(&names, room).into_iter().zip(texts).map(apply).collect()
    }

    #[test]
    fn the_part_that_tells_rows_apart_is_kept() {
        assert_eq!(shown(&["deploy/web", "sts/db"], "", 10), ["deploy/web", "sts/db"]);
        assert_eq!(shown(&["deploy/payments-ledger-worker", "sts/db"], "", 16), ["payments-ledger…", "db"]);
        assert_eq!(
            shown(&["deploy/web", "sts/web", "deploy/long-name"], "", 12),
            ["deploy/web", "sts/web", "long-name"]
        );
        assert_eq!(shown(&["checkout-experience-storefront"], "checkout-experience", 16), ["…storefront"]);
        assert_eq!(
            shown(&["ranker-finetune-sweep-a", "ranker-finetune-sweep-b"], "", 12),
            ["ranker-fin…a", "ranker-fin…b"]
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn different_names_fit_and_never_read_the_same(
            names in prop::collection::btree_set("(job/|sts/)?payments-ledger-(eu|us)-(west|east)-reconciler-[ab]{1,3}", 1..6),
            room in 16..50_usize,
        ) {
            let all = shown(&names.iter().map(String::as_str).collect_vec(), "payments", room);
            prop_assert!(all.iter().all(|own| own.chars().count() <= room), "{:?}", all);
            prop_assert!(all.iter().all_unique(), "{:?}", all);
        }
    }
}
