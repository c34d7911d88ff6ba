//! The seam for storage that outlasts the process.

mod record;
mod recovery;

use std::ops::Range;
use std::path::PathBuf;

use jobs::{BoxError, JobId, SessionId};

pub use self::record::{Record, Ticket};
pub use self::recovery::Recovery;

/// Keeps jobs' output as *segments*: unbroken stretches, each named by the offset of its first byte.
///
/// The registry decides where segments begin and which ones go. None is longer than 4 MiB.
pub trait OutputStore: Send + Sync + 'static {
    /// Puts `bytes` at `offset` in the job's output, which is where `segment` ends or, for a new
    /// segment, begins. After an error the same bytes may be written again.
    fn write(&self, job: JobId, segment: u64, offset: u64, bytes: &[u8]) -> Result<(), BoxError>;

    /// Fills `room` from `offset` in the job's output. All of that lies within `segment`.
    fn read(&self, job: JobId, segment: u64, offset: u64, room: &mut [u8]) -> Result<(), BoxError>;

    /// The offsets that each of a job's segments covers, in any order.
    fn segments(&self, job: JobId) -> Result<Vec<Range<u64>>, BoxError>;

    /// Deletes one segment.
    fn remove_segment(&self, job: JobId, segment: u64) -> Result<(), BoxError>;

    /// Deletes all of a job's segments, if it has any.
    fn remove_output(&self, job: JobId) -> Result<(), BoxError>;
}

/// Keeps records and output for [`LocalRegistry::with_store`](crate::LocalRegistry::with_store),
/// and knows none of the rules. `jobs-durable` is one, on SQLite and plain files.
///
/// Calls block, as writes to a file do, and are made under the registry's locks. So keep the
/// storage near, and never call the registry from here. A store must keep a second registry out
/// while it is open. It is dropped when the registry has let go of it.
///
/// A failed call costs no job: the registry carries on from memory, and tries again every second.
/// Only a failed deletion of output or of a home is not repeated. A crash can leave those behind
/// too, so a store should delete the output that has no record when it opens.
///
/// # What is written when
/// 1. An id is [spent](Self::spend) before its starter runs, so it is never reused.
/// 2. A record is saved before a persisted job's work begins, and before any id is returned.
/// 3. Output is written before anyone can read it. It can come before its record, and a
///    [transient](jobs::AgentId::child) owner's jobs never have one.
/// 4. The cursor is saved before the read returns.
/// 5. That the owner knows of an ending is saved a second *after* it was told. So a crash can
///    repeat a notice, and cannot lose one.
pub trait Store: OutputStore {
    /// For each kind, an id that is no lower than any that was spent.
    fn last_ids(&self) -> Result<Vec<JobId>, BoxError>;

    /// Notes that an id is in use. Calls can come out of order.
    fn spend(&self, id: JobId) -> Result<(), BoxError>;

    /// The records of one session's jobs, or of the unowned ones, in any order.
    fn load(&self, owner: Option<&SessionId>) -> Result<Vec<Record>, BoxError>;

    /// Adds or replaces records: all of them, or none.
    fn save(&self, records: &[Record]) -> Result<(), BoxError>;

    /// Deletes a record, if there is one.
    fn remove(&self, id: JobId) -> Result<(), BoxError>;

    /// What was last saved for this session, or zero.
    fn wakes_spent(&self, session: &SessionId) -> Result<u32, BoxError>;

    /// Keeps a session's [spent wakes](jobs::Agent::wakes_spent).
    fn save_wakes_spent(&self, session: &SessionId, wakes: u32) -> Result<(), BoxError>;

    /// The private directory of this name for a persisted job's [`Home`](jobs::Home), made if it
    /// is missing. The path is absolute, and the same for every host.
    fn home(&self, name: JobId) -> Result<PathBuf, BoxError>;

    /// Deletes a home with all that is in it, if it is there.
    fn remove_home(&self, name: JobId) -> Result<(), BoxError>;
}
