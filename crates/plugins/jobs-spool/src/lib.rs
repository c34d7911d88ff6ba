//! A job's output in plain files: its start and its latest part, within a cap.
//!
//! A spool is a directory of segments, each named by the offset of its first byte. There is no index
//! to fall out of step, so a writer can die at any moment, and another process can read meanwhile.
//!
//! ```
//! use jobs_spool::{Segments, Writer};
//!
//! let dir = tempfile::tempdir()?;
//! let mut writer = Writer::new(dir.path().into(), 1024);
//! writer.write(0, b"start")?;
//! writer.write(100, b"after a gap")?;
//!
//! let segments = Segments::list(dir.path())?;
//! let chunk = segments.read(5..segments.end(), 1024)?;
//! assert_eq!((chunk.gap, &chunk.bytes[..]), (95, &b"after a gap"[..]));
//! # Ok::<(), std::io::Error>(())
//! ```

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use jobs::{Chunk, segments};

const MAX_SEGMENTS: usize = 16;

/// What a spool held at one moment.
#[derive(Debug)]
pub struct Segments {
    dir: PathBuf,
    ranges: Vec<Range<u64>>,
}

impl Segments {
    /// A directory that does not exist is an empty spool. Files with other names are left alone.
    pub fn list(dir: &Path) -> io::Result<Self> {
        let mut segments = Self::list_once(dir)?;
        // A listing can miss a file that is made during it, and yet show a later one.
        if segments.ranges.windows(2).any(|pair| pair[0].end != pair[1].start) {
            let end = segments.end();
            segments = Self::list_once(dir)?;
            segments.ranges.retain(|range| range.start < end);
        }
        Ok(segments)
    }

    fn list_once(dir: &Path) -> io::Result<Self> {
        let mut starts = Vec::new();
        for entry in unless_missing(fs::read_dir(dir))?.into_iter().flatten() {
            starts.extend(entry?.file_name().to_str().and_then(|name| name.parse::<u64>().ok()));
        }
        starts.sort_unstable();
        // Sizes are taken afterwards, so every segment but the last is seen whole.
        let mut segments = Self { dir: dir.to_owned(), ranges: Vec::new() };
        for start in starts {
            let file = unless_missing(segments.path(start).metadata())?;
            segments.ranges.extend(file.map(|file| start..start.saturating_add(file.len())));
        }
        Ok(segments)
    }

    fn path(&self, start: u64) -> PathBuf {
        self.dir.join(start.to_string())
    }

    /// The offset after the last byte.
    pub fn end(&self) -> u64 {
        self.ranges.last().map_or(0, |last| last.end)
    }

    /// The offsets that each segment covers, in order.
    pub fn into_ranges(self) -> Vec<Range<u64>> {
        self.ranges
    }

    /// The first unbroken stretch within `range`. What is not held of `range` counts as gaps.
    pub fn read(&self, range: Range<u64>, max_bytes: usize) -> io::Result<Chunk> {
        let mut chunk = Chunk { offset: range.start, ..Chunk::default() };
        for segment in &self.ranges {
            let wanted = segment.start.max(chunk.end())..segment.end.min(range.end);
            let room = max_bytes - chunk.bytes.len();
            if room == 0 || (wanted.start > chunk.end() && !chunk.bytes.is_empty()) {
                break;
            }
            // The writer may have dropped the segment since it was listed.
            if !wanted.is_empty()
                && let Some(mut file) = unless_missing(File::open(self.path(segment.start)))?
            {
                chunk.offset = wanted.start - chunk.bytes.len() as u64;
                let len = (wanted.end - wanted.start).min(room as u64);
                chunk.bytes.reserve_exact(len as usize);
                file.seek(SeekFrom::Start(wanted.start - segment.start))?;
                file.take(len).read_to_end(&mut chunk.bytes)?;
            }
        }
        if chunk.bytes.is_empty() && max_bytes > 0 {
            chunk.offset = range.end.max(range.start);
        }
        chunk.gap = chunk.offset - range.start;
        let rest = chunk.end()..range.end.max(chunk.end());
        chunk.later_gaps =
            (rest.end - rest.start).saturating_sub(segments::held(&self.ranges, rest));
        Ok(chunk)
    }

