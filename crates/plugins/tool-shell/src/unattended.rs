//! Nobody is there to page, edit, answer a prompt or see a colour.

use jobs_process::Program;

/// Runs the editor that the command has named in a variable, if any. Version control tools run this
/// through `sh`, and rank it above the editor in their files.
const NAMED_EDITOR: &str = r#"edit() { eval "${VISUAL:-${EDITOR:-true}}" '"$@"'; }; edit"#;
const EDITOR_OF_GIT: &str = r#"edit() { eval "$(git var GIT_EDITOR)" '"$@"'; }; edit"#;

const REMOVED: &[&str] = &["FORCE_COLOR", "CLICOLOR_FORCE", "COLORTERM", "VISUAL", "*_EDITOR"];
const PRESET: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("CARGO_TERM_COLOR", "never"),
    ("PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("EDITOR", "true"),
    ("JJ_EDITOR", "true"),
    ("HGEDITOR", NAMED_EDITOR),
    ("SVN_EDITOR", NAMED_EDITOR),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("PYTHONUNBUFFERED", "1"),
    ("PIP_PROGRESS_BAR", "off"),
    ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
    // Or else Python writes to a pipe in a legacy code page, and fails on text outside it.
    #[cfg(windows)]
    ("PYTHONIOENCODING", "utf-8"),
];

/// Sets up the environment of the `program` that runs `script`.
pub(crate) fn unattended(program: Program, script: &str) -> Program {
    // `GIT_EDITOR` would also outrank `git -c core.editor=…`.
    let editors = [("core.editor", NAMED_EDITOR), ("sequence.editor", EDITOR_OF_GIT)];
    let is_set_by_script = |key| script.contains(&format!("{key} "));
    let editors = editors.into_iter().filter(|&(key, _)| !is_set_by_script(key));
    editors.fold(program.unset(REMOVED).preset(PRESET), |program, (key, editor)| {
        program.git_config(key, editor)
    })
}
