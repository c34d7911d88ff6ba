//! Flags, variables and mistakes in them.

use std::io::Read;
use std::net::TcpListener;

use serde_json::json;

use super::*;

/// A site whose server accepts connections and closes them. The channel gets each one's first byte.
fn with_no_server() -> (Site, std::sync::mpsc::Receiver<u8>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let site = Site::at(listener.local_addr().unwrap().to_string(), "");
    let (sender, first_bytes) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for mut peer in listener.incoming().flatten() {
            let mut byte = [0];
            peer.read_exact(&mut byte).ok();
            sender.send(byte[0]).ok();
        }
    });
    (site, first_bytes)
}

#[test]
fn the_flag_adds_queue_to_the_tools_and_changes_nothing_else() {
    let (site, _) = with_no_server();
    let [mut with, without] = [site.host(), site.here.mcp(&[])].map(|mut host| {
        let id = host.request("tools/list", json!({}));
        host.response(id)["result"]["tools"].take()
    });
    for tool in with.as_array_mut().unwrap() {
        let is_shell = tool["name"] == "bash" || tool["name"] == "pwsh";
        let queue = tool["inputSchema"]["properties"].as_object_mut().unwrap().remove("queue");
        assert_eq!(queue.is_some(), is_shell, "{tool}");
    }
    assert_eq!(with, without);
}

#[test]
fn with_no_server_remote_commands_are_refused_and_local_ones_run() {
    let (site, _) = with_no_server();
    let (mut host, trouble) = (site.host(), format!("cannot use Temporal at {}", site.address));
    let refusal = host.attempt("bash", site.args("true")).unwrap_err();
    assert!(refusal.starts_with(&trouble) && !refusal.contains("Status {"), "{refusal}");
    assert_holds(&host.call("bash", json!({ "command": "true", "queue": "" })), &[DONE]);
    for queue in ["a\nb", &"q".repeat(201), "jobhost.tethers"] {
        let refusal = host.attempt("bash", json!({ "command": "true", "queue": queue }));
        assert!(refusal.unwrap_err().starts_with("queue "));
    }
    let worker = Process::spawn(site.worker_command(&site.address).stderr(Stdio::piped()));
    assert_holds(&worker.finish().failure(), &[&trouble]);
}

#[test]
fn tls_is_used_when_asked_for_and_with_an_api_key() {
    const TLS_HANDSHAKE: u8 = 0x16;
    for (variable, is_tls) in [("TEMPORAL_TLS", true), ("TEMPORAL_API_KEY", true), ("OTHER", false)]
    {
        let (site, first_bytes) = with_no_server();
        let _worker = Process::spawn(site.worker_command(&site.address).env(variable, "true"));
        assert_eq!(
            first_bytes.recv_timeout(PATIENCE).unwrap() == TLS_HANDSHAKE,
            is_tls,
            "{variable}"
        );
    }
}

#[test]
fn a_wrong_setting_is_named() {
    let (site, _) = with_no_server();
    for (key, value) in [("output_store", "'ftp://x/y'"), ("worker_timeout_ms", "5")] {
        site.configure(&format!("{key} = {value}"));
        let host = Process::spawn(site.host_command(&site.address).stderr(Stdio::piped()));
        assert_holds(&host.finish().failure(), &[key]);
    }
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_with_another_store_runs_nothing() {
    let site = Site::new("");
    site.there.write("config", "");
    let (mut host, _worker) = (site.host(), site.worker());
    assert_holds(&site.run(&mut host, "touch ran"), &["[status: failed", "output_store"]);
    assert!(!site.there.path("ran").exists());
}

#[test]
#[ignore = "needs Temporal"]
fn a_missing_namespace_is_named() {
    let (site, namespace) = (Site::new(""), [("TEMPORAL_NAMESPACE", "nowhere")]);
    let mut host = Client::connect(site.host_command(&site.address).envs(namespace));
    assert_holds(&site.run(&mut host, "true"), &["[status: failed", "nowhere"]);
    site.await_empty_store();
    let mut worker = site.worker_command(&site.address);
    let worker = Process::spawn(worker.envs(namespace).stderr(Stdio::piped()));
    assert_holds(&worker.finish().failure(), &["nowhere"]);
}
