//! What one thread is blocked on. See proc_pid_syscall(5) and proc_pid_fdinfo(5).
//!
//! These files are open to whoever could trace the thread: the same user, and under Yama's
//! `ptrace_scope=1` only an ancestor, which the host is. Nothing is traced or stopped.

use std::ffi::{c_long, c_ulong};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::calls::{Descriptors, FUTEX_TIME64, Timeout, waiting_call};

/// A wait on more descriptors than this is not looked into.
const MAX_WATCHED_FDS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Activity {
    Running,
    /// Blocked on input from the terminal, and on nothing that could come from outside its group.
    Reading,
    /// The same, for less than a second.
    Polling,
    /// An event loop that has only the terminal and a timer to wait for.
    Idling,
    /// Blocked on input from the terminal, among other things.
    Listening,
    /// Only another thread or process can wake it: it is on a pipe, a lock or a child, or has ended.
    Following,
    /// Blocked on a clock, a socket or the like, or suspended.
    Elsewhere,
    Unknown,
}

#[derive(Debug)]
pub(super) struct Thread {
    pub(super) activity: Activity,
    dir: PathBuf,
    /// From just before `activity` was found.
    status: Option<Status>,
}

impl Thread {
    pub(super) fn observe(dir: PathBuf, terminal: &Path) -> Self {
        let status = Status::of(&dir);
        let activity = match status.map(|status| status.state) {
            Some('S') => Inspector { dir: &dir, terminal }.activity().unwrap_or(Activity::Unknown),
            Some('Z' | 'X') => Activity::Following,
            Some('T' | 't') => Activity::Elsewhere,
            _ => Activity::Running,
        };
        Self { activity, dir, status }
    }

    /// Stands for a process that `/proc` does not list.
    pub(super) fn hidden() -> Self {
        Self { activity: Activity::Unknown, dir: PathBuf::new(), status: None }
    }

    /// Whether it has left the sleep in which it was observed, even if only for another.
    pub(super) fn has_stirred(&self) -> bool {
        self.status.is_some() && Status::of(&self.dir) != self.status
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Status {
    state: char,
    sleeps: u64,
}

impl Status {
    fn of(dir: &Path) -> Option<Self> {
        let text = read_text(&dir.join("status"))?;
        let field = |name| text.split_once(name)?.1.split_whitespace().next();
        Some(Self {
            state: field("\nState:")?.chars().next()?,
            sleeps: field("\nvoluntary_ctxt_switches:")?.parse().ok()?,
        })
    }
}

/// In two reads, where `fs::read` would ask for a size that `/proc` does not know and then feel its way.
pub(super) fn read_text(path: &Path) -> Option<String> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// How long a wait may last.
#[derive(Clone, Copy)]
enum Limit {
    None,
    /// Less than a second.
    Brief,
    Long,
}

/// Each method gives `None` where the system will not tell.
struct Inspector<'a> {
    dir: &'a Path,
    terminal: &'a Path,
}

impl Inspector<'_> {
    fn activity(&self) -> Option<Activity> {
        let line = read_text(&self.dir.join("syscall"))?;
        let Some((number, registers)) = line.split_once(' ') else {
            return Some(Activity::Running);
        };
        let registers = registers.split_whitespace().map(|hex| hex.trim_start_matches("0x"));
        let registers = Vec::from_iter(registers.flat_map(|hex| u64::from_str_radix(hex, 16)));
        let [arguments @ .., stack, code] = <[u64; 8]>::try_from(registers).ok()?;
        if usize::BITS == 64 && u32::try_from(stack | code).is_ok() {
            // A 32-bit program, whose calls have other numbers.
            return None;
        }
        let (number, [first, second, third, fourth, ..]) = (number.parse().ok()?, arguments);
        if let Some((descriptors, timeout)) = waiting_call(number) {
            let fds = match descriptors {
                Descriptors::Selected => self.selected(second, int(first))?,
                Descriptors::Polled => self.polled(first, int(second))?,
                Descriptors::Registered => self.registered(int(first))?,
            };
            return self.awaiting(&fds, self.limit(timeout, arguments)?);
        }
        Some(match number {
            libc::SYS_read | libc::SYS_readv | libc::SYS_splice => {
                self.awaiting(&[int(first)], Limit::None)?
            }
            libc::SYS_write | libc::SYS_writev if is_pipe(&self.target(int(first))?) => {
                Activity::Following
            }
            // With no timeout.
            libc::SYS_futex | FUTEX_TIME64 if fourth == 0 => Activity::Following,
            libc::SYS_rt_sigtimedwait if third == 0 => Activity::Following,
            libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend => Activity::Following,
            // Neither shows what it is waiting for.
            libc::SYS_restart_syscall | libc::SYS_io_uring_enter => Activity::Unknown,
            _ => Activity::Elsewhere,
        })
    }

