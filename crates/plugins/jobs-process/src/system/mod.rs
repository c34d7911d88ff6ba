//! What the system tells about processes.

cfg_select! {
    target_os = "macos" => {
        mod table;
        pub(crate) use table::*;
    }
    all(target_os = "linux", process_table) => {
        #[allow(dead_code, unused_imports, reason = "it only lends some parts to the table")]
        mod linux;
        mod table;
        pub(crate) use table::*;
    }
    target_os = "linux" => {
        mod linux;
        pub(crate) use linux::*;
    }
    unix => {
        compile_error!("of the Unix systems, jobs-process supports only Linux and macOS");
    }
    _ => {}
}

mod vocabulary;

pub(crate) use vocabulary::{Identity, MARK, Roots, Usage, Waits};
