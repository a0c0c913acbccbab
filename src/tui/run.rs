//! The event loop, and the side effects that the app asks for.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use anyhow::{Context, Result};
use crossterm::clipboard::CopyToClipboard;

use super::app::{App, Effect, Event, Settings};
use super::terminal::Terminal;
use crate::failure;
use crate::model::{Key, Text};
use crate::report::{Span, Tone};
use crate::runtime::live::Feed;
use crate::runtime::{Snapshot, Workers};
use crate::source::{Assumptions, files, live};

pub enum Origin {
    Recorded(Snapshot),
    Live(Box<live::Options>, Assumptions),
}

enum Message {
    Event(Event),
    /// From the feed of that number. One that has been replaced may still have a snapshot on its way.
    Snapshot(u64, Snapshot),
    InputLost(io::Error),
}

struct Connection {
    options: live::Options,
    assumptions: Assumptions,
    number: u64,
    feed: Feed,
    /// The pods whose usage the feed was last told to poll.
    measured: Vec<Key>,
}

impl Connection {
    /// Returns once there is a first snapshot, which says that the rest is loading.
    fn open(
        options: live::Options,
        assumptions: Assumptions,
        number: u64,
        messages: &Sender<Message>,
    ) -> Result<(Self, Snapshot)> {
        let (first, arrival) = mpsc::sync_channel(1);
        let messages = messages.clone();
        let feed = Feed::start(&options, &assumptions, move |snapshot| {
            // Each receiver goes away once it has what it needs.
            let _ = first.try_send(snapshot.clone());
            let _ = messages.send(Message::Snapshot(number, snapshot));
        })?;
        Ok((Self { options, assumptions, number, feed, measured: Vec::new() }, arrival.recv()?))
    }
}

struct Loop {
    app: App,
    connection: Option<Connection>,
    messages: Sender<Message>,
}

pub fn run(origin: Origin, settings: Settings) -> Result<()> {
    let (messages, inbox) = mpsc::channel();
    let (connection, snapshot) = match origin {
        Origin::Recorded(snapshot) => (None, snapshot),
        Origin::Live(options, assumptions) => Connection::open(*options, assumptions, 0, &messages)
            .map(|(connection, first)| (Some(connection), first))?,
    };
    let contexts =
        connection.as_ref().and_then(|connection| live::contexts(&connection.options).ok()).unwrap_or_default();
    Loop { app: App::new(snapshot, settings, contexts), connection, messages }.run(&inbox)
}

impl Loop {
    fn take_terminal(&self) -> Result<Terminal> {
        let messages = self.messages.clone();
        let deliver = move |input: io::Result<_>| {
            drop(messages.send(input.map_or_else(Message::InputLost, |input| Message::Event(Event::Input(input)))));
        };
        Terminal::take(self.app.wants_mouse(), deliver).context("can't use this terminal; `unpend explain` needs none")
    }

    fn run(&mut self, inbox: &Receiver<Message>) -> Result<()> {
        let messages = self.messages.clone();
        let mut workers =
            Workers::new(move |epoch, answer| drop(messages.send(Message::Event(Event::Answer(epoch, answer)))));
        let mut terminal = self.take_terminal()?;
        loop {
            terminal.screen.draw(|frame| self.app.draw(frame))?;
            workers.want(self.app.queries(), self.app.view());
            self.poll_usage();
            let first = match self.app.tick().map(|tick| inbox.recv_timeout(tick)) {
                Some(Err(RecvTimeoutError::Timeout)) => None,
                Some(received) => Some(received?),
                None => Some(inbox.recv()?),
            };
            for message in first.into_iter().chain(inbox.try_iter()) {
                let event = match message {
                    Message::Event(event) => event,
                    Message::Snapshot(number, snapshot)
                        if self.connection.as_ref().is_some_and(|open| open.number == number) =>
                    {
                        Event::Snapshot(snapshot)
                    }
                    Message::Snapshot(..) => continue,
                    Message::InputLost(error) => return Err(error).context("the terminal went away"),
                };
                match self.app.update(event) {
                    None => {}
                    Some(Effect::Quit) => return Ok(()),
                    Some(Effect::Suspend) => {
                        terminal.suspend().context("can't suspend")?;
                        terminal = self.take_terminal()?;
                    }
                    Some(Effect::Copy(note)) => {
                        crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(note))?;
                    }
                    Some(Effect::SaveNote(note)) => self.save("txt", move |path| {
                        OpenOptions::new()
                            .append(true)
                            .create(true)
                            .open(path)?
                            .write_all(note.as_bytes())
                            .map_err(Into::into)
                    }),
                    Some(Effect::SaveSnapshot(snapshot)) => self.save("json.gz", move |path| {
                        files::write_snapshot(
                            path,
                            &snapshot.cluster,
                            snapshot.now(),
                            snapshot.access.context.as_ref(),
                            false,
                        )
                        .map_err(Into::into)
                    }),
                    Some(Effect::Connect(context)) => {
                        terminal.lend();
                        self.connect(context.as_ref());
                        terminal = self.take_terminal()?;
                    }
                }
            }
        }
    }

    fn poll_usage(&mut self) {
        let wanted = self.app.measured_pods();
        if let Some(connection) = self.connection.as_mut().filter(|connection| connection.measured != wanted) {
            connection.feed.want_pod_metrics(wanted.clone());
            connection.measured = wanted;
        }
    }

    /// To another context, or with `None` to the same one again. If that fails, the old connection stays.
    fn connect(&mut self, context: Option<&Text>) {
        let Some(old) = &self.connection else { return };
        let mut options = old.options.clone();
        if let Some(context) = context {
            (options.context, options.overrides) = (Some(context.to_string()), live::Overrides::default());
        }
        let _ = writeln!(io::stderr(), "unpend: connecting to {}", context.map_or("the cluster", |name| name));
        let event = match Connection::open(options, old.assumptions.clone(), old.number + 1, &self.messages) {
            Ok((connection, first)) => {
                self.connection = Some(connection);
                Event::Connected(first)
            }
            Err(error) => Event::Notice(Tone::Bad.on(error.to_string())),
        };
        self.app.update(event);
    }

    /// Writes a file named after the time into the current folder, off this thread.
    fn save(&self, extension: &str, write: impl FnOnce(&Path) -> Result<()> + Send + 'static) {
        let name = format!("unpend-{}.{extension}", chrono::Utc::now().format("%Y%m%d-%H%M%S"));
        let messages = self.messages.clone();
        std::thread::spawn(move || {
            let notice: Span = match failure::contain(|| write(Path::new(&name))).unwrap_or_else(|bug| Err(bug.into()))
            {
                Ok(()) => Tone::Good.on(format!("Saved {name}")),
                Err(error) => Tone::Bad.on(format!("Can't save {name}: {error}")),
            };
            let _ = messages.send(Message::Event(Event::Notice(notice)));
        });
    }
}
