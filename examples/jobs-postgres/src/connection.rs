//! One connection, which holds the store's lock and is made again if it breaks.

use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::Duration;

use jobs::BoxError;
use postgres::{Client, Config, NoTls};

/// The registry waits for each call, so a server that does not answer must soon count as failed.
const PATIENCE: Duration = Duration::from_secs(5);

type Call = Box<dyn FnOnce(&mut Session) + Send>;

/// The client lives on a thread of its own, because it cannot block inside a tokio runtime.
#[derive(Debug)]
pub(crate) struct Connection(Sender<Call>);

impl Connection {
    pub(crate) fn new(url: &str, schema: &str) -> Result<Self, BoxError> {
        let mut config: Config = url.parse()?;
        config.connect_timeout(PATIENCE).tcp_user_timeout(PATIENCE);
        let mut session = Session { config, schema: schema.to_owned(), host: None, client: None };
        let (calls, queue) = channel::<Call>();
        thread::Builder::new().spawn(move || queue.iter().for_each(|call| call(&mut session)))?;
        Ok(Self(calls))
    }

    pub(crate) fn run<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Client) -> Result<T, postgres::Error> + Send + 'static,
    ) -> Result<T, BoxError> {
        self.on_thread(|session| {
            let mut client = session.client.take().map_or_else(|| session.connect(), Ok)?;
            let result = call(&mut client);
            session.client = Some(client).filter(|client| !client.is_closed());
            Ok(result?)
        })?
    }

    fn on_thread<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T, BoxError> {
        let (reply, result) = channel();
        self.0.send(Box::new(move |session| drop(reply.send(call(session))))).ok();
        Ok(result.recv()?)
    }
}

impl Drop for Connection {
    /// Hanging up frees the lock too, but only a moment after the next host may have asked for it.
    fn drop(&mut self) {
        let unlock = |mut client: Client| client.batch_execute("SELECT pg_advisory_unlock_all()");
        self.on_thread(move |session| session.client.take().map(unlock)).ok();
    }
}

struct Session {
    config: Config,
    schema: String,
    /// This host's number, from its first connection on.
    host: Option<i64>,
    client: Option<Client>,
}

impl Session {
    fn connect(&mut self) -> Result<Client, BoxError> {
        let mut client = self.config.connect(NoTls)?;
        let lock = "SELECT pg_try_advisory_lock(hashtextextended($1, 0)), quote_ident($1)";
        let row = client.query_one(lock, &[&self.schema])?;
        let (is_ours, schema): (bool, &str) = (row.get(0), row.get(1));
        if !is_ours {
            return Err(format!("another host has the job store {schema} open").into());
        }
        let timeout = PATIENCE.as_millis();
        client.batch_execute(&format!(
            "CREATE SCHEMA IF NOT EXISTS {schema}; SET search_path = {schema};
             SET statement_timeout = {timeout}; {}",
            include_str!("schema.sql")
        ))?;
        // The lock was free while the connection was down, and what we remember may be stale.
        let ask = self.host.map_or("SELECT nextval('hosts')", |_| "SELECT last_value FROM hosts");
        let latest = client.query_one(ask, &[])?.get(0);
        if *self.host.get_or_insert(latest) != latest {
            return Err(format!("another host has taken over the job store {schema}").into());
        }
        Ok(client)
    }
}
