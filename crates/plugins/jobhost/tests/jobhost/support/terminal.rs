//! `jobhost` on a pseudo-terminal, and the screen that a person would see.

use std::io::{Read, Write};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use pty_process::blocking::{self, Pty};
use rustix::termios::{LocalModes, tcgetattr};

use super::{Process, Scratch, eventually};

pub(crate) struct Terminal {
    pub(crate) process: Process,
    pty: Arc<Pty>,
    received: Arc<Mutex<Vec<u8>>>,
    size: [u16; 2],
}

impl Terminal {
    pub(crate) fn open(scratch: &Scratch, rows: u16, columns: u16, args: &[&str]) -> Self {
        let (pty, pts) = blocking::open().unwrap();
        pty.resize(pty_process::Size::new(rows, columns)).unwrap();
        let plain = scratch.command(args);
        let child = blocking::Command::new(plain.get_program())
            .args(plain.get_args())
            .current_dir(plain.get_current_dir().unwrap())
            .env_clear()
            .envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("TERM", "xterm")
            .spawn(pts)
            .unwrap();
        let (pty, received) = (Arc::new(pty), Arc::<Mutex<Vec<u8>>>::default());
        let (source, sink) = (Arc::clone(&pty), Arc::clone(&received));
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(len @ 1..) = (&*source).read(&mut buffer) {
                sink.lock().extend(&buffer[..len]);
            }
        });
        Self { process: child.into(), pty, received, size: [rows, columns] }
    }

    pub(crate) fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    pub(crate) fn resize(&mut self, rows: u16, columns: u16) {
        self.size = [rows, columns];
        self.pty.resize(pty_process::Size::new(rows, columns)).unwrap();
    }

    /// Everything that the program has sent, escape sequences included.
    pub(crate) fn received(&self) -> String {
        String::from_utf8_lossy(&self.received.lock()).into_owned()
    }

    fn screen(&self) -> vt100::Screen {
        let [rows, columns] = self.size.map(|len| len.try_into().unwrap());
        let mut parser = vt100::Parser::new(rows, columns, 0);
        parser.process(&self.received.lock());
        parser.screen().clone()
    }

    /// The screen's text, once it is as `wanted`.
    #[track_caller]
    pub(crate) fn await_screen(&self, wanted: impl Fn(&str) -> bool) -> String {
        eventually("the screen", || Some(self.screen().contents()).filter(|text| wanted(text)))
    }

    #[track_caller]
    pub(crate) fn await_text(&self, text: &str) -> String {
        self.await_screen(|screen| screen.contains(text))
    }

    /// Waits until the terminal is as a shell would want it back.
    #[track_caller]
    pub(crate) fn await_restored(&self) {
        eventually("the terminal to be restored", || {
            let (screen, modes) = (self.screen(), tcgetattr(&*self.pty).unwrap().local_modes);
            let is_cooked = modes.contains(LocalModes::ECHO | LocalModes::ICANON);
            (is_cooked && !screen.alternate_screen() && !screen.hide_cursor()).then_some(())
        });
    }
}
