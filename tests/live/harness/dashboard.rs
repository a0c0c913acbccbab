//! The dashboard in a pretend terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::thread;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use super::{Unpend, wait_for};

const ROWS: u16 = 40;
const COLUMNS: u16 = 200;
/// Every terminal answers this. A program asks it last, to learn that its other questions will get no answer.
const ATTRIBUTES_QUESTION: &[u8] = b"\x1b[c";
const CURSOR_QUESTION: &[u8] = b"\x1b[6n";

struct Terminal {
    parser: vt100::Parser,
    transcript: Vec<u8>,
    keyboard: Box<dyn Write + Send>,
    closed: bool,
}

pub struct Dashboard {
    terminal: Arc<Mutex<Terminal>>,
    child: Box<dyn Child + Send + Sync>,
    pty: Box<dyn MasterPty + Send>,
    modes_before: String,
}

impl Unpend {
    pub fn dashboard(&self, arguments: &[&str]) -> Dashboard {
        let pty = native_pty_system().openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() }).unwrap();
        let modes_before = modes(&*pty.master);
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_unpend"));
        command.args(arguments);
        command.cwd(self.path(""));
        command.env_clear();
        for (name, value) in &self.variables {
            command.env(name, value);
        }
        let child = pty.slave.spawn_command(command).unwrap();
        let (parser, keyboard) = (vt100::Parser::new(ROWS, COLUMNS, 0), pty.master.take_writer().unwrap());
        let terminal = Arc::new(Mutex::new(Terminal { parser, transcript: Vec::new(), keyboard, closed: false }));
        let (mut output, shared) = (pty.master.try_clone_reader().unwrap(), terminal.clone());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                shared.lock().unwrap().show(&buffer[..count]);
            }
            shared.lock().unwrap().closed = true;
        });
        Dashboard { terminal, child, pty: pty.master, modes_before }
    }
}

fn modes(pty: &dyn MasterPty) -> String {
    let settings = pty.get_termios().unwrap();
    format!("{:?} {:?} {:?}", settings.input_flags, settings.output_flags, settings.local_flags)
}

impl Terminal {
    fn show(&mut self, bytes: &[u8]) {
        self.parser.process(bytes);
        for byte in bytes {
            self.transcript.push(*byte);
            for (question, answer) in [(ATTRIBUTES_QUESTION, "\x1b[?62c"), (CURSOR_QUESTION, "\x1b[1;1R")] {
                if self.transcript.ends_with(question) {
                    let _ = self.keyboard.write_all(answer.as_bytes());
                }
            }
        }
    }
}

impl Dashboard {
    pub fn screen(&self) -> String {
        self.terminal.lock().unwrap().parser.screen().rows(0, COLUMNS).map(|row| row + "\n").collect()
    }

    /// All that it has written, escape sequences included.
    pub fn transcript(&self) -> String {
        String::from_utf8_lossy(&self.terminal.lock().unwrap().transcript).into_owned()
    }

    fn has_ended(&self) -> bool {
        self.terminal.lock().unwrap().closed
    }

    pub fn has_taken_the_screen(&self) -> bool {
        self.terminal.lock().unwrap().parser.screen().alternate_screen()
    }

    /// Waits for a screen that has all of `present` and none of `absent`.
    #[track_caller]
    pub fn shows(&self, present: &[&str], absent: &[&str]) -> String {
        wait_for(&format!("a screen with {present:?} and without {absent:?}"), || {
            let (has_ended, screen) = (self.has_ended(), self.screen());
            let has = |text: &&str| screen.contains(text);
            if present.iter().all(has) && !absent.iter().any(has) {
                return Ok(screen);
            }
            assert!(!has_ended, "unpend ended without showing {present:?}:\n{screen}");
            Err(screen)
        })
    }

    pub fn press(&self, keys: &str) {
        self.terminal.lock().unwrap().keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn press_and_see_a_change(&self, key: &str) {
        let letters = |screen: &str| screen.replace(|c: char| !c.is_alphabetic(), "");
        let before = letters(&self.screen());
        self.press(key);
        wait_for(&format!("{key:?} to change the screen"), || {
            let screen = self.screen();
            if letters(&screen) == before { Err(screen) } else { Ok(()) }
        });
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    /// Waits for its end, checks that it left the terminal as it found it, and returns its exit code.
    #[track_caller]
    pub fn ends_tidily(&mut self) -> u32 {
        wait_for("the end", || if self.has_ended() { Ok(()) } else { Err(self.screen()) });
        let terminal = self.terminal.lock().unwrap();
        let screen = terminal.parser.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(modes(&*self.pty), self.modes_before);
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
