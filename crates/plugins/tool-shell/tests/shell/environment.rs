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
        ("GIT_CONFIG_KEY_0", "user.name"),
        ("CACHE_URL", "redis://localhost:6379"),
    ];
    let all = secrets.iter().chain(&harmless).map(|(name, value)| format!("{name}={value} "));
    if passed_in_own_process(&format!("unset GIT_CONFIG_COUNT; {}", String::from_iter(all))) {
        return;
    }
    let host = Host::new().await;
    assert_sees(&host, &secrets.map(|(name, _)| (name, "unset"))).await;
    assert_sees(&host, &harmless).await;
    assert!(!host.run("cat /proc/$PPID/environ").await.contains("dummy"));
}

#[tokio::test]
async fn the_config_passes_and_withholds_more() {
    if passed_in_own_process("GH_TOKEN=a NPM_TOKEN=b HOST_PORT=c HOST_NAME=d") {
        return;
    }
    let host = Host::with(|setup| {
        setup.process.pass_env = vec!["GH_*".into(), "HOST_NAME".into()];
        setup.process.withhold_env = vec!["HOST_*".into()];
    })
    .await;
    let seen = [("GH_TOKEN", "a"), ("NPM_TOKEN", "unset"), ("HOST_PORT", "unset")];
    assert_sees(&host, &seen).await;
    assert_sees(&host, &[("HOST_NAME", "d")]).await;
}

#[tokio::test]
async fn the_numbered_settings_of_git_stay_whole_when_one_is_withheld() {
    let settings = "GIT_CONFIG_COUNT=2 \
        GIT_CONFIG_KEY_0=url.https://me:dummy@localhost/.insteadOf GIT_CONFIG_VALUE_0=here: \
        GIT_CONFIG_KEY_1=user.name GIT_CONFIG_VALUE_1=me";
    if passed_in_own_process(settings) {
        return;
    }
    let seen = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "user.name"),
        ("GIT_CONFIG_VALUE_0", "me"),
    ];
    assert_sees(&Host::new().await, &seen).await;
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
