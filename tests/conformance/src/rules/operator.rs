//! The view for people.

use futures_util::TryStreamExt;
use jobs::{AgentId, Error, Kill, Outcome};

use crate::rig::{Done, Rig, ids, refused, unowned};

pub(crate) async fn lists_every_owners_jobs_oldest_first(rig: Rig) -> Done {
    let other = rig.register(AgentId::new("other")).await?;
    let live = rig.start().await?;
    let (theirs, nobodys) = (unowned().owned_by(&other), unowned());
    let all = [live.id(), rig.run(theirs, "").await?, rig.run(nobodys, "").await?];
    assert_eq!(ids(&rig.operator.list().await?), all);
    refused!(rig.operator.get("bash-4".parse()?).await, Error::NotFound(_));
    Ok(())
}

pub(crate) async fn moves_no_cursor_and_reports_nothing(rig: Rig) -> Done {
    let id = rig.run(rig.spec(), "output").await?;
    let followed = rig.operator.follow(id, 3).map_ok(|chunk| chunk.bytes).try_concat().await?;
    assert_eq!(followed, b"put");
    assert_eq!(rig.operator.kill(id, None).await?, Kill::AlreadyFinished);
    assert!(!rig.notice(id).await.receipt.is_reported());
    assert_eq!(rig.read(id).await?, "output");
    Ok(())
}

pub(crate) async fn the_owner_hears_of_an_operators_kill(rig: Rig) -> Done {
    let job = rig.start().await?;
    assert_eq!(rig.operator.kill(job.id(), None).await?, Kill::Requested);
    rig.finish(&job, Outcome::killed()).await?;
    assert!(rig.notice(job.id()).await.receipt.report());
    Ok(())
}
