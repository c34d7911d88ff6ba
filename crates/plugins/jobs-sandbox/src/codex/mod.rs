//! Codex's sandbox. Each call carries the policy, and names the launcher that applies it.

mod launch;
mod profile;

pub(crate) use self::launch::Launch;
