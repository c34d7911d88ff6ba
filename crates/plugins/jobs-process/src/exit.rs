//! How a process ended.

use std::fmt;

use jobs::Fact;
use serde::{Deserialize, Serialize};

/// How a process ended. It displays as `exit code: 1` or `signal: SIGTERM`.
///
/// It is a [`Fact`] of every job that ran a program to its end: `job.facts.get::<Exit>()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
}

impl Fact for Exit {
    const NAME: &str = "exit";
}

impl Exit {
    /// The code, unless a signal ended it.
    pub fn code(self) -> Option<i32> {
        if let Self::Code(code) = self { Some(code) } else { None }
    }

    /// The number of the signal, if one ended it.
    pub fn signal(self) -> Option<i32> {
        if let Self::Signal(signal) = self { Some(signal) } else { None }
    }

    /// Whether it exited with code 0.
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            // Windows ends a crashed process with one of these, which are known by their hex digits.
            Self::Code(code) if code.cast_unsigned() >> 28 == 0xC => {
                write!(f, "exit code: {code:#X}")
            }
            Self::Code(code) => write!(f, "exit code: {code}"),
            Self::Signal(signal) => match name_of(signal) {
                Some(name) => write!(f, "signal: {name}"),
                None => write!(f, "signal: {signal}"),
            },
        }
    }
}

#[cfg(unix)]
fn name_of(signal: i32) -> Option<&'static str> {
    macro_rules! among {
        ($($name:ident)*) => {
            match signal {
                $(libc::$name => Some(stringify!($name)),)*
                _ => None,
            }
        };
    }
    among!(SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV
        SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGSYS)
}

#[cfg(windows)]
fn name_of(_signal: i32) -> Option<&'static str> {
    None
}
