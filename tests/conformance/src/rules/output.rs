//! The handle, the model's cursor, and observers.

use std::pin::pin;

use futures_util::TryStreamExt;
use jobs::{JobRegistryExt, Offsets, Outcome, Seen, Starter, Watch};

use crate::Limits;
use crate::backend::LIMITS;
use crate::rig::{Done, Rig};
use crate::waiting::race;

pub(crate) async fn a_read_consumes_and_offsets_count_utf8_bytes(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("日本");
    assert_eq!(rig.read(job.id()).await?, "日本");
    assert_eq!(rig.read(job.id()).await?, "");
    job.append("é");
    assert_eq!(rig.operator.get(job.id()).await?.output, Offsets { cursor: 6, end: 8 });
    assert_eq!(rig.read(job.id()).await?, "é");
    Ok(())
}

pub(crate) async fn a_read_leaves_half_a_character_until_the_job_ends(rig: Rig) -> Done {
    let (job, mut text) = (rig.start().await?, String::new());
    for &byte in "a🦀é".as_bytes().iter().chain(b"\xe6") {
        job.append_bytes(&[byte]);
        text += &rig.read(job.id()).await?;
    }
    assert_eq!(text, "a🦀é");
    rig.finish(&job, Outcome::completed()).await?;
    assert_eq!(rig.read(job.id()).await?, "\u{fffd}");
    Ok(())
}

pub(crate) async fn observers_get_raw_bytes_at_any_offset_and_move_no_cursor(rig: Rig) -> Done {
    let (job, raw) = (rig.start().await?, b"\x1b[1m\xff\r\n");
    job.append_bytes(raw);
    let read_at = |offset, max| rig.jobs.read_at(rig.caller(), job.id(), offset, max);
    assert_eq!(read_at(0, usize::MAX).await?.bytes, raw);
    let part = read_at(3, 2).await?;
    assert_eq!((part.offset, part.gap, &*part.bytes), (3, 0, &raw[3..5]));
    for (offset, max_bytes) in [(0, 0), (7, 9), (8, 9), (u64::MAX, usize::MAX)] {
        let nothing = read_at(offset, max_bytes).await?;
        assert_eq!((nothing.gap, nothing.bytes.len()), (0, 0));
    }
    assert_eq!(rig.read(job.id()).await?, String::from_utf8_lossy(raw));
    assert_eq!(read_at(0, usize::MAX).await?.bytes, raw, "what was read is still there");
    Ok(())
}

pub(crate) async fn a_watch_for_output_wakes_only_past_its_offset(rig: Rig) -> Done {
    let job = rig.start().await?;
    let mut watch = pin!(rig.jobs.watch(rig.caller(), job.id(), Watch::OutputPast(2)));
    for _ in 0..3 {
        rig.assert_waits(&mut watch).await;
        job.append("x");
    }
    assert_eq!(watch.await?.output.end, 3);
    Ok(())
}

pub(crate) async fn a_follower_gets_everything_while_the_model_reads(rig: Rig) -> Done {
    let job = rig.start().await?;
    let follower = rig.jobs.follow(rig.caller(), job.id(), 0).map_ok(|chunk| chunk.bytes);
    let (followed, read) = tokio::join!(follower.try_concat(), async {
        job.append("one\n");
        let first = rig.read(job.id()).await?;
        job.append("two\n");
        rig.finish(&job, Outcome::completed().with_result("three")).await?;
        Done::Ok(first + &rig.read(job.id()).await?)
    });
    assert_eq!([followed?, read?.into_bytes()], [b"one\ntwo\nthree"; 2]);
    Ok(())
}

pub(crate) async fn a_stale_acknowledgement_changes_nothing(rig: Rig) -> Done {
    let id = rig.run(rig.spec(), "abcdef").await?;
    let acknowledge = |output, ending| {
        let mut seen = Seen::output(output);
        seen.ending = ending;
        rig.jobs.acknowledge(rig.caller(), id, seen)
    };
    assert!(acknowledge(0..2, false).await?);
    assert!(!acknowledge(0..6, true).await?);
    assert!(!rig.notice(id).await.receipt.is_reported());
    assert_eq!(rig.read(id).await?, "cdef");
    Ok(())
}

