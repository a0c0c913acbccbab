//! Colours, stepped down to what the terminal can show.

use ratatui::style::Color;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    None,
    Sixteen,
    Indexed,
    Full,
}

impl Depth {
    /// `variable` reads the environment.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let term = variable("TERM").unwrap_or_default();
        if variable("NO_COLOR").is_some_and(|value| !value.is_empty()) || term == "dumb" {
            Self::None
        } else if variable("COLORTERM").is_some_and(|value| value == "truecolor" || value == "24bit")
            || term.ends_with("-direct")
        {
            Self::Full
        } else if term.contains("256") {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }

    pub(super) fn step_down(self, colour: Color) -> Color {
        match (self, colour) {
            (Self::Indexed, Color::Rgb(red, green, blue)) => nearest_indexed([red, green, blue]),
            (Self::Sixteen, Color::Rgb(red, green, blue)) => nearest_named([red, green, blue]),
            (Self::Sixteen, Color::Indexed(index @ 16..)) => nearest_named(components(index)),
            _ => colour,
        }
    }
}

/// Of an entry in the colour cube or the grey ramp.
fn components(index: u8) -> [u8; 3] {
    const LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

    match usize::from(index.saturating_sub(16)) {
        cube @ ..216 => [cube / 36, cube / 6 % 6, cube % 6].map(|level| LEVELS[level]),
        _ => [8 + 10 * (index - 232); 3],
    }
}

fn nearest_indexed(wanted: [u8; 3]) -> Color {
    let distance =
        |index: &u8| components(*index).iter().zip(wanted).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    Color::Indexed((16..=255).min_by_key(distance).unwrap_or(16))
}

/// By hue, since the sixteen colours differ from one terminal to the next in everything else.
fn nearest_named(wanted: [u8; 3]) -> Color {
    const GREY_SPREAD: u8 = 48;

    let low = wanted.into_iter().min().unwrap_or(0);
    let high = wanted.into_iter().max().unwrap_or(0);
    match (wanted.map(|part| part > low.midpoint(high)), high) {
        (_, ..56) if high - low < GREY_SPREAD => Color::Black,
        (_, 224..) if high - low < GREY_SPREAD => Color::White,
        _ if high - low < GREY_SPREAD => Color::DarkGray,
        ([true, false, false], _) => Color::Red,
        ([true, true, _], _) => Color::Yellow,
        ([false, true, false], _) => Color::Green,
        ([false, true, true], _) => Color::Cyan,
        ([false, false, _], _) => Color::Blue,
        ([true, false, true], _) => Color::Magenta,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_environment_sets_the_depth() {
        let detect = |pairs: &[(&str, &str)]| {
            Depth::detect(|name| pairs.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
        };
        assert_eq!(detect(&[("TERM", "xterm")]), Depth::Sixteen);
        assert_eq!(detect(&[("TERM", "tmux-256color"), ("NO_COLOR", "")]), Depth::Indexed);
        assert_eq!(detect(&[("COLORTERM", "truecolor")]), Depth::Full);
        assert_eq!(detect(&[("COLORTERM", "truecolor"), ("NO_COLOR", "1")]), Depth::None);
    }

    #[test]
    fn stepping_down_keeps_the_hue() {
        assert_eq!(Depth::Indexed.step_down(Color::Rgb(255, 0, 0)), Color::Indexed(196));
        assert_eq!(Depth::Sixteen.step_down(Color::Rgb(0xff, 0x7b, 0x86)), Color::Red);
        assert_eq!(Depth::Sixteen.step_down(Color::Indexed(114)), Color::Green);
    }
}
