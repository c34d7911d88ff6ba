//! `PROPTEST_CASES` makes a fuzzer of these.

use std::io::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;
use crate::tree::Terms;
use crate::{Launcher, Program, Tree};

fn seeded() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { rng_seed, failure_persistence: None, ..Default::default() }
}

fn reports() -> [Report; 10] {
    [
        Report::Started { pid: 300 },
        Report::NotStarted("x".into()),
        Report::Suspended,
        Report::Resumed,
        Report::Exited(Exit::Code(3)),
        Report::Exited(Exit::Signal(9)),
        Report::Gone(Ok(())),
        Report::Gone(Err(Trouble::Vanished)),
        Report::Stopping { is_unclaimed: true },
        Report::LostOutput("x".into()),
    ]
}

/// Frames in any order, a few bytes of which are then changed, and whose end may be cut off.
fn damaged(frames: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let frame = prop_oneof![
        4 => proptest::sample::select(frames),
        1 => vec(prop_oneof![0..12_u8, any::<u8>()], 0..24)
            .prop_map(|payload| [&(payload.len() as u32).to_le_bytes()[..], &payload].concat()),
    ];
    let damage = (vec(any::<(Index, u8)>(), 0..3), any::<Option<Index>>());
    (vec(frame, 1..8), damage).prop_map(|(frames, (changes, cut))| {
        let mut bytes = frames.concat();
        for (place, byte) in changes {
            *place.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        bytes
    })
}

fn orders() -> Vec<Vec<u8>> {
    let program = Program::bash("a; b").unset(&["*"]).workdir("/");
    let command = Launcher::new(Default::default()).prepare_unreviewed(program).unwrap();
    let streams = Streams::Spooled { dir: "/".into(), max_bytes: 1, max_unclaimed: Duration::MAX };
    let run = Order::Run(Box::new(Run { command, has_ruleset: false, has_input: true, streams }));
    [run, Order::Stop, Order::Adopt].map(|order| encode(&[order]).unwrap()).into()
}

#[test]
fn what_version_0_1_says_and_hears_is_unchanged() {
    let payloads = |frames: Vec<Vec<u8>>| Vec::from_iter(frames.iter().map(|f| f[4..].to_vec()));
    let said: [&[u8]; 10] = [
        &[0, 216, 4],
        &[1, 1, b'x'],
        &[2],
        &[3],
        &[4, 0, 6],
        &[4, 1, 18],
        &[5, 0],
        &[5, 1, 5],
        &[6, 1],
        &[7, 1, b'x'],
    ];
    assert_eq!(payloads(reports().map(|report| encode(&[report]).unwrap()).into()), said);
    assert_eq!(payloads(orders())[1..], [[1], [2]]);
}

#[test]
fn an_absurd_length_is_refused_and_not_waited_for() {
    assert!(decode::<Report>(&mut vec![0xff; 4]).is_err());
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    ours.write_all(&[0xff; 4]).unwrap();
    assert!(receive::<Order>(&theirs).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_supervisor_reads_the_orders_that_are_whole_and_then_stops(mut bytes in damaged(orders())) {
        let (mut ours, theirs) = UnixStream::pair()?;
        ours.write_all(&bytes)?;
        drop(ours);
        let received = std::iter::from_fn(|| receive::<Order>(&theirs).ok()).count();
        let whole = std::iter::from_fn(|| decode::<Order>(&mut bytes).ok()?).count();
        prop_assert_eq!(received, whole);
    }

    #[test]
    fn any_journal_gives_an_ending_at_once(
        bytes in damaged(reports().map(|report| encode(&[report]).unwrap()).into()),
    ) {
        let mut journal = tempfile::NamedTempFile::new()?;
        journal.write_all(&bytes)?;
        let (mut tree, stop) = (Tree::found(None, journal.path().into(), Terms::default()), Default::default());
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        let polled = std::pin::pin!(tree.gone(&stop)).poll(&mut context);
        let std::task::Poll::Ready(gone) = polled else { panic!("it waits") };
        let outcome = tree.conclude(gone);
        // Only a recorded exit may read as anything but a failure.
        prop_assert!(outcome.ending == jobs::Ending::Failed || tree.exit().is_some());
    }
}
