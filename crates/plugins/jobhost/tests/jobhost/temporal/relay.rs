//! A network path that can fail.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::{Condvar, Mutex};

pub(super) struct Relay {
    pub(super) address: String,
    path: Arc<Path>,
}

#[derive(Default)]
struct Path {
    is_cut: Mutex<bool>,
    changed: Condvar,
}

impl Relay {
    pub(super) fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay =
            Self { address: listener.local_addr().unwrap().to_string(), path: Arc::default() };
        let (server, path) = (server.to_owned(), Arc::clone(&relay.path));
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let far = TcpStream::connect(&server).unwrap();
                for (from, to) in
                    [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)]
                {
                    let path = Arc::clone(&path);
                    thread::spawn(move || path.carry(from, to));
                }
            }
        });
        relay
    }

    /// While it is cut, nothing passes and neither side is told.
    pub(super) fn set_cut(&self, is_cut: bool) {
        *self.path.is_cut.lock() = is_cut;
        self.path.changed.notify_all();
    }
}

impl Path {
    fn carry(&self, mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
        let mut buffer = [0; 16 * 1024];
        while let Ok(len @ 1..) = from.read(&mut buffer) {
            self.changed.wait_while(&mut self.is_cut.lock(), |is_cut| *is_cut);
            to.write_all(&buffer[..len])?;
        }
        to.shutdown(Shutdown::Both)
    }
}
