//! Runs a scenario under many schedules.

use std::env::{self, VarError};
use std::sync::Arc;

use shuttle::scheduler::{PctScheduler, RandomScheduler, Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, Runner};

/// Half the schedules switch threads at random. The others switch at only a few points, which finds
/// the races that need one thread to stand still for long.
pub fn explore(scenario: impl AsyncFn() + Send + Sync + 'static) {
    let (seed, each) = (setting("SEED", 0), setting("SCHEDULES", 1000) as usize / 2);
    let schedulers: [Box<dyn Scheduler + Send>; 2] = [
        Box::new(RandomScheduler::new_from_seed(seed, each)),
        Box::new(PctScheduler::new_from_seed(seed, 3, each)),
    ];
    let scenario = Arc::new(scenario);
    for scheduler in schedulers {
        let mut config = Config::new();
        config.failure_persistence = FailurePersistence::None;
        config.silence_warnings = true;
        let scenario = Arc::clone(&scenario);
        Runner::new(MainLast(scheduler), config).run(move || {
            tokio::time::clear_triggers();
            shuttle::future::block_on(scenario());
        });
    }
}

fn setting(name: &str, default: u64) -> u64 {
    match env::var(name) {
        Err(VarError::NotPresent) => default,
        text => text.ok().and_then(|text| text.parse().ok()).expect("a setting must be a number"),
    }
}

/// Runs the scenario's own thread only when no other can run. So no schedule is spent on the
/// set-up, and the checks see a system at rest.
struct MainLast(Box<dyn Scheduler + Send>);

impl Scheduler for MainLast {
    fn new_execution(&mut self) -> Option<Schedule> {
        self.0.new_execution()
    }

    fn next_task(
        &mut self,
        runnable: &[&Task],
        current: Option<TaskId>,
        is_yielding: bool,
    ) -> Option<TaskId> {
        let main = TaskId::from(0);
        let others = Vec::from_iter(runnable.iter().copied().filter(|task| task.id() != main));
        if others.is_empty() { Some(main) } else { self.0.next_task(&others, current, is_yielding) }
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }
}

/// Lets other threads run. On the scenario's own thread, it returns once none can.
pub fn let_others_run() {
    shuttle::thread::sleep(std::time::Duration::ZERO);
}

/// Makes every timeout elapse, now and from here on. None does otherwise.
pub fn run_out_the_clock() {
    let_others_run();
    tokio::time::trigger_timeouts(|_| true);
}

/// Runs each expression on a thread of its own, where it can `await`, and gives their values.
macro_rules! race {
    (@$scope:ident [$($thread:ident)*]) => { ($($thread.join().unwrap(),)*) };
    (@$scope:ident [$($thread:ident)*] $racer:expr, $($rest:expr,)*) => {{
        let thread = $scope.spawn(|| shuttle::future::block_on(async { $racer }));
        race!(@$scope [$($thread)* thread] $($rest,)*)
    }};
    ($($racer:expr),+ $(,)?) => {
        // From a thread between, or each would finish before the scenario's could start the next.
        shuttle::thread::scope(|outer| {
            let all = || shuttle::thread::scope(|scope| race!(@scope [] $($racer,)+));
            outer.spawn(all).join().unwrap()
        })
    };
}