pub(crate) async fn racing_reads_share_out_each_byte_once(rig: Rig) -> Done {
    let (job, jobs, caller) = (rig.start().await?, &*rig.jobs, rig.caller());
    let shares = race(3, async |_| {
        let mut share = 0;
        for _ in 0..100 {
            job.append("é");
            share += jobs.read(caller, job.id()).await?.text.matches('é').count();
        }
        jobs::Result::Ok(share)
    });
    assert_eq!(shares.into_iter().sum::<jobs::Result<usize>>()?, 300);
    Ok(())
}

pub(crate) async fn a_final_result_comes_at_the_end_and_on_every_read(rig: Rig) -> Done {
    let job = rig.start().await?;
    assert_eq!(rig.read(job.id()).await?, "");
    rig.finish(&job, Outcome::completed().with_result("42")).await?;
    assert_eq!([rig.read(job.id()).await?, rig.read(job.id()).await?], ["42"; 2]);
    Ok(())
}

pub(crate) async fn a_final_result_follows_streamed_output_on_its_own_line(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("thinking");
    rig.finish(&job, Outcome::completed().with_result("42")).await?;
    assert_eq!([rig.read(job.id()).await?, rig.read(job.id()).await?], ["thinking\n42", "42"]);
    Ok(())
}

pub(crate) async fn progress_overwrites_and_is_cleared_at_settlement(rig: Rig) -> Done {
    let job = rig.start().await?;
    for (line, shown) in [("1/3", Some("1/3")), ("2/3", Some("2/3")), ("", None), ("3", Some("3"))]
    {
        job.update_progress(line);
        assert_eq!(rig.operator.get(job.id()).await?.progress.as_deref(), shown);
    }
    let ended = rig.finish(&job, Outcome::completed()).await?;
    assert_eq!((ended.progress, ended.output.end), (None, 0));
    Ok(())
}

pub(crate) async fn writes_during_the_starter_are_kept(rig: Rig) -> Done {
    let starter = Starter::task(|job, _| {
        job.append("early");
        job.update_progress("warming up");
        std::future::pending()
    });
    let id = rig.jobs.start(rig.spec(), starter).await?;
    let reading = rig.jobs.read(rig.caller(), id).await?;
    assert_eq!((&*reading.text, reading.job.progress.as_deref()), ("early", Some("warming up")));
    Ok(())
}

pub(crate) async fn writes_after_settlement_are_dropped(rig: Rig) -> Done {
    let job = rig.start().await?;
    let ended = rig.finish(&job, Outcome::completed()).await?;
    let write = || {
        job.append("late");
        job.skip(5);
        job.update_progress("late");
    };
    write();
    assert_eq!(rig.operator.get(job.id()).await?, ended);
    rig.jobs.shutdown().await?;
    write();
    assert_eq!(rig.operator.list().await?, []);
    Ok(())
}

pub(crate) async fn skipped_bytes_are_a_gap(rig: Rig) -> Done {
    let job = rig.start().await?;
    job.append("before ");
    job.skip(1000);
    job.append("after");
    let chunk = rig.operator.read_at(job.id(), 0, 100).await?;
    assert_eq!((&*chunk.bytes, chunk.later_gaps), (&b"before "[..], 1000));
    let reading = rig.jobs.read(rig.caller(), job.id()).await?;
    assert_eq!((&*reading.text, reading.gap), ("before after", 1000));
    Ok(())
}

pub(crate) async fn a_skip_costs_no_unread_output_where_nothing_can_spill(rig: Rig) -> Done {
    let rig = rig.with(Limits { spill_bytes_total: 0, ..LIMITS.clone() }).await?;
    let job = rig.start().await?;
    for word in ["one ", "two "] {
        job.append(word);
        job.skip(1000);
    }
    job.append("three");
    let reading = rig.jobs.read(rig.caller(), job.id()).await?;
    assert_eq!((&*reading.text, reading.gap), ("one two three", 2000));
    Ok(())
}
