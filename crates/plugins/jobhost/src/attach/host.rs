//! The host's end.

use std::time::Duration;

use jobs::{BoxError, Error};
use jobs_control::{Control, Link};
use tokio::sync::mpsc;
use tool_terminal::{Seat, Terminals};

use super::{Input, Join, TOPIC};

/// How many messages of keys can wait for a program that does not read.
const MAX_UNTYPED: usize = 256;
/// For the keys that came just before the person left.
const LAST_KEYS_WAIT: Duration = Duration::from_secs(1);

pub(crate) fn offer(control: &Control, terminals: Terminals) {
    control.converse(TOPIC, move |join: Join, mut link| {
        let terminals = terminals.clone();
        async move {
            if let Err(cause) = attend(&terminals, join, &mut link).await {
                link.refuse(Error::Backend(cause)).await;
            }
        }
    });
}

async fn attend(terminals: &Terminals, join: Join, link: &mut Link) -> Result<(), BoxError> {
    let seat = terminals.join(join.id)?;
    if let Some((rows, columns)) = join.size {
        seat.resize(rows, columns)?;
    }
    // Typing can block, and must not keep us from drawing or from seeing the person leave.
    let (sender, mut untyped) = mpsc::channel::<Vec<u8>>(MAX_UNTYPED);
    let typing = async {
        while let Some(keys) = untyped.recv().await {
            seat.type_keys(&keys).await.ok();
        }
    };
    let mut typing = std::pin::pin!(typing);
    tokio::select! {
        relayed = relay(&seat, link, sender) => relayed?,
        () = &mut typing => return Ok(()),
    }
    tokio::time::timeout(LAST_KEYS_WAIT, typing).await.ok();
    Ok(())
}

/// Returns once the person has left or the terminal has closed.
async fn relay(
    seat: &Seat,
    link: &mut Link,
    untyped: mpsc::Sender<Vec<u8>>,
) -> Result<(), BoxError> {
    loop {
        tokio::select! {
            frame = seat.output() => {
                // If they have left, their last keys are still to be read.
                link.send(&frame.as_deref().map(String::from_utf8_lossy)).await.ok();
                if frame.is_none() {
                    return Ok(());
                }
            }
            input = link.receive() => match input {
                Ok(Input::Keys(keys)) => {
                    untyped.try_send(keys).map_err(|_| "the program is not reading what you type")?;
                    tokio::task::yield_now().await;
                }
                Ok(Input::Resize((rows, columns))) => seat.resize(rows, columns)?,
                Err(_left) => return Ok(()),
            },
        }
    }
}
