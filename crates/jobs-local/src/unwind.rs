//! Keeps other parties' panics from reaching the registry's callers.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jobs::BoxError;

/// Calls foreign code, and turns its panic into an error.
pub(crate) fn contain<T>(call: impl FnOnce() -> T) -> Result<T, BoxError> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| describe(&*panic).into())
}

/// Calls foreign code whose failure is nobody's to handle.
pub(crate) fn contain_and_log(party: &str, call: impl FnOnce()) {
    if let Err(error) = contain(call) {
        tracing::error!(party, %error, "a callback failed");
    }
}

pub(crate) fn describe(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("panicked: {}", text.unwrap_or("no message"))
}
