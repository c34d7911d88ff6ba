//! A pseudo-terminal, and a command on it.

cfg_select! {
    any(target_os = "macos", process_table) => {
        mod glance;
        use glance::Session;
    }
    _ => {
        mod calls;
        mod foreground;
        mod thread;
        use foreground::Session;
    }
}

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::retry_on_intr;
use rustix::pty::{grantpt, ptsname, unlockpt};
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Winsize, tcflush,
    tcgetattr, tcgetwinsize, tcsetattr, tcsetwinsize,
};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::wire::Streams;
use crate::{Command, Launcher, Tree};

/// The keyboard and display of a command that [`Launcher::spawn_on_pty`] has started.
#[derive(Debug)]
pub struct Pty {
    master: AsyncFd<OwnedFd>,
    /// The program's end, where its unread input shows.
    slave: OwnedFd,
    session: Session,
}

/// Whether the foreground program of a [`Pty`] wants input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Demand {
    /// It has taken all its input, and is blocked on the terminal alone.
    Waiting,
    /// As `Waiting`, but with a timeout of under a second, after which it may have more to show.
    Polling,
    /// It would take input, and its event loop has nothing else to wait for but a timer.
    Idling,
    /// It would take input, but also has other things to do or to watch.
    Listening,
    /// The system does not show what it is blocked on.
    Unknown,
    /// It is blocked on something else, such as a clock or a socket.
    Blocked,
    /// It is running, or is about to, or has input left.
    Working,
}

/// How a [`Pty`] treats what is typed. Programs change this as they go.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct InputMode {
    /// Whether the system shows typed text by itself.
    pub echoes: bool,
    /// Whether the system holds input back until a line is complete.
    pub gathers_lines: bool,
    /// The key that hands over an unfinished line, usually Ctrl-D, unless it is turned off.
    pub push_key: Option<u8>,
    /// The key that interrupts, usually Ctrl-C.
    pub interrupt_key: u8,
}

impl Launcher {
    /// As [`spawn`](Self::spawn), with a new terminal as the command's streams and as its
    /// controlling terminal. Keep reading it: on macOS the command cannot end with output unread.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), jobs::BoxError> {
    /// let launcher = jobs_process::Launcher::new(Default::default());
    /// let command = launcher.prepare_unreviewed(jobs_process::Program::new(["stty", "size"]))?;
    ///
    /// let (mut tree, pty) = launcher.spawn_on_pty(command, 24, 80).await?;
    /// let mut shown = Vec::new();
    /// while !shown.ends_with(b"\n") {
    ///     pty.more_output().await?;
    ///     shown.extend(pty.read(&mut [0; 64]));
    /// }
    /// assert_eq!(shown, b"24 80\r\n");
    /// tree.gone(&Default::default()).await?;
    /// # Ok(()) }
    /// ```
    pub async fn spawn_on_pty(
        &self,
        command: Command,
        rows: u16,
        columns: u16,
    ) -> io::Result<(Tree, Pty)> {
        let (master, slave, device) = allocate(rows, columns).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot allocate a terminal: {error}"))
        })?;
        #[allow(unsafe_code)]
        // SAFETY: an `OwnedFd` is one open file for as long as it lives, and we never replace it.
        let master = unsafe { AsyncFd::register(master) }?;
        let tree =
            self.launch(command, Streams::Terminal(device.clone()), &[master.as_fd()]).await?;
        let pty = Pty { master, slave, session: Session::new(tree.pid(), device) };
        Ok((tree, pty))
    }
}

pub(crate) fn allocate(rows: u16, columns: u16) -> io::Result<(OwnedFd, OwnedFd, PathBuf)> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let master = open("/dev/ptmx", flags, Mode::empty())?;
    grantpt(&master)?;
    unlockpt(&master)?;
    let device = PathBuf::from(OsString::from_vec(ptsname(&master, Vec::new())?.into_bytes()));
    let slave = open(&device, flags, Mode::empty())?;
    set_size(&slave, rows, columns)?;
    let mut settings = tcgetattr(&slave)?;
    settings.input_modes |= InputModes::IUTF8;
    tcsetattr(&slave, OptionalActions::Now, &settings)?;
    Ok((master, slave, device))
}

