//! Training on files that do not fit in memory, with a bar for each pass.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use svm::{BlockReader, Blocks, Files, InputError, Outcome, Passes};

use crate::watch::Watch;

/// Files that show how far they have been read.
struct Watched<'a> {
    files: &'a Files,
    watch: &'a Watch,
    /// What the bar says of this pass.
    title: String,
    /// The rows and the parts that this pass has begun to read, and all rows once they are known.
    rows: AtomicU64,
    parts: AtomicU64,
    total: Option<u64>,
}

pub fn train(mut passes: Passes, files: &Files, watch: &Watch) -> svm::Result<Outcome> {
    let mut total = None;
    loop {
        let at = passes.progress();
        let gap = if at.gap() < 1.0 { format!(", gap {:.1e}", at.gap()) } else { String::new() };
        let title = format!("pass {}{gap}", at.iteration + 1);
        let watched = Watched { files, watch, title, rows: 0.into(), parts: 0.into(), total };
        if !passes.step(&watched)? {
            return passes.finish();
        }
        total = Some(watched.rows.into_inner());
    }
}

impl Blocks for Watched<'_> {
    fn parts(&self) -> usize {
        self.files.parts()
    }

    fn read(&self, part: usize) -> Result<BlockReader<'_>, InputError> {
        self.parts.fetch_add(1, Relaxed);
        Ok(Box::new(self.files.read(part)?.inspect(|block| {
            let count = block.as_ref().map_or(0, |block| block.len() as u64);
            let rows = self.rows.fetch_add(count, Relaxed) + count;
            let by_parts = (self.parts.load(Relaxed) - 1) as f64 / self.parts() as f64;
            let share = self.total.map_or(by_parts, |total| rows as f64 / total as f64);
            self.watch.show(share, || format!("{}, {rows} rows", self.title));
        })))
    }

    fn name(&self, part: usize) -> String {
        self.files.name(part)
    }

    fn reading_bytes(&self) -> usize {
        self.files.reading_bytes()
    }
}
