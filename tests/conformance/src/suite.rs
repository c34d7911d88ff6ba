//! How each rule becomes a test.

use std::rc::Rc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::{panic, thread};

use futures_util::FutureExt;

use crate::backend::LIMITS;
use crate::rig::{Done, Rig};
use crate::waiting::PATIENCE;
use crate::{Backend, Limits};

/// Expands to one `#[test]` for each rule, in one module for each topic.
///
/// `suite!(factory)` takes an `async fn(Limits) -> Result<Backend, BoxError>`.
///
/// `suite!(factory, survives_drop)` declares that dropping the registry or an owner's guard leaves
/// persisted jobs at work. The rules that a drop cancels are then replaced by rules that it does not.
///
/// `suite!(factory, survives_restart)` declares that too, and that calling the factory again with
/// the same [`Limits::dir`] brings the jobs back.
#[macro_export]
macro_rules! suite {
    ($factory:expr) => {
        $crate::suite!($factory, ends_on_drop);
    };
    ($factory:expr, survives_restart) => {
        $crate::suite!($factory, survives_drop);
        $crate::with_rules!(restarts, $crate::as_tests, $factory);
    };
    ($factory:expr, $on_drop:ident) => {
        $crate::with_rules!(common, $crate::as_tests, $factory);
        $crate::with_rules!($on_drop, $crate::as_tests, $factory);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! as_tests {
    ($factory:expr; $($topic:ident { $($rule:ident)* })*) => {$(
        mod $topic {
            use super::*;
            $(
                #[test]
                fn $rule() {
                    $crate::checks::$topic::$rule($factory);
                }
            )*
        }
    )*};
}

macro_rules! as_checks {
    (; $($topic:ident { $($rule:ident)* })*) => {$(
        pub mod $topic {$(
            pub fn $rule(factory: impl $crate::suite::Make) {
                $crate::suite::check(factory, $crate::rules::$topic::$rule);
            }
        )*}
    )*};
}

/// Each rule as a plain function of a factory, which panics if the backend breaks it.
#[expect(missing_docs, reason = "each name states its rule")]
pub mod checks {
    crate::with_rules!(common, as_checks,);
    crate::with_rules!(ends_on_drop, as_checks,);
    crate::with_rules!(survives_drop, as_checks,);
    crate::with_rules!(restarts, as_checks,);
}

/// A factory of backends.
pub trait Make: AsyncFn(Limits) -> Done<Backend> + Copy + Send + 'static {}

impl<F: AsyncFn(Limits) -> Done<Backend> + Copy + Send + 'static> Make for F {}

fn check(make: impl Make, rule: impl AsyncFnOnce(Rig) -> Done + Send + 'static) {
    let (running, ended) = channel::<()>();
    let runner = thread::spawn(move || {
        let (_running, dir) = (running, tempfile::tempdir()?);
        // With one worker, the backend's tasks take their turns in order, which makes a probe exact.
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        runtime.worker_threads(1).enable_all().build()?.block_on(async {
            let factory = Rc::new(move |limits| async move { make(limits).await }.boxed_local());
            rule(Rig::new(factory, LIMITS.clone(), dir.path()).await?).await
        })
    });
    assert_ne!(ended.recv_timeout(2 * PATIENCE), Err(RecvTimeoutError::Timeout), "a call is stuck");
    if let Err(error) = runner.join().unwrap_or_else(|panic| panic::resume_unwind(panic)) {
        panic!("{error}");
    }
}
