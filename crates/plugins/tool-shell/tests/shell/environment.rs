//! Which variables a command sees.

use crate::support::*;

async fn assert_sees(host: &Host, variables: &[(&str, &str)]) {
    for (name, value) in variables {
        let text = host.run(&format!("echo \"${{{name}-unset}}\"")).await;
        assert_eq!(text, format!("{value}\n{SUCCESS}"), "{name}");
    }
}

#[tokio::test]
async fn credentials_are_withheld_and_look_alikes_get_through() {
    let secrets = [
        ("OPENAI_API_KEY", "dummy"),
        ("GH_TOKEN", "dummy"),
        ("PGPASSWORD", "dummy"),
        ("MYSQL_PWD", "dummy"),
        ("DATABASE_URL", "postgres://me:dummy@localhost/app"),
    ];
    let harmless = [
        ("TOKENIZERS_PARALLELISM", "false"),
        ("SSH_AUTH_SOCK", "/nowhere"),
        ("CACHE_URL", "redis://localhost:6379"),
    ];
    let all = secrets.iter().chain(&harmless).map(|(name, value)| format!("{name}={value} "));
    if passed_in_own_process(&String::from_iter(all)) {
        return;
    }
    let host = Host::new().await;
    assert_sees(&host, &secrets.map(|(name, _)| (name, "unset"))).await;
    assert_sees(&host, &harmless).await;
    assert!(!host.run("cat /proc/$PPID/environ").await.contains("dummy"));
}

#[tokio::test]
async fn the_config_passes_and_withholds_more() {
    if passed_in_own_process("GH_TOKEN=a NPM_TOKEN=b HOST_PORT=c HOST_NAME=d A_INTERNAL_B=e") {
        return;
    }
    let host = Host::with(|setup| {
        setup.process.pass_env = vec!["GH_*".into(), "HOST_NAME".into()];
        setup.process.withhold_env = vec!["HOST_*".into(), "*_INTERNAL*".into()];
    })
    .await;
    let seen = [("GH_TOKEN", "a"), ("NPM_TOKEN", "unset"), ("HOST_PORT", "unset")];
    assert_sees(&host, &seen).await;
    assert_sees(&host, &[("HOST_NAME", "d"), ("A_INTERNAL_B", "unset")]).await;
}

#[tokio::test]
async fn the_numbered_settings_of_git_stay_whole_when_one_is_withheld() {
    let settings = "GIT_CONFIG_COUNT=2 \
        GIT_CONFIG_KEY_0=url.https://me:dummy@localhost/.insteadOf GIT_CONFIG_VALUE_0=here: \
        GIT_CONFIG_KEY_1=user.name GIT_CONFIG_VALUE_1=me";
    if passed_in_own_process(settings) {
        return;
    }
    let text = Host::new().await.run("git config --list").await;
    assert!(text.contains("user.name=me\n") && !text.contains("dummy"), "{text}");
}

#[tokio::test]
async fn pagers_colour_prompts_and_buffering_are_off_whatever_the_host_has() {
    if passed_in_own_process("PAGER=less GIT_PAGER=less FORCE_COLOR=1 TERM=xterm") {
        return;
    }
    let seen = [
        ("PAGER", "cat"),
        ("GIT_PAGER", "cat"),
        ("FORCE_COLOR", "unset"),
        ("NO_COLOR", "1"),
        ("TERM", "dumb"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("PYTHONUNBUFFERED", "1"),
    ];
    assert_sees(&Host::new().await, &seen).await;
}

#[tokio::test]
async fn bashrc_is_not_read_when_the_host_was_started_through_ssh() {
    let home = Scratch::new();
    std::fs::write(home.path().join(".bashrc"), "echo welcome").unwrap();
    if !passed_in_own_process(&format!("env -u SHLVL SSH_CLIENT=x HOME={:?}", home.path())) {
        assert_eq!(Host::new().await.run("echo fine").await, format!("fine\n{SUCCESS}"));
    }
}

#[tokio::test]
async fn an_exact_name_in_pass_env_wins_over_what_we_set_or_remove() {
    if passed_in_own_process("env -u NO_COLOR TERM=xterm FORCE_COLOR=1 PAGER=less GIT_EDITOR=ed") {
        return;
    }
    let passed = ["TERM", "NO_COLOR", "FORCE_COLOR", "GIT_EDITOR", "PAGE*"];
    let host = Host::with(|setup| setup.process.pass_env = passed.map(Into::into).into()).await;
    let seen = [("TERM", "xterm"), ("NO_COLOR", "unset"), ("FORCE_COLOR", "1"), ("PAGER", "cat")];
    assert_sees(&host, &seen).await;
    assert_sees(&host, &[("GIT_EDITOR", "ed")]).await;
}

#[tokio::test]
async fn a_proxy_or_an_index_keeps_its_password_and_the_model_does_not_read_it() {
    let routes = "http_proxy=http://me:hunter2x@localhost:1 PIP_INDEX_URL=https://me:pw@localhost/ \
        GOPROXY=https://me:pw@localhost/";
    if passed_in_own_process(routes) {
        return;
    }
    let host = Host::with(|setup| setup.process.withhold_env = vec!["GOPROXY".into()]).await;
    host.run("echo $http_proxy $PIP_INDEX_URL >got").await;
    let got = "http://me:hunter2x@localhost:1 https://me:pw@localhost/";
    assert_eq!(host.dir.line("got").await, got);
    let shown = [("http_proxy", "http://me:********@localhost:1"), ("GOPROXY", "unset")];
    assert_sees(&host, &shown).await;
    assert_sees(&host, &[("PIP_INDEX_URL", "https://me:**@localhost/")]).await;
}

#[tokio::test]
async fn the_first_failure_names_what_was_withheld_and_so_does_one_that_asks_for_it() {
    if passed_in_own_process("env -i PATH=\"$PATH\" A_TOKEN=dummy B_TOKEN=dummy OURS_TOKEN=dummy") {
        return;
    }
    let host = Host::with(|setup| setup.process.withhold_env = vec!["OURS_*".into()]).await;
    assert!(host.run("true").await.ends_with(SUCCESS));
    assert!(!host.kill(&host.start(WAIT).await).await.contains("TOKEN"));
    let first = host.run("false").await;
    assert_has(&first, &["exit code: 1; withheld from it: A_TOKEN, B_TOKEN (", "pass_env"]);
    assert!(host.run("false").await.ends_with("exit code: 1]"));
    assert_has(&host.run("test $B_TOKEN").await, &["withheld from it: B_TOKEN ("]);
}

#[tokio::test]
async fn each_agent_can_have_its_own_directory_and_variables() {
    let host = Host::with(|setup| {
        setup.shell = |launcher| {
            tool_shell::Shell::bash(launcher.with_places(|call| {
                let name = call.agent.session().as_str();
                jobs_process::Place::default().workdir("/usr").env("OWN_TOKEN", name)
            }))
        }
    })
    .await;
    for (workdir, expected) in [("", "/usr"), ("bin", "/usr/bin"), ("/dev", "/dev")] {
        let args = serde_json::json!({ "workdir": workdir });
        let text = host.run_with("echo $PWD $OWN_TOKEN", args).await;
        assert_eq!(text, format!("{expected} main\n{SUCCESS}"));
    }
}