    /// Deletes what lies wholly before `offset`, except the last segment, which may still grow.
    pub fn release_before(&self, offset: u64) -> io::Result<()> {
        let closed = &self.ranges[..self.ranges.len().saturating_sub(1)];
        let mut passed = closed.iter().take_while(|segment| segment.end <= offset);
        passed.try_for_each(|segment| {
            unless_missing(fs::remove_file(self.path(segment.start))).map(drop)
        })
    }
}

/// The one writer of a spool.
#[derive(Debug)]
pub struct Writer {
    segments: Segments,
    segment_bytes: u64,
    /// The last segment, unless it has to be opened again.
    file: Option<File>,
}

impl Writer {
    /// For a spool that is empty. The directory is made with the first write.
    pub fn new(dir: PathBuf, max_bytes: u64) -> Self {
        let segments = Segments { dir, ranges: Vec::new() };
        Self { segments, segment_bytes: max_bytes / MAX_SEGMENTS as u64, file: None }
    }

    /// Writes at `offset`, which leaves a gap if it lies past the end. It must not lie before it.
    /// After an error, later writes can still succeed.
    pub fn write(&mut self, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() && self.segment_bytes > 0 {
            let (last, mut file) = self.segment_for(offset)?;
            let room = self.segment_bytes - (last.end - last.start);
            let written = file.write(&bytes[..room.min(bytes.len() as u64) as usize])?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            (offset, bytes) = (offset + written as u64, &bytes[written..]);
            self.segments.ranges.pop();
            self.segments.ranges.push(last.start..offset);
            self.file = Some(file);
        }
        Ok(())
    }

    /// Makes the last segment one that ends at `offset` and has room.
    fn segment_for(&mut self, offset: u64) -> io::Result<(Range<u64>, File)> {
        let (segments, open) = (&mut self.segments, self.file.take());
        let has_room =
            |last: &&Range<u64>| last.end == offset && offset - last.start < self.segment_bytes;
        if let Some(last) = segments.ranges.last().filter(has_room) {
            return Ok((
                last.clone(),
                open.map_or_else(|| append_privately(segments.path(last.start)), Ok)?,
            ));
        }
        // One that a full disk left empty must not take a place at the start.
        let empty = segments.ranges.pop_if(|last| last.is_empty());
        let expendable = segments::expendable(&segments.ranges).min(MAX_SEGMENTS - 1);
        let is_full = segments.ranges.len() >= MAX_SEGMENTS;
        if let Some(dropped) = empty.or_else(|| is_full.then(|| segments.ranges.remove(expendable)))
        {
            unless_missing(fs::remove_file(segments.path(dropped.start)))?;
        }
        if segments.ranges.is_empty() {
            create_private_dir(&segments.dir)?;
        }
        let file = append_privately(segments.path(offset))?;
        segments.ranges.push(offset..offset);
        Ok((offset..offset, file))
    }
}

/// Opens a [private](private_file) file for appending.
pub fn append_privately(path: impl AsRef<Path>) -> io::Result<File> {
    private_file().append(true).open(path)
}

/// Opens a file for writing. If it is missing, it is made so that only this user can read it.
pub fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true);
    options
}

/// Creates a directory, and any missing above it, that only this user can enter.
pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_ends_survive_and_gaps_are_exact(
            writes in prop::collection::vec(1..200_u64, 1..12),
            page in 1..300_usize,
        ) {
            const CAP: u64 = 640;
            let dir = tempfile::tempdir()?;
            let byte_at = |offset: u64| (offset % 251) as u8;
            let (mut writer, mut end) = (Writer::new(dir.path().into(), CAP), 0);
            for len in writes {
                writer.write(end, &Vec::from_iter((end..end + len).map(byte_at)))?;
                end += len;
            }

            let segments = Segments::list(dir.path())?;
            let first = segments.read(0..end, page)?;
            let (mut offset, mut lost) = (0, 0);
            while offset < end {
                let chunk = segments.read(offset..end, page)?;
                prop_assert!(!chunk.bytes.is_empty() && chunk.offset == offset + chunk.gap);
                prop_assert!(chunk.bytes.iter().copied().eq((chunk.offset..chunk.end()).map(byte_at)));
                (offset, lost) = (chunk.end(), lost + chunk.gap);
            }
            prop_assert_eq!((first.gap, first.later_gaps), (0, lost));
            prop_assert_eq!(segments::held(&segments.ranges, 0..end), end - lost);
            prop_assert!(end - lost <= CAP && (lost == 0 || end > CAP));
        }
    }
}
