//! An observer follows a job's output while the model also reads it. Each sees all of it.

use std::time::Duration;

use futures_util::TryStreamExt;
use jobs::{Caller, JobKind, JobRegistryExt, JobSpec, Outcome};

#[tokio::main(flavor = "current_thread")]
async fn main() -> jobs::Result<()> {
    let jobs = jobs_local::LocalRegistry::shared();
    let _controller = jobs::testing::attach_silent_controller(&*jobs);

    let spec = JobSpec::new(JobKind::register("steps")?, "five steps");
    let id = jobs
        .spawn(spec, |job, _cancel| async move {
            for step in 1..=5 {
                job.append(format!("step {step}\n"));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Ok(Outcome::completed())
        })
        .await?;

    // It reads at offsets of its own, as the bytes come.
    let observer = jobs.follow(Caller::Anonymous, id, 0).try_for_each(async |chunk| {
        println!("observer, at {}: {:?}", chunk.offset, String::from_utf8_lossy(&chunk.bytes));
        Ok(())
    });

    // It reads through the job's one cursor, when it gets round to it.
    let model = async {
        loop {
            jobs.wait(Caller::Anonymous, id, Duration::from_millis(250)).await?;
            let reading = jobs.read(Caller::Anonymous, id).await?;
            println!("model, {}: {:?}", reading.job.status, reading.text);
            if reading.job.status.is_finished() {
                return Ok(());
            }
        }
    };

    tokio::try_join!(observer, model).map(drop)
}
