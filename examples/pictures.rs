//! Draws the animated tour in `assets/pictures` from the demo: `cargo run --example pictures`.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unpend::bench::Subject;

const SIZE: (u16, u16) = (110, 28);
const CELL_WIDTH: usize = 9;
const CELL_HEIGHT: usize = 18;
const MARGIN: usize = 12;

const FRAME_SECONDS: usize = 4;

/// The keys that lead to each frame.
const TOUR: [&str; 6] = ["", "f", "2", "7", "6", ":drain gen-c1\n"];

/// The theme, and the terminal's own colours for text and background.
const TERMINALS: [(&str, &str, &str); 2] = [("dark", "#d5dae3", "#151922"), ("light", "#20242c", "#fbfbf8")];

fn main() -> Result<()> {
    let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets");
    let demo = Subject::demo()?;
    std::fs::create_dir_all(assets.join("pictures"))?;
    for (theme, ink, paper) in TERMINALS {
        let frames: Vec<_> =
            TOUR.iter().map(|keys| demo.screen(&format!("theme = '{theme}'"), SIZE, keys)).try_collect()?;
        std::fs::write(assets.join(format!("pictures/tour-{theme}.svg")), svg(&frames, ink, paper)?)?;
    }
    Ok(())
}

fn hex(colour: Color) -> Option<String> {
    matches!(colour, Color::Rgb(..)).then(|| colour.to_string())
}

/// The frames take turns. Where nothing moves, the first one shows.
fn svg(frames: &[Buffer], ink: &str, paper: &str) -> Result<String> {
    let (width, height) =
        (usize::from(SIZE.0) * CELL_WIDTH + 2 * MARGIN, usize::from(SIZE.1) * CELL_HEIGHT + 2 * MARGIN);
    let (seconds, share) = (frames.len() * FRAME_SECONDS, 100.0 / frames.len() as f64);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' width='{width}' height='{height}' \
         font-family='DejaVu Sans Mono,Menlo,Consolas,monospace' font-size='14.95' fill='{ink}'>\n\
         <style>@keyframes turn {{ 0% {{ opacity: 1 }} {share:.3}%, 100% {{ opacity: 0 }} }}\n\
         @media (prefers-reduced-motion: no-preference) {{ g {{ animation: turn {seconds}s step-end infinite }} }}</style>\n\
         <rect width='{width}' height='{height}' rx='8' fill='{paper}'/>\n"
    );
    for (index, screen) in frames.iter().enumerate() {
        writeln!(svg, "<g opacity='{}' style='animation-delay: {}s'>", u8::from(index == 0), index * FRAME_SECONDS)?;
        draw(&mut svg, screen)?;
        svg.push_str("</g>\n");
    }
    Ok(svg + "</svg>\n")
}

fn draw(svg: &mut String, screen: &Buffer) -> Result<()> {
    for (row, cells) in screen.content.chunks(SIZE.0.into()).enumerate() {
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
    Ok(())
}
