//! A long shell command on several lines.

use unicode_width::UnicodeWidthStr;

const CONTINUATION: &str = " \\";
const INDENT: &str = "  ";

/// Breaks between words, with a backslash. A word that is too long for a line stays whole.
pub fn continued(command: &str, room: Option<usize>) -> Vec<String> {
    let Some(room) = room.filter(|room| command.width() > *room) else { return vec![command.to_owned()] };
    let mut lines = Vec::<String>::new();
    for word in words(command) {
        match lines.last_mut() {
            None => lines.push(word.to_owned()),
            Some(line) if word == "&&" || line.width() + 1 + word.width() + CONTINUATION.len() <= room => {
                line.extend([" ", word]);
            }
            Some(line) => {
                line.push_str(CONTINUATION);
                lines.push(format!("{INDENT}{word}"));
            }
        }
    }
    lines
}

/// Split at each space that no quote or backslash protects.
fn words(command: &str) -> impl Iterator<Item = &str> {
    let (mut quote, mut is_escaped) = (None, false);
    command.split(move |c| {
        match (quote, c) {
            _ if is_escaped => is_escaped = false,
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None, ' ') => return true,
            _ => {}
        }
        false
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn it_breaks_between_words_only() {
        assert_eq!(
            continued(r#"kubectl patch deploy/web -p '{"a": "b c"}' &&"#, Some(28)),
            [r"kubectl patch deploy/web \", r#"  -p '{"a": "b c"}' &&"#]
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_shell_reads_the_same_words(words in prop::collection::vec("[ -~]{1,12}", 1..8), room in 1..40_usize) {
            let command = shlex::try_join(words.iter().map(String::as_str)).unwrap();
            // A shell drops each backslash that ends a line, with the line break, before it splits words.
            let joined = continued(&command, Some(room)).join("\n").replace("\\\n", "");
            prop_assert_eq!(shlex::split(&joined), Some(words));
        }
    }
}
