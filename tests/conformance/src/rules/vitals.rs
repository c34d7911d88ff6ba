//! Signs of life, measured by the producer.

use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Duration;

use jobs::testing::ManualJob;
use jobs::{Outcome, Starter, Vitals};

use crate::heard::Heard;
use crate::rig::{Done, Rig};
use crate::waiting::run_until;

async fn start_measured<F: Future<Output = Option<Vitals>> + Send + 'static>(
    rig: &Rig,
    measure: impl Fn(Duration) -> F + Send + Sync + 'static,
) -> Done<ManualJob> {
    let (manual, job) = ManualJob::starter();
    rig.jobs.start(rig.spec(), Starter::new(|job| Ok(manual.run(job)?.vitals(measure)))).await?;
    Ok(job.await?)
}

pub(crate) async fn are_the_producers_answer_for_as_long_as_the_job_is_live(rig: Rig) -> Done {
    let (mut vitals, silence) = (Vitals::default(), Duration::from_secs(5));
    (vitals.cpu_percent, vitals.ports) = (140, vec![80, 5173]);
    let answer = vitals.clone();
    let measure = move |min_silence| ready((min_silence <= silence).then(|| answer.clone()));
    let job = start_measured(&rig, measure).await?;
    assert_eq!(rig.jobs.vitals(rig.caller(), job.id(), silence).await?.as_ref(), Some(&vitals));
    assert_eq!(rig.jobs.vitals(rig.caller(), job.id(), 2 * silence).await?, None);
    assert_eq!(rig.operator.vitals(job.id(), silence).await?, Some(vitals));
    rig.finish(&job, Outcome::completed()).await?;
    assert_eq!(rig.jobs.vitals(rig.caller(), job.id(), silence).await?, None);
    Ok(())
}

pub(crate) async fn a_job_with_no_hook_or_a_broken_one_has_none(rig: Rig) -> Done {
    let broken = start_measured(&rig, async |_| panic!("a broken hook")).await?;
    for job in [rig.start().await?, broken] {
        assert_eq!(rig.jobs.vitals(rig.caller(), job.id(), Duration::ZERO).await?, None);
        assert!(!rig.status(job.id()).await?.is_finished());
    }
    Ok(())
}

pub(crate) async fn a_slow_measurement_holds_up_nothing(rig: Rig) -> Done {
    let asked = Arc::<Heard<Duration>>::default();
    let log = asked.clone();
    let measure = move |min_silence| {
        log.push(min_silence);
        pending()
    };
    let job = start_measured(&rig, measure).await?;
    let mut stuck = rig.jobs.vitals(rig.caller(), job.id(), Duration::ZERO);
    run_until(&mut stuck, asked.at_least(1)).await;
    job.append("goes on");
    rig.finish(&job, Outcome::completed()).await?;
    assert_eq!(rig.read(job.id()).await?, "goes on");
    Ok(())
}