    /// A wait for input from any of `fds`.
    fn awaiting(&self, fds: &[usize], limit: Limit) -> Option<Activity> {
        if fds.len() > MAX_WATCHED_FDS {
            return None;
        }
        let targets: Vec<_> = fds.iter().map(|&fd| self.target(fd)).collect::<Option<_>>()?;
        let is_terminal = |target: &&PathBuf| *target == self.terminal || *target == "/dev/tty";
        let terminals = targets.iter().filter(is_terminal).count();
        let inner = targets.iter().filter(|target| is_inner(target)).count();
        let is_closed_off = terminals + inner == targets.len();
        Some(match (terminals, inner, limit) {
            (0, 1.., Limit::None) if is_closed_off => Activity::Following,
            (0, 1, _) if is_closed_off && is_pipe(&targets[0]) => Activity::Following,
            (0, ..) => Activity::Elsewhere,
            _ if !is_closed_off => Activity::Listening,
            (_, _, Limit::None) | (_, 0, Limit::Long) => Activity::Reading,
            (_, 0, Limit::Brief) => Activity::Polling,
            _ => Activity::Idling,
        })
    }

    /// By name, because a `stat` of the file itself can hang on a network file system.
    fn target(&self, fd: usize) -> Option<PathBuf> {
        fs::read_link(self.dir.join(format!("fd/{fd}"))).ok()
    }

    fn limit(&self, timeout: Timeout, arguments: [u64; 6]) -> Option<Limit> {
        let is_brief = match timeout {
            Timeout::Milliseconds(at) if (arguments[at] as i32) < 0 => return Some(Limit::None),
            Timeout::Long(at) | Timeout::Wide(at) if arguments[at] == 0 => {
                return Some(Limit::None);
            }
            Timeout::Milliseconds(at) => int(arguments[at]) < 1000,
            Timeout::Long(at) => c_long::from_ne_bytes(self.array(arguments[at], 1)?[0]) == 0,
            Timeout::Wide(at) => i64::from_ne_bytes(self.array(arguments[at], 1)?[0]) == 0,
        };
        Some(if is_brief { Limit::Brief } else { Limit::Long })
    }

    /// The members of the `fd_set` at `address`.
    fn selected(&self, address: u64, count: usize) -> Option<Vec<usize>> {
        const BITS: usize = c_ulong::BITS as usize;
        let count = if address == 0 { 0 } else { count };
        let words = self.array(address, count.div_ceil(BITS))?;
        let is_set = |fd: &usize| c_ulong::from_ne_bytes(words[fd / BITS]) >> (fd % BITS) & 1 == 1;
        Some((0..count).filter(is_set).collect())
    }

    /// Those of the `pollfd`s at `address` that ask for input.
    fn polled(&self, address: u64, count: usize) -> Option<Vec<usize>> {
        let wanted = |[a, b, c, d, e, f, _, _]: [u8; 8]| {
            let (fd, events) = (i32::from_ne_bytes([a, b, c, d]), i16::from_ne_bytes([e, f]));
            usize::try_from(fd).ok().filter(|_| events & (libc::POLLIN | libc::POLLRDNORM) != 0)
        };
        Some(self.array(address, count)?.into_iter().filter_map(wanted).collect())
    }

    /// Those of an epoll instance's descriptors that ask for input.
    fn registered(&self, epoll: usize) -> Option<Vec<usize>> {
        let wanted = |line: &str| {
            let mut words = line.strip_prefix("tfd:")?.split_whitespace();
            let (fd, events) = (words.next()?, u32::from_str_radix(words.nth(1)?, 16).ok()?);
            fd.parse().ok().filter(|_| events & libc::EPOLLIN as u32 != 0)
        };
        let info = read_text(&self.dir.join(format!("fdinfo/{epoll}")))?;
        Some(info.lines().filter_map(wanted).collect())
    }

    /// `len` items of `N` bytes, from the thread's memory.
    fn array<const N: usize>(&self, address: u64, len: usize) -> Option<Vec<[u8; N]>> {
        let mut items = (len <= MAX_WATCHED_FDS).then(|| vec![[0; N]; len])?;
        let memory = File::open(self.dir.join("mem")).ok()?;
        memory.read_exact_at(items.as_flattened_mut(), address).ok()?;
        Some(items)
    }
}

