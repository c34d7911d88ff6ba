//! Measures a tree when asked, so that one which nobody asks about costs nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jobs::Vitals;
use parking_lot::Mutex;

use crate::platform::Probe;

/// CPU time is counted in hundredths of a second, so a shorter span would say nothing.
const MIN_SPAN: Duration = Duration::from_millis(100);
/// A longer one would tell of the past.
const MAX_SPAN: Duration = Duration::from_secs(5);

/// Keeps the latest readings of a tree's CPU time, the oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meter(Arc<Mutex<Vec<(Instant, Duration)>>>);

impl Meter {
    /// All but the silence. `None` if there is nothing to measure.
    pub(crate) async fn vitals(&self, probe: &Probe) -> Option<Vitals> {
        let oldest = {
            let mut readings = self.0.lock();
            readings.retain(|(at, _)| at.elapsed() <= MAX_SPAN);
            readings.first().copied()
        };
        let (then, cpu_then) = match oldest {
            Some(reading) => reading,
            None => self.record(probe.usage()?.cpu),
        };
        if let Some(rest) = MIN_SPAN.checked_sub(then.elapsed()) {
            tokio::time::sleep(rest).await;
        }
        let usage = probe.usage().filter(|usage| !usage.processes.is_empty())?;
        let (now, cpu) = self.record(usage.cpu);

        let mut vitals = Vitals::default();
        let cores = cpu.saturating_sub(cpu_then).div_duration_f32((now - then).max(MIN_SPAN));
        vitals.cpu_percent = (cores * 100.0).round() as u32;
        vitals.memory_bytes = usage.resident_bytes;
        vitals.processes = usage.processes.len().try_into().ok()?;
        vitals.ports = probe.waits(&usage).ports;
        Some(vitals)
    }

    fn record(&self, cpu: Duration) -> (Instant, Duration) {
        let (reading, mut readings) = ((Instant::now(), cpu), self.0.lock());
        if readings.last().is_none_or(|(at, _)| at.elapsed() >= MIN_SPAN) {
            readings.push(reading);
        }
        reading
    }
}
