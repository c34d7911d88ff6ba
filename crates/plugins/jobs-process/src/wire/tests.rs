use std::io::Write;
use std::task::{Context, Poll, Waker};

use jobs_fuzz::fuzz;

use super::*;
use crate::system::{Identity, Roots};
use crate::tree::Terms;
use crate::{Exit, Launcher, Program, Tree, Trouble};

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

fn orders() -> Vec<Vec<u8>> {
    let program = Program::bash("a; b").unset(&["*"]).workdir("/");
    let command = Launcher::new(Default::default()).prepare_unreviewed(program).unwrap();
    let streams = Streams::Spooled { dir: "/".into(), max_bytes: 1, max_unclaimed: Duration::MAX };
    let variables = Variables::new(&command.env).unwrap();
    let run = Run { command, variables, has_ruleset: false, has_input: true, streams };
    [Order::Run(Box::new(run)), Order::Stop, Order::Adopt]
        .map(|order| encode(&[order]).unwrap())
        .into()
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

/// Lengths, and numbers that take many bytes.
const WORDS: &[&[u8]] = &[&[1, 0, 0, 0], &[2, 0, 0, 0], &[0xff; 4], &[0xff; 9]];

#[test]
fn a_supervisor_reads_the_orders_that_are_whole_and_then_stops() {
    fuzz(2000, &[&orders().concat(), &orders()[1..].concat()], WORDS, |bytes| {
        // No more than a socket holds.
        let mut bytes = bytes[..bytes.len().min(60_000)].to_vec();
        let (mut ours, theirs) = UnixStream::pair().unwrap();
        ours.write_all(&bytes).unwrap();
        drop(ours);
        let received = std::iter::from_fn(|| receive::<Order>(&theirs).ok()).count();
        assert_eq!(received, std::iter::from_fn(|| decode::<Order>(&mut bytes).ok()?).count());
    });
}

#[test]
fn any_journal_gives_an_ending_at_once() {
    let command = Identity { pid: 300, started: 7 };
    let newer = [
        Report::Roots(Roots { supervisor: command, command }),
        Report::OverCap("x".into()),
        Report::OutOfMemory,
        Report::Exited(Exit::Code(137)),
        Report::Gone(Err(Trouble::survivors(["x".into()]))),
    ];
    let journal = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fuzz(2000, &[&encode(&reports()).unwrap(), &encode(&newer).unwrap()], WORDS, |bytes| {
        std::fs::write(&journal, bytes).unwrap();
        let mut tree = Tree::found(None, journal.to_path_buf(), Terms::default());
        let (stop, mut context) = (Default::default(), Context::from_waker(Waker::noop()));
        let polled = std::pin::pin!(tree.gone(&stop)).poll(&mut context);
        let Poll::Ready(gone) = polled else { panic!("it waits") };
        // Only a recorded exit may read as anything but a failure.
        assert!(tree.conclude(gone).ending == jobs::Ending::Failed || tree.exit().is_some());
    });
}