/// Descriptors, counts and milliseconds are C ints, above which a register can hold anything.
fn int(register: u64) -> usize {
    register as u32 as usize
}

/// Whether this is how an event loop hears of signals and of its own threads and children, whose
/// work shows in their own state.
fn is_inner(target: &Path) -> bool {
    let kinds = ["anon_inode:[eventfd]", "anon_inode:[signalfd]", "anon_inode:[pidfd]"];
    is_pipe(target) || kinds.iter().any(|kind| target == Path::new(kind))
}

fn is_pipe(target: &Path) -> bool {
    target.as_os_str().as_bytes().starts_with(b"pipe:")
}

#[cfg(test)]
mod tests {
    use std::io::{Write, pipe};
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;
    use std::sync::mpsc;
    use std::time::Duration;

    use rustix::event::{PollFd, PollFlags, Timespec, epoll, poll};

    use super::*;

    /// What a thread that is blocked in `wait` on the chosen ones of a terminal, a pipe and a socket
    /// is taken to be doing.
    fn activity(wait: fn(&[BorrowedFd<'_>]), chosen: &[usize]) -> Activity {
        let (master, terminal, device) = crate::pty::allocate(24, 80).unwrap();
        rustix::io::ioctl_fionbio(&terminal, false).unwrap();
        let ((pipe, mut pipe_end), (socket, mut peer)) =
            (pipe().unwrap(), UnixStream::pair().unwrap());
        let fds = [terminal.as_fd(), pipe.as_fd(), socket.as_fd()];
        let fds = Vec::from_iter(chosen.iter().map(|&index| fds[index]));
        let (sender, receiver) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                sender.send(fs::canonicalize("/proc/thread-self").unwrap()).unwrap();
                wait(&fds);
            });
            let dir = receiver.recv().unwrap();
            let found = loop {
                let thread = Thread::observe(dir.clone(), &device);
                std::thread::sleep(Duration::from_millis(20));
                if thread.activity != Activity::Running && !thread.has_stirred() {
                    break thread.activity;
                }
            };
            rustix::io::write(&master, b"\n").unwrap();
            pipe_end.write_all(b"\n").and(peer.write_all(b"\n")).unwrap();
            found
        })
    }

    fn by_read(fds: &[BorrowedFd<'_>]) {
        rustix::io::read(fds[0], &mut [0]).unwrap();
    }

    fn by_poll(fds: &[BorrowedFd<'_>]) {
        let mut fds = Vec::from_iter(fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)));
        poll(&mut fds, None).unwrap();
    }

    fn by_timed_poll(fds: &[BorrowedFd<'_>]) {
        let mut fds = Vec::from_iter(fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)));
        poll(&mut fds, Some(&Timespec { tv_sec: 600, tv_nsec: 0 })).unwrap();
    }

    fn by_epoll(fds: &[BorrowedFd<'_>]) {
        let set = epoll::create(epoll::CreateFlags::CLOEXEC).unwrap();
        for fd in fds {
            epoll::add(&set, fd, epoll::EventData::new_u64(0), epoll::EventFlags::IN).unwrap();
        }
        epoll::wait(&set, &mut [std::mem::MaybeUninit::uninit()], None).unwrap();
    }

    #[test]
    fn a_wait_is_told_by_its_descriptor() {
        for wait in [by_read, by_poll, by_epoll] {
            let found = [0, 1, 2].map(|only| activity(wait, &[only]));
            assert_eq!(found, [Activity::Reading, Activity::Following, Activity::Elsewhere]);
        }
    }

    #[test]
    fn an_event_loops_own_pipe_counts_only_beside_a_timer() {
        assert_eq!(activity(by_poll, &[1, 0]), Activity::Reading);
        assert_eq!(activity(by_epoll, &[1, 0]), Activity::Reading);
        assert_eq!(activity(by_timed_poll, &[0]), Activity::Reading);
        assert_eq!(activity(by_timed_poll, &[1, 0]), Activity::Idling);
    }

    #[test]
    fn an_event_loop_is_listening_only_if_it_watches_the_terminal() {
        for wait in [by_poll, by_epoll] {
            assert_eq!(activity(wait, &[2, 0]), Activity::Listening);
            assert_eq!(activity(wait, &[2, 1]), Activity::Elsewhere);
        }
    }
}
