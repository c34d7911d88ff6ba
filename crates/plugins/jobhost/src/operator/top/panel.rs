//! What the panel shows, and what each key does to it.

use std::cmp::Reverse;
use std::collections::HashMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use jobs::Vitals;

use crate::operator::describe;
use crate::operator::entry::Entry;
use crate::operator::sources::Survey;

#[derive(Default)]
pub(super) struct Panel {
    /// The live jobs, oldest first, and then the finished ones, latest first.
    pub(super) entries: Vec<Entry>,
    pub(super) selected_row: usize,
    /// The first row in view.
    pub(super) first_row: usize,
    /// How many rows fit in view.
    pub(super) rows_in_view: usize,
    /// By the job's name.
    vitals: HashMap<String, Vitals>,
    pub(super) warning: Option<String>,
    pub(super) footer: Footer,
    pub(super) output: Vec<String>,
    /// Output that came while the view was scrolled back, and would have moved it.
    newer_output: Option<Vec<String>>,
    /// How many rows of output are below the view.
    pub(super) scroll: usize,
    /// How many rows of output are in view.
    pub(super) page: usize,
}

#[derive(Default)]
pub(super) enum Footer {
    #[default]
    Keys,
    /// It holds the job itself, because the rows can move before the answer comes.
    ConfirmKill(Box<Entry>),
    Message(String),
}

pub(super) enum Action {
    Quit,
    Attach(Entry),
    Kill(Entry),
}

impl Panel {
    pub(super) fn in_view(&self) -> &[Entry] {
        let rest = self.entries.get(self.first_row..).unwrap_or_default();
        &rest[..rest.len().min(self.rows_in_view)]
    }

    pub(super) fn set_vitals(&mut self, measured: Vec<Entry>) {
        self.vitals =
            measured.into_iter().filter_map(|entry| Some((entry.name(), entry.vitals?))).collect();
        self.hand_out_vitals();
    }

    fn hand_out_vitals(&mut self) {
        for entry in self.entries.iter_mut().filter(|entry| entry.is_live()) {
            entry.vitals = self.vitals.get(&entry.name()).cloned();
        }
    }

    pub(super) fn selected(&self) -> Option<&Entry> {
        self.entries.get(self.selected_row)
    }

    /// The selection stays with its job.
    pub(super) fn update(&mut self, Survey { mut entries, warning }: Survey) {
        entries.retain(Entry::is_listed);
        entries
            .sort_by_key(|Entry { job, .. }| (job.finished_at_ms.map(Reverse), job.started_at_ms));
        let selected = self.selected().and_then(|old| {
            entries.iter().position(|new| new.job.id == old.job.id && new.name() == old.name())
        });
        (self.entries, self.warning) = (entries, warning);
        self.hand_out_vitals();
        self.select(selected.unwrap_or(self.selected_row));
    }

    pub(super) fn set_output(&mut self, lines: Vec<String>) {
        self.newer_output = Some(lines);
        self.scroll_to(self.scroll);
    }

    pub(super) fn clear_output(&mut self) {
        self.scroll = 0;
        self.set_output(Vec::new());
    }

    pub(super) fn tell(&mut self, message: String) {
        if !matches!(self.footer, Footer::ConfirmKill(_)) {
            self.footer = Footer::Message(message);
        }
    }

    pub(super) fn press(&mut self, key: KeyEvent) -> Option<Action> {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return (key.code == KeyCode::Char('c')).then_some(Action::Quit);
        }
        if let Footer::ConfirmKill(entry) = std::mem::take(&mut self.footer) {
            return matches!(key.code, KeyCode::Char('y' | 'Y')).then_some(Action::Kill(*entry));
        }
        match key.code {
            KeyCode::Char('q') | KeyCode::Esc => return Some(Action::Quit),
            KeyCode::Up | KeyCode::Char('k') => self.select(self.selected_row.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.select(self.selected_row + 1),
            KeyCode::PageUp => self.scroll_to(self.scroll + self.page),
            KeyCode::PageDown => self.scroll_to(self.scroll.saturating_sub(self.page)),
            KeyCode::End => self.scroll_to(0),
            KeyCode::Char('a') | KeyCode::Enter => {
                let entry = self.selected()?;
                if entry.is_live() && describe::is_terminal(&entry.job) {
                    return Some(Action::Attach(entry.clone()));
                }
                self.tell(format!("{} is no open terminal", entry.name()));
            }
            KeyCode::Char('x') | KeyCode::Delete => {
                let entry = self.selected()?;
                self.footer = match entry.job.status.is_finished() {
                    true => Footer::Message(format!("{} has already finished", entry.name())),
                    false => Footer::ConfirmKill(entry.clone().into()),
                };
            }
            _ => {}
        }
        None
    }

    fn select(&mut self, row: usize) {
        self.selected_row = row.min(self.entries.len().saturating_sub(1));
    }

    fn scroll_to(&mut self, scroll: usize) {
        self.scroll = scroll;
        if let Some(lines) = self.newer_output.take_if(|_| scroll == 0) {
            self.output = lines;
        }
    }
}
