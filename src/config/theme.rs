//! Themes. The built-in ones are the same TOML that users write.

use std::collections::BTreeMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};

use super::colour::Depth;
use super::error::{Error, parse_toml, suggest};

const BUILT_IN: [(&str, &str); 5] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
    ("colour-blind", include_str!("../../themes/colour-blind.toml")),
    ("monochrome", include_str!("../../themes/monochrome.toml")),
];

macro_rules! styles {
    ($($name:ident)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Theme { $(pub $name: Style,)* }

        impl Theme {
            const STYLES: &[&str] = &[$(stringify!($name)),*];

            fn style_mut(&mut self, name: &str) -> Option<&mut Style> {
                match name { $(stringify!($name) => Some(&mut self.$name),)* _ => None }
            }
        }
    };
}

styles!(text strong dim good warn bad accent border focus selected matched badge banner used requested);

impl Theme {
    /// `name` is a built-in theme, a file in `directory`'s `themes`, or a path. What a user's theme leaves out follows
    /// the background.
    pub fn load(
        name: Option<&str>,
        directory: Option<&Path>,
        depth: Depth,
        is_light: impl FnOnce() -> bool,
    ) -> Result<Self, Error> {
        let name = if depth == Depth::None { "monochrome" } else { name.unwrap_or("auto") };
        let name = if name == "color-blind" { "colour-blind" } else { name };
        let by_background = || Self::default().overlaid(BUILT_IN[usize::from(is_light())].1, depth);
        let own = directory.map(|directory| directory.join("themes").join(format!("{name}.toml")));
        if let Some(path) = own
            .into_iter()
            .chain(Some(name.into()))
            .find(|path| path.extension().is_some_and(|end| end == "toml") && path.is_file())
        {
            let text = std::fs::read_to_string(&path).map_err(|error| Error(error.to_string()));
            return text.and_then(|text| by_background()?.overlaid(&text, depth)).map_err(|error| error.in_file(&path));
        }
        match BUILT_IN.iter().find(|(known, _)| *known == name) {
            Some((_, text)) => Self::default().overlaid(text, depth),
            None if name == "auto" => by_background(),
            None => Err(Error(format!(
                "there is no theme {name}; {}",
                suggest(name, BUILT_IN.iter().map(|(known, _)| *known))
            ))),
        }
    }

    fn overlaid(mut self, text: &str, depth: Depth) -> Result<Self, Error> {
        for (name, description) in parse_toml::<BTreeMap<String, String>>(text)? {
            let unknown =
                || Error(format!("a theme has no style {name}; {}", suggest(&name, Self::STYLES.iter().copied())));
            *self.style_mut(&name).ok_or_else(unknown)? = parse_style(&description, depth)
                .map_err(|word| Error(format!("{name}: \"{word}\" is neither a colour nor an effect")))?;
        }
        // Sixteen colours have no tint that leaves every text on it readable.
        if depth == Depth::Sixteen && self.selected.fg.is_none() && self.selected.bg.is_some() {
            self.selected = Style::new().add_modifier(Modifier::REVERSED);
        }
        Ok(self)
    }
}

/// The error is the word at fault.
fn parse_style(description: &str, depth: Depth) -> Result<Style, &str> {
    let colour = |word| match word {
        // ratatui calls the two whites gray and white.
        "white" => Ok(Color::Gray),
        _ => str::parse::<Color>(word).map(|colour| depth.step_down(colour)).map_err(|_| word),
    };
    let mut style = Style::new();
    let mut words = description.split_whitespace();
    while let Some(word) = words.next() {
        style = match word {
            "bold" => style.add_modifier(Modifier::BOLD),
            "dim" => style.add_modifier(Modifier::DIM),
            "italic" => style.add_modifier(Modifier::ITALIC),
            "underline" => style.add_modifier(Modifier::UNDERLINED),
            "reverse" => style.add_modifier(Modifier::REVERSED),
            "on" => style.bg(colour(words.next().ok_or(word)?)?),
            _ => style.fg(colour(word)?),
        };
    }
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_theme_sets_every_style() {
        for (name, text) in BUILT_IN {
            assert!(Theme::load(Some(name), None, Depth::Full, || false).is_ok(), "{name}");
            assert_eq!(parse_toml::<BTreeMap<String, String>>(text).unwrap().len(), Theme::STYLES.len(), "{name}");
        }
    }

    #[test]
    fn a_users_theme_is_laid_over_the_one_for_the_background() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::create_dir(directory.path().join("themes")).unwrap();
        std::fs::write(directory.path().join("themes/mine.toml"), "bad = 'underline 201 on black'").unwrap();
        let mine = Theme::load(Some("mine"), Some(directory.path()), Depth::Full, || true).unwrap();
        let bad = Style::new().add_modifier(Modifier::UNDERLINED).fg(Color::Indexed(201)).bg(Color::Black);
        assert_eq!(mine, Theme { bad, ..Theme::load(Some("light"), None, Depth::Full, || false).unwrap() });
    }

    #[test]
    fn no_color_overrides_any_theme() {
        assert_eq!(
            Theme::load(Some("dark"), None, Depth::None, || false),
            Theme::load(Some("monochrome"), None, Depth::Full, || false)
        );
    }
}
