//! Telling what a mistyped word was meant to be.

/// The known word that `word` is most likely a slip for.
pub fn nearest<S: AsRef<str>>(word: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let word = word.to_lowercase();
    let max = (word.len() / 3).clamp(1, 4);
    let distance = |other: &str| {
        let typo =
            (other.len().abs_diff(word.len()) <= max).then(|| strsim::osa_distance(&word, &other.to_lowercase()));
        let cut_short = || (word.len() > 2 && other.starts_with(&word)).then_some(max + 1);
        typo.filter(|distance| *distance <= max).or_else(cut_short)
    };
    let scored = known.into_iter().filter_map(|other| Some((distance(other.as_ref())?, other)));
    scored.min_by_key(|(distance, _)| *distance).map(|(_, other)| other)
}
