//! What must hold on Linux and on macOS, shown with only what both have: Perl and bash 3.2.
//!
//! Every command ends by itself within a minute.

#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;

use jobs::{AgentId, CancellationToken, JobId, JobKind, JobRegistry, JobSpec, JobView, Watch};
use jobs_process::{Config, Event, Exit, Launcher, Program, Proposal, Pty, SocketPath};
use rustix::fs::{FlockOperation, flock};
use tool_jobs::Toolbox;

fn perl(script: &str) -> Program {
    Program::new(["perl", "-MPOSIX", "-MIO::Socket", "-e", &format!("$| = 1; alarm 60; {script}")])
}

struct Job {
    jobs: Arc<dyn JobRegistry>,
    agent: AgentId,
    id: JobId,
    _tools: Toolbox,
}

impl Job {
    async fn start(config: Config, program: Program) -> Self {
        let (jobs, agent) = (jobs_local::LocalRegistry::shared(), AgentId::new("main"));
        let tools = Toolbox::attach(jobs.clone(), Default::default()).unwrap();
        let proposal = Proposal::new(&agent, "test", "test");
        let starter = Launcher::new(config).starter(program, proposal).await.unwrap();
        let id = jobs.start(JobSpec::new(JobKind::BASH, "test"), starter).await.unwrap();
        Self { jobs, agent, id, _tools: tools }
    }

    async fn watch(&self, until: Watch) -> JobView {
        self.jobs.watch(self.agent.caller(), self.id, until).await.unwrap()
    }

    async fn read(&self) -> String {
        self.jobs.read(self.agent.caller(), self.id).await.unwrap().text
    }
}

#[tokio::test]
async fn a_daemon_outlives_its_command_and_not_a_stop() {
    let lock = tempfile::NamedTempFile::new().unwrap();
    let is_locked = || flock(&lock, FlockOperation::NonBlockingLockExclusive).is_err();
    let script = "open STDIN, $ENV{LOCK}; flock STDIN, 2;
        fork and exit; setsid; fork and exit; %ENV = (); exec '/bin/sleep', 60";
    let launcher = Launcher::new(Config::default());
    let command = launcher.prepare_unreviewed(perl(script).env("LOCK", lock.path())).unwrap();
    let (mut tree, _output) = launcher.spawn(command).await.unwrap();
    let stop = CancellationToken::new();

    assert_eq!(tree.next(&stop).await, Event::Exited(Exit::Code(0)));
    assert!(tokio::time::timeout(Duration::from_millis(300), tree.gone(&stop)).await.is_err());
    assert!(is_locked());
    stop.cancel();
    tree.gone(&stop).await.unwrap();
    assert!(!is_locked());
}

#[tokio::test]
async fn a_script_reaches_bash_whole() {
    let script = format!("x='é \"$HOME\"' # {}\necho \"$x\" | cat", "-".repeat(200_000));
    let job = Job::start(Config::default(), Program::bash(&script)).await;
    job.watch(Watch::Ending).await;
    assert_eq!(job.read().await, "é \"$HOME\"\n");
}

#[tokio::test]
async fn the_output_of_a_brief_line_buffered_command_is_not_lost() {
    let job = Job::start(Config::default(), Program::new(["echo", "hi"]).line_buffered(true)).await;
    job.watch(Watch::Ending).await;
    assert_eq!(job.read().await, "hi\n");
}

#[tokio::test]
async fn vitals_show_a_busy_server() {
    let script = "$server = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1);
        fork or exec 'sleep', 60; print $server->sockport; 1 while 1";
    let job = Job::start(Config::default(), perl(script)).await;
    job.watch(Watch::OutputPast(0)).await;
    let port = job.read().await.parse().unwrap();
    let vitals = loop {
        let vitals = job.jobs.vitals(job.agent.caller(), job.id, Duration::ZERO).await.unwrap();
        if let Some(vitals) = Some(vitals.unwrap()).filter(|vitals| vitals.cpu_percent > 0) {
            break vitals;
        }
    };
    assert_eq!((vitals.processes, &vitals.ports[..]), (2, &[port][..]));
    assert!(vitals.memory_bytes > 100_000, "{vitals:?}");
}

#[tokio::test]
async fn a_tree_over_its_memory_cap_is_killed() {
    let mut config = Config::default();
    config.max_job_memory_bytes = 50_000_000;
    let job = Job::start(config, perl("$size = 1e8; $hoard = 'x' x $size; sleep")).await;
    let ending = format!("{:?}", job.watch(Watch::Ending).await);
    assert!(ending.contains("over max_job_memory_bytes"), "{ending}");
}

async fn read_until(pty: &Pty, end: &str) -> String {
    let mut shown = Vec::new();
    while !shown.ends_with(end.as_bytes()) {
        match pty.read(&mut [0; 1]) {
            [] => pty.more_output().await.unwrap(),
            byte => shown.extend(byte),
        }
    }
    String::from_utf8(shown).unwrap()
}

#[tokio::test]
async fn a_terminal_takes_a_password_and_an_interrupt() {
    let script = "open TTY, '</dev/tty' or die; system 'stty -echo';
        print 'Password:'; print length <TTY>, '.'; sleep";
    let launcher = Launcher::new(Config::default());
    let command = launcher.prepare_unreviewed(perl(script)).unwrap();
    let (mut tree, pty) = launcher.spawn_on_pty(command, 24, 80).await.unwrap();
    read_until(&pty, "Password:").await;
    pty.write(b"secret\r").await.unwrap();
    assert_eq!(read_until(&pty, ".").await, "7.");
    pty.interrupt().unwrap();
    tree.gone(&CancellationToken::new()).await.unwrap();
    assert_eq!(tree.exit(), Some(Exit::Signal(libc::SIGINT)));
}

#[test]
fn a_socket_can_have_a_long_path() {
    let root = tempfile::tempdir().unwrap();
    let socket = root.path().join("d".repeat(200)).join("socket");
    std::fs::create_dir(socket.parent().unwrap()).unwrap();
    let _listener = UnixListener::bind(&SocketPath::new(&socket).unwrap()).unwrap();
    assert!(socket.exists());
    UnixStream::connect(&SocketPath::new(&socket).unwrap()).unwrap();
}

#[tokio::test]
async fn a_variable_cannot_become_two() {
    let launcher = Launcher::new(Config::default());
    let program = Program::new(["env"]).env("NAME", "a\0LD_PRELOAD=b");
    let error = launcher.spawn(launcher.prepare_unreviewed(program).unwrap()).await.unwrap_err();
    assert_eq!(error.to_string(), "the variable \"NAME\" holds a NUL byte");
}

#[tokio::test]
async fn a_command_has_only_its_own_supervisors_mark() {
    let program = Program::new(["env"]).env("JOBS_SUPERVISOR", "outer").env("SUM", "1+1=2");
    let job = Job::start(Config::default(), program).await;
    job.watch(Watch::Ending).await;
    let text = job.read().await;
    let marks =
        Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("JOBS_SUPERVISOR=")));
    assert!(matches!(marks[..], [mark] if mark != "outer"), "{marks:?}");
    assert!(text.lines().any(|line| line == "SUM=1+1=2"));
}
