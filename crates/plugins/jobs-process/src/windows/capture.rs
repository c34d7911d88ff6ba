//! Reads a command's output.

use std::os::windows::io::OwnedHandle;
use std::{io, thread};

use tokio::sync::{mpsc, oneshot};

use super::pipe::{self, PIPE_BYTES, Reader};
use crate::Mask;

/// The reading end of a command's output.
#[derive(Debug)]
pub struct Capture {
    reader: Reader,
    /// Each says that there is output. Dropping it has the thread wait for more.
    turns: mpsc::UnboundedReceiver<oneshot::Sender<()>>,
    mask: Mask,
}

impl Capture {
    /// Also returns the end to write to.
    pub(super) fn new(mask: Mask) -> io::Result<(Self, OwnedHandle)> {
        let (reader, writer) = pipe::output()?;
        let (mut watched, (bell, turns)) = (reader.try_clone()?, mpsc::unbounded_channel());
        thread::Builder::new().name("jobs-output".into()).spawn(move || {
            while watched.wait().is_ok() {
                let (turn, taken) = oneshot::channel();
                let Ok(()) = bell.send(turn) else { break };
                taken.blocking_recv().ok();
            }
        })?;
        Ok((Self { reader, turns, mask }, writer))
    }

    /// Passes output to `sink` until `event` resolves, and then all that was written before it did.
    ///
    /// It does not wait for the pipe to close, which a descendant can put off for ever. Cancel safe,
    /// if `event` is.
    pub async fn during<T>(
        &mut self,
        mut sink: impl FnMut(&[u8]),
        event: impl Future<Output = T>,
    ) -> T {
        let pump = async {
            while let Some(turn) = self.turns.recv().await {
                self.drain(&mut sink);
                drop(turn);
                // A flood must not hold up other jobs' tool calls.
                tokio::task::yield_now().await;
            }
            std::future::pending().await
        };
        let result = tokio::select! {
            biased;
            result = event => result,
            never = pump => never,
        };
        self.drain(&mut sink);
        result
    }

    /// Reads what is there now. It stops once it has had a pipeful, as a writer may be refilling it.
    fn drain(&mut self, sink: &mut impl FnMut(&[u8])) {
        let mut drained = 0;
        while drained <= PIPE_BYTES as usize
            && let Ok(bytes) = self.reader.take()
            && !bytes.is_empty()
        {
            drained += bytes.len();
            sink(&self.mask.apply(&bytes));
        }
    }
}
