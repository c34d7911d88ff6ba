//! A kill reaches every descendant, and nothing else.

use std::fs;
use std::time::Duration;

use jobs::Agent;
use jobs_process::{Confinement, Launcher, Program};
use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const TERMINATED: &str = "[status: killed, signal: SIGTERM";

/// `command` must write a descendant's pid to `pid`. Returns the job's last output and status.
async fn kill_with_descendant(host: &Host, command: &str) -> String {
    let job = host.start(&format!("{command}\n{WAIT}")).await;
    let descendant = host.dir.process("pid").await;
    let text = host.kill(&job).await;
    assert!(!descendant.is_alive(), "it outlived {text:?}");
    assert_has(&text, &["[status: killed"]);
    text
}

#[tokio::test]
async fn kill_reaches_a_daemon_in_a_session_of_its_own() {
    if is_rerun() {
        fs::write("pid", format!("{}\n", rustix::process::setsid().unwrap())).unwrap();
        return std::thread::sleep(Duration::from_secs(60));
    }
    kill_with_descendant(&Host::new().await, &format!("({} &>/dev/null &)", rerun_line())).await;
}

/// Each of these has lost its parent and its session before the supervisor could have seen it.
#[tokio::test]
async fn a_daemon_is_followed_without_its_environment_or_without_its_descriptors() {
    let close_all = "for ((fd = 3; fd < 256; fd++)); do exec {fd}>&-; done";
    let daemon = "-c 'echo $$ >pid; read -rt 60 <>gate'";
    let daemons = [
        format!("(env -i setsid \"$BASH\" {daemon} &)"),
        format!("cp \"$BASH\" own; ({close_all}; setsid ./own {daemon} &)"),
    ];
    for command in daemons {
        let host = Host::new().await;
        let follow_on = job_after("still running as ", &host.run(&command).await);
        let daemon = host.dir.process("pid").await;
        host.kill(&follow_on).await;
        assert!(!daemon.is_alive(), "{command}");
    }
}

#[tokio::test]
async fn term_reaches_descendants_however_they_hide() {
    let child = format!("trap 'echo asked; exit' TERM; echo $BASHPID >pid; {WAIT}");
    let hidden = [
        format!("( ({child}) & )"),
        format!("set -m; ({child}) & set +m"),
        format!("child() {{ {child}; }}; (env -i \"$BASH\" -c \"$(declare -f child); child\" &)"),
        format!("( ( ( ({child}) & wait) & wait) & wait) &"),
        format!("(printf 'a) Z 1 (\\n\\377' >/proc/$BASHPID/comm; ({child}) & wait) &"),
    ];
    for command in hidden {
        assert_has(&kill_with_descendant(&Host::new().await, &command).await, &["asked\n"]);
    }
}

#[tokio::test]
async fn term_reaches_a_grandchild_where_pidfds_are_refused() {
    if is_rerun() {
        let host = Host::new().await;
        // The shell outlasts TERM, so its child stays a grandchild of the supervisor.
        let child = format!("trap 'echo asked; exit' TERM; echo >ready; {WAIT}");
        let job = host.start(&format!("trap : TERM; ({child}); true")).await;
        host.dir.line("ready").await;
        return assert_has(&host.kill(&job).await, &["asked\n"]);
    }
    let (load, skip_unless, answer, pidfd_open) = (0x20, 0x15, 0x06, 434);
    let (enosys, allow) = (0x0005_0026, 0x7fff_0000);
    let launcher = Launcher::new(process_config());
    let mut command = launcher.prepare_unreviewed(Program::bash(&rerun_line())).unwrap();
    command.confinement.insert(Confinement::new("no pidfds")).filter = vec![
        (load, 0, 0, 0),
        (skip_unless, 0, 1, pidfd_open),
        (answer, 0, 0, enosys),
        (answer, 0, 0, allow),
    ];
    let (mut tree, mut capture) = launcher.spawn(command).await.unwrap();
    let (mut output, stop) = (Vec::new(), Default::default());
    capture.during(|bytes| output.extend_from_slice(bytes), tree.gone(&stop)).await.unwrap();
    assert_has(&String::from_utf8_lossy(&output), &["ok. 1 passed"]);
}

#[tokio::test]
async fn killed_means_that_a_descendant_which_ignores_term_is_gone() {
    let stubborn = format!("(trap '' TERM HUP; echo $BASHPID >pid; {WAIT}) &>/dev/null &");
    kill_with_descendant(&Host::impatient().await, &stubborn).await;
}

#[tokio::test]
async fn a_shell_that_ignores_term_gets_kill() {
    let text = kill_with_descendant(&Host::impatient().await, "trap '' TERM; echo $$ >pid").await;
    assert_has(&text, &["signal: SIGKILL"]);
}

#[tokio::test]
async fn clean_up_may_take_its_time_and_start_programs() {
    let host = Host::new().await;
    let trap = "trap 'sleep 0.2 && echo cleaned; exit 3' TERM; echo $$ >pid";
    let text = kill_with_descendant(&host, trap).await;
    assert_has(&text, &["cleaned\n[status: killed, exit code: 3"]);
}

