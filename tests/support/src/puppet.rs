//! A small program that does on every system what tests would ask of a shell.
//!
//! Its first argument is a script, of steps that `; ` separates. Under the name `pwsh` or `bash` it
//! takes the script from the variables in which Windows gives one to that shell.
//!
//! | Step | What it does |
//! |---|---|
//! | `say TEXT`, `warn TEXT` | prints a line to stdout or stderr |
//! | `count N` | prints the numbers from 1 to N |
//! | `cat`, `pwd`, `env NAME`, `args` | prints its input, its directory, a variable, its other arguments |
//! | `save TEXT` | writes the whole rest of the script to the file `saved` |
//! | `wait FILE`, `spin FILE` | sleeps or computes until the file exists, for at most a minute |
//! | `sleep` | does nothing at all for a minute |
//! | `hold FILE` | locks the file, writes a line to `FILE.held`, and sleeps |
//! | `listen FILE` | listens on a loopback port, and writes that to the file |
//! | `eat N` | fills N mebibytes |
//! | `spawn STEP, STEP…` | starts another puppet outside its process group, and does not wait |
//! | `exit N` | exits |

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{self, Command};
use std::time::{Duration, Instant};
use std::{env, mem, thread};

use base64::prelude::{BASE64_STANDARD, Engine};

const LIFETIME: Duration = Duration::from_secs(60);

/// The whole of the program's `main`.
pub fn main() -> io::Result<()> {
    let script = script();
    let mut rest = script.as_str();
    while !rest.is_empty() {
        if let Some(text) = rest.strip_prefix("save ") {
            return fs::write("saved", text);
        }
        let step;
        (step, rest) = rest.split_once("; ").unwrap_or((rest, ""));
        let (verb, object) = step.split_once(' ').unwrap_or((step, ""));
        perform(verb, object)?;
    }
    Ok(())
}

fn script() -> String {
    let joined = |prefix: &str, first: usize| {
        String::from_iter((first..).map_while(|n| env::var(format!("{prefix}{n}")).ok()))
    };
    let (first, program) = (env::args().nth(1).unwrap_or_default(), env::current_exe().unwrap());
    match (program.file_stem().unwrap().to_str().unwrap(), &*first) {
        ("pwsh", "-NoProfile") => {
            String::from_utf8(BASE64_STANDARD.decode(joined("JOBS_SCRIPT_", 1)).unwrap()).unwrap()
        }
        ("bash", "--norc") => joined("_", 2),
        _ => first,
    }
}

fn perform(verb: &str, object: &str) -> io::Result<()> {
    let began = Instant::now();
    let is_due = || Path::new(object).exists() || began.elapsed() > LIFETIME;
    match verb {
        "say" => println!("{object}"),
        "warn" => eprintln!("{object}"),
        "count" => {
            let lines = (1..=object.parse().unwrap()).map(|n: u32| format!("{n}\n"));
            io::stdout().write_all(String::from_iter(lines).as_bytes())?;
        }
        "cat" => io::stdout().write_all(io::read_to_string(io::stdin())?.as_bytes())?,
        "pwd" => println!("{}", env::current_dir()?.display()),
        "env" => println!("{}", env::var(object).unwrap_or("unset".into())),
        "args" => println!("{:?}", Vec::from_iter(env::args().skip(2))),
        "wait" => {
            while !is_due() {
                thread::sleep(Duration::from_millis(20));
            }
        }
        "sleep" => thread::sleep(LIFETIME),
        "spin" => while !is_due() {},
        "hold" => {
            let file = File::create(object)?;
            file.lock()?;
            fs::write(format!("{object}.held"), "\n")?;
            thread::sleep(LIFETIME);
        }
        "listen" => {
            let listener = TcpListener::bind("127.0.0.1:0")?;
            fs::write(object, format!("{}\n", listener.local_addr()?.port()))?;
            mem::forget(listener);
        }
        "eat" => {
            _ = std::hint::black_box(vec![1_u8; object.parse::<usize>().unwrap() << 20].leak())
        }
        "spawn" => {
            let script = object.replace(", ", "; ");
            apart(Command::new(env::current_exe()?).arg(script)).spawn().map(drop)?;
        }
        "exit" => process::exit(object.parse().unwrap()),
        _ => return Err(io::Error::other(format!("no step is called {verb:?}"))),
    }
    Ok(())
}

#[cfg(unix)]
fn apart(command: &mut Command) -> &mut Command {
    std::os::unix::process::CommandExt::process_group(command, 0)
}

#[cfg(windows)]
fn apart(command: &mut Command) -> &mut Command {
    const DETACHED_PROCESS: u32 = 0x8;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    let flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    std::os::windows::process::CommandExt::creation_flags(command, flags)
}
