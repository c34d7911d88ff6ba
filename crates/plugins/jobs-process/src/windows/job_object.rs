//! The system's own record of a tree.

#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_MORE_DATA;
use windows_sys::Win32::System::JobObjects::{
    CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_BASIC_PROCESS_ID_LIST, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS,
    JobObjectBasicAccountingInformation, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};

use super::handle::{check, own};
use super::member::Member;
use crate::system::Usage;

/// What `taskkill` gives too.
const KILLED_EXIT_CODE: u32 = 1;

#[derive(Debug)]
pub(super) struct JobObject(OwnedHandle);

impl JobObject {
    pub(super) fn new() -> io::Result<Self> {
        // SAFETY: both pointers may be null. The job then has no name, and is not inherited.
        let job = unsafe { own(CreateJobObjectW(null(), null())) }?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // Without the second, a crash can wait for someone to close a dialog.
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        let (class, len) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the structure is the one for this class, and the length is its own.
        check(unsafe {
            SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), len)
        })?;
        Ok(Self(job))
    }

    /// Begins to end every process. Any that it fails on are still [`members`](Self::members).
    pub(super) fn terminate(&self) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), KILLED_EXIT_CODE) };
    }

    /// The live processes. If there are none, there never will be again.
    pub(super) fn members(&self) -> io::Result<Vec<Member>> {
        let mut pids = self.pids()?;
        loop {
            let members = Vec::from_iter(pids.iter().filter_map(|&pid| Member::of(self, pid)));
            if !members.is_empty() || pids.is_empty() {
                return Ok(members);
            }
            // One of them may have started another, between the listing and its own end.
            let listed = std::mem::replace(&mut pids, self.pids()?);
            if pids.iter().all(|pid| listed.contains(pid)) {
                return Ok(members);
            }
        }
    }

    pub(super) fn usage(&self) -> io::Result<Usage> {
        let mut totals = [JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default()];
        // SAFETY: the structure is the one for this class.
        unsafe { self.query(JobObjectBasicAccountingInformation, &mut totals) }?;
        let ticks = totals[0].TotalUserTime + totals[0].TotalKernelTime;
        let members = self.members()?;
        Ok(Usage {
            processes: members.iter().map(Member::identity).collect(),
            cpu: Duration::from_micros(ticks.unsigned_abs() / 10),
            resident_bytes: members.iter().map(Member::resident_bytes).sum(),
            ..Usage::default()
        })
    }

    fn pids(&self) -> io::Result<Vec<u32>> {
        const HEADER_WORDS: usize =
            std::mem::offset_of!(JOBOBJECT_BASIC_PROCESS_ID_LIST, ProcessIdList)
                / size_of::<usize>();
        let mut words = vec![0_usize; 8];
        loop {
            // SAFETY: the list is two counts and then word-sized pids, so words have its alignment.
            match unsafe { self.query(JobObjectBasicProcessIdList, &mut words) } {
                Err(error) if error.raw_os_error() == Some(ERROR_MORE_DATA as i32) => {}
                result => {
                    result?;
                    let list = words.as_ptr().cast::<JOBOBJECT_BASIC_PROCESS_ID_LIST>();
                    // SAFETY: as above, and the buffer is longer than the structure.
                    let len = unsafe { (*list).NumberOfProcessIdsInList } as usize;
                    // A list that fills the buffer may have been cut.
                    if HEADER_WORDS + len < words.len() {
                        return Ok(words[HEADER_WORDS..][..len]
                            .iter()
                            .map(|&p| p as u32)
                            .collect());
                    }
                }
            }
            words.resize(words.len() * 8, 0);
        }
    }

    /// # Safety
    /// `T` must have the alignment of what `class` answers with, and allow any bytes.
    unsafe fn query<T>(&self, class: JOBOBJECTINFOCLASS, answer: &mut [T]) -> io::Result<()> {
        let (job, len) = (self.0.as_raw_handle(), size_of_val(answer) as u32);
        // SAFETY: it writes at most `len` bytes.
        check(unsafe {
            QueryInformationJobObject(job, class, answer.as_mut_ptr().cast(), len, null_mut())
        })
    }
}

impl AsHandle for JobObject {
    fn as_handle(&self) -> BorrowedHandle<'_> {
        self.0.as_handle()
    }
}
