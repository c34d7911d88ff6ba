//! Pull sources.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use jobs::testing::ManualJob;
use jobs::{JobRegistryExt, Outcome, Starter, Status, Watch};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, ReadBuf, duplex};

use crate::rig::{Done, Rig, assert_detail};

pub(crate) async fn are_drained_as_data_arrives(rig: Rig) -> Done {
    let (mut pipe, source) = duplex(16);
    let job = rig.start_as(rig.spec().source(source)).await?;
    for offset in 0..3 {
        pipe.write_all(b"x").await?;
        rig.operator.watch(job.id(), Watch::OutputPast(offset)).await?;
    }
    assert_eq!(rig.read(job.id()).await?, "xxx");
    Ok(())
}

pub(crate) async fn are_drained_once_more_before_settlement(rig: Rig) -> Done {
    let ((mut still_open, source), last_words) = (duplex(1 << 16), "x".repeat(40_000));
    let job = rig.start_as(rig.spec().source(source)).await?;
    still_open.write_all(last_words.as_bytes()).await?;
    assert_eq!(rig.finish(&job, Outcome::completed()).await?.output.end, 40_000);
    assert_eq!(rig.read(job.id()).await?, last_words);
    Ok(())
}

pub(crate) async fn can_come_with_the_hooks_and_their_end_is_not_the_jobs(rig: Rig) -> Done {
    let (manual, _job) = ManualJob::starter();
    let starter = Starter::new(|job| Ok(manual.run(job)?.source(&b"stdout"[..])));
    let id = rig.jobs.start(rig.spec(), starter).await?;
    rig.operator.watch(id, Watch::OutputPast(5)).await?;
    rig.probe().await;
    let reading = rig.jobs.read(rig.caller(), id).await?;
    assert_eq!((&*reading.text, reading.job.status), ("stdout", Status::Running));
    Ok(())
}

pub(crate) async fn never_interleave_within_a_character(rig: Rig) -> Done {
    let ((mut out, first), (mut err, second)) = (duplex(16), duplex(16));
    let job = rig.start_as(rig.spec().source(first).source(second)).await?;
    let (half, rest) = "a日".as_bytes().split_at(2);
    out.write_all(half).await?;
    rig.operator.watch(job.id(), Watch::OutputPast(0)).await?;
    err.write_all(b"!").await?;
    rig.operator.watch(job.id(), Watch::OutputPast(1)).await?;
    out.write_all(rest).await?;
    rig.finish(&job, Outcome::completed()).await?;
    assert_eq!(rig.read(job.id()).await?, "a!日");
    Ok(())
}

struct Broken(fn() -> io::Error);

impl AsyncRead for Broken {
    fn poll_read(self: Pin<&mut Self>, _: &mut Context, _: &mut ReadBuf) -> Poll<io::Result<()>> {
        Poll::Ready(Err(self.0()))
    }
}

pub(crate) async fn one_that_breaks_costs_only_its_output_and_says_so(rig: Rig) -> Done {
    for broken in [Broken(|| io::Error::other("cable cut")), Broken(|| panic!("cable cut"))] {
        let job = rig.start_as(rig.spec().source(b"so far".chain(broken))).await?;
        rig.operator.watch(job.id(), Watch::OutputPast(5)).await?;
        rig.probe().await;
        assert_eq!(rig.status(job.id()).await?, Status::Running);
        let ended = rig.finish(&job, Outcome::completed()).await?;
        assert_eq!(ended.status, Status::Completed);
        assert_detail(&ended, &["cable cut"]);
        assert_eq!(rig.read(job.id()).await?, "so far");
    }
    Ok(())
}

pub(crate) async fn one_without_end_cannot_keep_a_job_from_settling(rig: Rig) -> Done {
    let spec = rig.spec().source(tokio::io::repeat(b'y'));
    let id = rig.jobs.spawn(spec, |_, _| async { Ok(Outcome::completed()) }).await?;
    assert_eq!(rig.ending(id).await?.status, Status::Completed);
    Ok(())
}
