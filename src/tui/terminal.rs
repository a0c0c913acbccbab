//! Taking over the terminal, and giving it back however the program ends.

use std::io::{self, BufWriter, Stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossterm::event::{
    self, DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture, Event,
};
use crossterm::terminal::{EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use terminal_colorsaurus::{QueryOptions, ThemeMode};

use crate::{failure, platform};

/// How soon the input thread notices that it should stop.
const POLL: Duration = Duration::from_millis(200);

/// The one piece of global state, since a signal can't be handed a value.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// Asks the terminal. One that doesn't answer counts as dark.
pub fn has_light_background() -> bool {
    let mut options = QueryOptions::default();
    options.timeout = Duration::from_millis(500);
    terminal_colorsaurus::theme_mode(options).is_ok_and(|mode| mode == ThemeMode::Light)
}

pub struct Terminal {
    pub screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    stop: Arc<AtomicBool>,
    input: Option<JoinHandle<()>>,
}

impl Terminal {
    /// `deliver` gets each input event, and an error if the terminal goes away.
    pub fn take(mouse: bool, deliver: impl Fn(io::Result<Event>) + Send + 'static) -> io::Result<Self> {
        static HOOKS: Once = Once::new();

        HOOKS.call_once(|| platform::on_termination(restore_and_exit));
        let screen = ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?;
        let mut terminal = Self { screen, stop: Arc::default(), input: None };
        TAKEN.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        if mouse {
            execute!(io::stdout(), EnableMouseCapture)?;
        }
        let stop = terminal.stop.clone();
        terminal.input = Some(thread::spawn(move || {
            while !stop.load(Ordering::Relaxed) {
                let read = || event::poll(POLL).and_then(|ready| ready.then(event::read).transpose());
                match failure::contain(read).unwrap_or_else(|bug| Err(io::Error::other(bug))) {
                    Ok(event) => event.into_iter().for_each(|event| deliver(Ok(event))),
                    Err(error) => return deliver(Err(error)),
                }
            }
        }));
        Ok(terminal)
    }

    /// Gives the terminal back and waits until no more input is read, so that a login prompt gets it all.
    pub fn lend(mut self) {
        self.stop.store(true, Ordering::Relaxed);
        self.input.take().map(JoinHandle::join);
    }

    /// Gives the terminal back and stops the whole job, as Ctrl-Z does outside raw mode. Returns after `fg`.
    pub fn suspend(self) -> io::Result<()> {
        self.lend();
        platform::suspend()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        restore();
    }
}

fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // If the terminal is gone there is nothing to restore.
        let _ = execute!(io::stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// Holds standard output to the end, so that no frame is drawn over the restored screen.
fn restore_and_exit(code: i32) {
    let _output = io::stdout().lock();
    restore();
    std::process::exit(code)
}
