//! How a process ended.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a process ended. It displays as `exit code: 1` or `signal: SIGTERM`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    /// It exited with this code.
    Code(i32),
    /// This signal ended it.
    Signal(i32),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        macro_rules! name {
            ($signal:expr, $($name:ident)*) => {
                match $signal {
                    $(libc::$name => f.write_str(concat!("signal: ", stringify!($name))),)*
                    other => write!(f, "signal: {other}"),
                }
            };
        }
        match *self {
            Self::Code(code) => write!(f, "exit code: {code}"),
            Self::Signal(signal) => {
                name!(signal, SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS
                SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGXCPU SIGXFSZ SIGSYS)
            }
        }
    }
}