fn set_size(terminal: impl AsFd, rows: u16, columns: u16) -> io::Result<()> {
    let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    Ok(tcsetwinsize(terminal, size)?)
}

impl Pty {
    /// While the system gathers input into lines, it drops what a line has beyond about this.
    pub const MAX_LINE_BYTES: usize = if cfg!(target_os = "linux") { 4000 } else { 1000 };

    /// Whether [`demand`](Self::demand) can see what a program is blocked on. On macOS it cannot, and
    /// says only [`Demand::Working`] or [`Demand::Unknown`].
    pub const SHOWS_WAITS: bool = Session::SHOWS_WAITS;

    /// Waits for output that is newer than the last return. [`read`](Self::read) until there is none
    /// before calling this again. Cancel safe.
    pub async fn more_output(&self) -> io::Result<()> {
        let mut readiness = self.master.readable().await?;
        if readiness.ready().is_read_closed() {
            // A program has hung the terminal up, and that readiness cannot be cleared.
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        readiness.clear_ready();
        Ok(())
    }

    /// Takes some output, without waiting. It is empty only if all that was written has been taken.
    pub fn read<'a>(&self, buffer: &'a mut [u8]) -> &'a [u8] {
        let len = retry_on_intr(|| rustix::io::read(&self.master, &mut *buffer)).unwrap_or(0);
        &buffer[..len]
    }

    /// Types `keys`, waiting for room if need be. If this is dropped, a part may have been typed.
    pub async fn write(&self, mut keys: &[u8]) -> io::Result<()> {
        while !keys.is_empty() {
            keys =
                &keys[self.master.async_io(Interest::WRITABLE, |_| self.try_write(keys)).await?..];
        }
        Ok(())
    }

    /// Types as much of `keys` as there is room for now.
    pub fn try_write(&self, keys: &[u8]) -> io::Result<usize> {
        Ok(retry_on_intr(|| rustix::io::write(&self.master, keys))?)
    }

    /// The rows and columns at this moment. A program can change them, as `stty` does.
    pub fn size(&self) -> io::Result<(u16, u16)> {
        let size = tcgetwinsize(&self.master)?;
        Ok((size.ws_row, size.ws_col))
    }

    /// Changes the size, of which the system tells the foreground program.
    pub fn resize(&self, rows: u16, columns: u16) -> io::Result<()> {
        set_size(&self.master, rows, columns)
    }

    /// The mode at this moment.
    pub fn input_mode(&self) -> io::Result<InputMode> {
        let settings = tcgetattr(&self.master)?;
        let (modes, keys) = (settings.local_modes, settings.special_codes);
        Ok(InputMode {
            echoes: modes.contains(LocalModes::ECHO),
            gathers_lines: modes.contains(LocalModes::ICANON),
            push_key: Some(keys[SpecialCodeIndex::VEOF])
                .filter(|&key| key != libc::_POSIX_VDISABLE),
            interrupt_key: keys[SpecialCodeIndex::VINTR],
        })
    }

    /// Discards unread input and presses the interrupt key. The system picks whom to signal, so no
    /// process id is involved, and programs that read keys one by one get the key itself.
    pub fn interrupt(&self) -> io::Result<()> {
        tcflush(&self.slave, QueueSelector::IFlush)?;
        self.try_write(&[self.input_mode()?.interrupt_key]).map(drop)
    }

    /// What the foreground program is doing, having got all that was typed before this call.
    pub fn demand(&self) -> Demand {
        if self.has_unread_input() {
            return Demand::Working;
        }
        let group = rustix::termios::tcgetpgrp(&self.master);
        group.map_or(Demand::Working, |group| self.session.demand(group))
    }

    /// Typed keys reach the program through a kernel worker, and until then its old wait still shows.
    /// A poll waits for that worker, which `FIONREAD` does not.
    fn has_unread_input(&self) -> bool {
        let mut fds = [PollFd::new(&self.slave, PollFlags::IN)];
        retry_on_intr(|| poll(&mut fds, Some(&Timespec::default()))).is_err()
            || fds[0].revents() == PollFlags::IN
    }
}