#[tokio::test]
async fn a_daemon_that_the_clean_up_starts_is_asked_to_stop_too() {
    let host = Host::new().await;
    let daemon = "trap \"echo asked; exit\" TERM; echo >gate; read -rt 60 <>witness";
    let trap = format!("trap '({daemon}) & {WAIT}; exit' TERM; echo $$ >pid");
    assert_has(&kill_with_descendant(&host, &trap).await, &["asked\n"]);
}

#[tokio::test]
async fn a_suspended_command_shows_as_such_and_still_cleans_up() {
    let host = Host::new().await;
    let job = host.start(&format!("trap 'echo cleaned' EXIT; echo $$ >pid; {WAIT}")).await;
    let shell = host.dir.process("pid").await;
    let shows = async |status: &str| {
        eventually(status, async || host.output(&job, json!({})).await.ends_with(status)).await;
    };
    shell.suspend().await;
    shows("[status: running, suspended by a signal]").await;
    shell.signal(Signal::CONT);
    shows("[status: running]").await;
    shell.suspend().await;
    assert_has(&host.kill(&job).await, &["cleaned\n", TERMINATED]);
}

#[tokio::test]
async fn forking_cannot_outrun_a_kill() {
    let host = Host::impatient().await;
    // Each process starts the next in a new group and exits, so no pid or group lasts.
    fs::write(host.dir.path().join("hop"), "set -m; ((EPOCHSECONDS > END)) || bash hop &").unwrap();
    let start = "trap '' TERM; export END=$((EPOCHSECONDS + 40)); bash hop; bash hop";
    let job = host.start(&format!("{HOLD}; {start}; echo >ready; {WAIT}")).await;
    host.dir.line("ready").await;
    assert!(host.dir.is_held());
    assert_has(&host.kill(&job).await, &["[status: killed"]);
    assert!(!host.dir.is_held());
}

#[tokio::test]
async fn a_kill_right_after_the_start_leaves_nothing() {
    let host = Host::impatient().await;
    for turns in 0..20 {
        let job = host.start(&format!("{HOLD}; sleep 60 & sleep 60 & wait")).await;
        for _ in 0..turns * 10 {
            tokio::task::yield_now().await;
        }
        assert_has(&host.kill(&job).await, &["[status: killed"]);
        assert!(!host.dir.is_held());
    }
}

#[tokio::test]
async fn a_kill_that_comes_after_the_ending_changes_nothing_and_spares_the_next_command() {
    let host = Host::new().await;
    let job = host.start(&format!("echo $$ >pid; {WAIT}")).await;
    let shell = host.dir.process("pid").await;
    host.dir.release();
    // Blocking, so that the host has not heard of the ending when it is asked to kill.
    while shell.is_alive() {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(host.kill(&job).await.ends_with(SUCCESS));
    assert_eq!(host.run("sleep 0.1; echo fine").await, format!("fine\n{SUCCESS}"));
}

#[tokio::test]
async fn a_command_that_signals_its_group_hits_neither_host_nor_neighbour() {
    let host = Host::new().await;
    let neighbour = host.start(WAIT).await;
    // It sends nothing unless the group is its own.
    let command = "read -ra stat </proc/$$/stat; [[ ${stat[4]} == $$ ]] && kill -TERM 0; sleep 1";
    assert_has(&host.run(command).await, &["[status: failed, signal: SIGTERM]"]);
    host.dir.release();
    assert_has(&host.finish(&neighbour).await, &[SUCCESS]);
}

#[tokio::test]
async fn disposal_returns_once_the_trees_are_gone() {
    let host = Host::impatient().await;
    host.run(&format!("{HOLD}; trap '' TERM; sleep 60 &")).await;
    assert!(host.dir.is_held());
    host.tools.jobs().dispose_owner(host.inbox.id()).await.unwrap();
    assert!(!host.dir.is_held());
}

#[tokio::test]
#[ignore = "needs an ordinary user with CAP_SETUID; see .ci/unprivileged"]
async fn a_process_that_cannot_be_signalled_fails_the_job_and_is_named() {
    let host = Host::impatient().await;
    let stranger = "setpriv --reuid $((UID - 1)) bash -c 'echo $$; read -rt 60' >pid <>gate";
    let job = host.start(&format!("{stranger} & echo $$ >shell; wait")).await;
    let (stranger, shell) = (host.dir.process("pid").await, host.dir.process("shell").await);

    host.call("job_kill", json!({ "job_id": job })).await;
    let status = format!("[status: failed, could not stop bash (pid {})", stranger.pid);
    assert_has(&host.notices().await, &[&job, &status]);
    assert!(stranger.is_alive() && !shell.is_alive());
    assert_eq!(host.run("echo fine").await, format!("fine\n{SUCCESS}"));
    host.dir.release();
    stranger.ends().await;
}
