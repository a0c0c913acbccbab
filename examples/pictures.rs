//! Draws the pictures in `assets/pictures` from the demo: `cargo run --example pictures`.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unpend::bench::Subject;

const SIZE: (u16, u16) = (120, 32);
const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 18;
const MARGIN: usize = 12;

const SCREENS: [(&str, &str); 6] =
    [("pending", ""), ("nodes", "2"), ("taints", "3"), ("spread", "4"), ("what-if", ":drain gen-a1\n"), ("risks", "6")];

/// The theme, and the terminal's own colours for text and background.
const TERMINALS: [(&str, &str, &str); 2] = [("dark", "#d5dae3", "#151922"), ("light", "#20242c", "#fbfbf8")];

fn main() -> Result<()> {
    let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets");
    let demo = Subject::demo()?;
    std::fs::create_dir_all(assets.join("pictures"))?;
    for ((name, keys), (theme, ink, paper)) in SCREENS.into_iter().cartesian_product(TERMINALS) {
        let screen = demo.screen(&format!("theme = '{theme}'"), SIZE, keys)?;
        std::fs::write(assets.join(format!("pictures/{name}-{theme}.svg")), svg(&screen, ink, paper)?)?;
    }
    Ok(())
}

fn hex(colour: Color) -> Option<String> {
    matches!(colour, Color::Rgb(..)).then(|| colour.to_string())
}

fn svg(screen: &Buffer, ink: &str, paper: &str) -> Result<String> {
    let (columns, rows) = (usize::from(screen.area.width), usize::from(screen.area.height));
    let (width, height) = (columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' height='{height}' \
         font-family='DejaVu Sans Mono,Menlo,Consolas,monospace' font-size='14.95' fill='{ink}'>\n\
         <rect width='{width}' height='{height}' rx='8' fill='{paper}'/>\n"
    );
    for (row, cells) in screen.content.chunks(columns).enumerate() {
        let (mut x, top) = (MARGIN, MARGIN + row * CELL_HEIGHT);
        // Each word and each run of one symbol is placed by itself, since fonts differ in their widths.
        let run = |cell: &&Cell| (cell.style(), cell.symbol().chars().next().filter(|c| !c.is_ascii_graphic()));
        for ((style, _), run) in &cells.iter().chunk_by(run) {
            let symbols = run.map(Cell::symbol).collect_vec();
            let (text, length) = (symbols.concat(), symbols.len() * CELL_WIDTH);
            if let Some(fill) = style.bg.and_then(hex) {
                write!(svg, "<path d='M{x} {top}h{length}v{CELL_HEIGHT}H{x}' fill='{fill}'/>")?;
            }
            if !text.trim().is_empty() {
                let fill = style.fg.and_then(hex).map(|fill| format!(" fill='{fill}'")).unwrap_or_default();
                let bold = if style.add_modifier.contains(Modifier::BOLD) { " font-weight='bold'" } else { "" };
                let (text, baseline) = (text.replace('&', "&amp;").replace('<', "&lt;"), top + 14);
                write!(svg, "<text x='{x}' y='{baseline}' textLength='{length}'{fill}{bold}>{text}</text>")?;
            }
            x += length;
        }
        svg.push('\n');
    }
    Ok(svg + "</svg>\n")
}
