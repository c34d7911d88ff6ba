//! Characters with combining marks, such as Thai syllables and `e` with an accent of its own.
//!
//! The emulator holds one `char` in a cell, and would give a mark a column, which xterm does not.
//! So the cell gets a stand-in for the whole cluster, from code points that Unicode leaves unused.

use std::collections::HashMap;

use avt::Cell;
use avt::ansi::{AnsiMode, AnsiModes, Function};
use unicode_width::UnicodeWidthChar;

/// The first stand-in for each width: a plane for private use, and the empty end of one for ideographs.
const NARROW: u32 = 0x10_E000;
const WIDE: u32 = 0x3_E000;
/// Past either of these, a mark is left out.
const MAX_CLUSTERS: usize = 8000;
const MAX_CLUSTER_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Clusters {
    texts: HashMap<char, String>,
    stand_ins: HashMap<String, char>,
    is_inserting: bool,
}

impl Clusters {
    pub(super) fn execute(&mut self, grid: &mut avt::Terminal, function: Function<'_>) {
        let has_insert = |modes: &AnsiModes| modes.as_slice().contains(&AnsiMode::Insert);
        match &function {
            Function::Print(text) if !text.is_ascii() => return self.print(grid, text),
            Function::Sm(modes) if has_insert(modes) => self.is_inserting = true,
            Function::Rm(modes) if has_insert(modes) => self.is_inserting = false,
            Function::Ris | Function::Decstr => self.is_inserting = false,
            _ => {}
        }
        grid.execute(function);
    }

    fn print(&mut self, grid: &mut avt::Terminal, mut text: &str) {
        while let Some((at, mark)) = text.char_indices().find(|(_, c)| c.width() == Some(0)) {
            grid.execute(Function::Print(text[..at].into()));
            self.combine(grid, mark);
            text = &text[at + mark.len_utf8()..];
        }
        grid.execute(Function::Print(text.into()));
    }

    /// Adds `mark` to the character before the cursor, if there is one.
    fn combine(&mut self, grid: &mut avt::Terminal, mark: char) -> Option<()> {
        let cursor = grid.cursor();
        let cells = grid.screen().row(cursor.row)?.cells().get(..cursor.col)?;
        let column = cells.iter().rposition(|cell| cell.width() > 0)?;
        let base = cells[column];
        let stand_in = self.stand_in(format!("{}{mark}", self.text(&[base])), base.width())?;
        grid.execute(Function::Cha(column as u16 + 1));
        let insert = || AnsiModes::from(&[AnsiMode::Insert][..]);
        grid.execute(self.is_inserting.then(|| Function::Rm(insert())).into_iter());
        grid.execute(Function::Print(stand_in.to_string().into()));
        grid.execute(self.is_inserting.then(|| Function::Sm(insert())).into_iter());
        Some(())
    }

    fn stand_in(&mut self, cluster: String, width: u8) -> Option<char> {
        if let Some(&known) = self.stand_ins.get(&cluster) {
            return Some(known);
        }
        if self.texts.len() == MAX_CLUSTERS || cluster.len() > MAX_CLUSTER_BYTES {
            return None;
        }
        let new = char::from_u32(if width == 2 { WIDE } else { NARROW } + self.texts.len() as u32)?;
        self.texts.insert(new, cluster.clone());
        self.stand_ins.insert(cluster, new);
        Some(new)
    }

    pub(super) fn text(&self, cells: &[Cell]) -> String {
        let mut text = String::with_capacity(cells.len());
        for shown in cells.iter().filter(|cell| cell.width() > 0).map(Cell::char) {
            match (!shown.is_ascii()).then(|| self.texts.get(&shown)).flatten() {
                Some(cluster) => text.push_str(cluster),
                None => text.push(shown),
            }
        }
        text
    }
}
