//! Creates a process that is in its job from the start.
//!
//! The standard library cannot yet name a job or the handles to inherit. A process that was created
//! suspended, to be assigned afterwards, would be left behind if the host died in between.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::marker::PhantomData;
use std::os::windows::io::{AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{HANDLE, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, GetExitCodeProcess, InitializeProcThreadAttributeList,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_JOB_LIST, PROCESS_INFORMATION,
    STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
};

use super::command_line::CommandLine;
use super::handle::{check, is_signalled, own, wide};
use super::job_object::JobObject;
use crate::environment::canonical;
use crate::{Command, Exit};

/// The process that a tree begins with.
#[derive(Debug)]
pub(super) struct Leader {
    pub(super) pid: u32,
    pub(super) handle: OwnedHandle,
}

impl Leader {
    /// `streams` are its stdin, stdout and stderr.
    pub(super) fn create(
        command: &Command,
        job: &JobObject,
        streams: [OwnedHandle; 3],
    ) -> io::Result<Self> {
        let line = CommandLine::of(command)?;
        let (application, mut text) = (wide(line.application)?, wide(line.text)?);
        let environment = environment_block(&command.env, line.is_batch_file)?;
        let workdir = wide(dunce::simplified(&command.workdir))?;

        let jobs = [job.as_handle()];
        let inherited = streams.each_ref().map(AsHandle::as_handle);
        let raw = inherited.map(|handle| handle.as_raw_handle());
        raw.into_iter().try_for_each(make_inheritable)?;
        let mut attributes = Attributes::new(&[
            (PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs),
            (PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &inherited),
        ])?;
        let mut startup = STARTUPINFOEXW::default();
        let basic = &mut startup.StartupInfo;
        (basic.cb, basic.dwFlags) = (size_of::<STARTUPINFOEXW>() as u32, STARTF_USESTDHANDLES);
        [basic.hStdInput, basic.hStdOutput, basic.hStdError] = raw;
        startup.lpAttributeList = attributes.list.as_mut_ptr().cast();

        let mut created = PROCESS_INFORMATION::default();
        // SAFETY: the strings end in NUL and the block in two, the line is writable, and all that
        // `startup` points to outlives the call. The two new handles are ours to close.
        unsafe {
            check(CreateProcessW(
                application.as_ptr(),
                text.as_mut_ptr(),
                null(),
                null(),
                true.into(),
                // With a console of its own, it can neither write to the user's nor interrupt the host.
                CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                environment.as_ptr().cast(),
                workdir.as_ptr(),
                (&raw const startup).cast(),
                &mut created,
            ))?;
            drop(own(created.hThread));
            Ok(Self { pid: created.dwProcessId, handle: own(created.hProcess)? })
        }
    }

    pub(super) fn exit(&self) -> io::Result<Option<Exit>> {
        // The code alone cannot tell, as a process may exit with the one that means "still active".
        if !is_signalled(&self.handle) {
            return Ok(None);
        }
        let mut code = 0;
        // SAFETY: the handle is open, and the answer goes to a local.
        check(unsafe { GetExitCodeProcess(self.handle.as_raw_handle(), &mut code) })?;
        Ok(Some(Exit::Code(code.cast_signed())))
    }
}

fn make_inheritable(handle: HANDLE) -> io::Result<()> {
    // SAFETY: it only sets a flag.
    check(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) })
}

/// Sorted, as the system requires. A hook's `Path` comes after `PATH`, and so replaces it.
fn environment_block(
    env: &BTreeMap<OsString, OsString>,
    is_batch_file: bool,
) -> io::Result<Vec<u16>> {
    // Without these, sockets fail and PowerShell takes no file for a program.
    let mut sorted = BTreeMap::from([("PATHEXT".into(), ".COM;.EXE;.BAT;.CMD".into())]);
    sorted.extend(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT".into(), root)));
    if is_batch_file {
        // npm's shims run a bare `node`, which `cmd` would first look for in the project.
        sorted.insert("NODEFAULTCURRENTDIRECTORYINEXEPATH".into(), "1".into());
    }
    sorted.extend(env.iter().map(|(name, value)| (canonical(name), value.clone())));
    let mut block = Vec::new();
    for (mut entry, value) in sorted {
        entry.extend(["=".into(), value]);
        block.extend(wide(entry)?);
    }
    block.extend([0, 0]);
    Ok(block)
}

/// Lists of handles for a new process, which the system reads only as it creates it.
struct Attributes<'a> {
    /// Words, for their alignment.
    list: Vec<usize>,
    values: PhantomData<&'a [BorrowedHandle<'a>]>,
}

impl<'a> Attributes<'a> {
    fn new(values: &[(u32, &'a [BorrowedHandle<'a>])]) -> io::Result<Self> {
        let (count, mut bytes) = (values.len() as u32, 0);
        // SAFETY: with no list, this only gives the size, and fails by design.
        unsafe { InitializeProcThreadAttributeList(null_mut(), count, 0, &mut bytes) };
        let mut list = vec![0_usize; bytes.div_ceil(size_of::<usize>())];
        let raw = list.as_mut_ptr().cast();
        // SAFETY: the list has the size that was asked for.
        check(unsafe { InitializeProcThreadAttributeList(raw, count, 0, &mut bytes) })?;
        let attributes = Self { list, values: PhantomData };
        for &(name, handles) in values {
            let (value, len) = (handles.as_ptr().cast(), size_of_val(handles));
            // SAFETY: a `BorrowedHandle` has the layout of a `HANDLE`, and these outlive the list.
            check(unsafe {
                UpdateProcThreadAttribute(raw, 0, name as usize, value, len, null_mut(), null())
            })?;
        }
        Ok(attributes)
    }
}

impl Drop for Attributes<'_> {
    fn drop(&mut self) {
        // SAFETY: the list has been initialized.
        unsafe { DeleteProcThreadAttributeList(self.list.as_mut_ptr().cast()) };
    }
}
