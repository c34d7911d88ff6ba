//! The standard library with shuttle's atomics and locks. A dependency named `std` replaces the
//! real one, so the core crates need no switch of their own.

pub use std::*;

pub mod sync {
    pub use std::sync::*;

    pub use shuttle::sync::{Condvar, Mutex, MutexGuard, atomic};
    pub use shuttle::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};
}
