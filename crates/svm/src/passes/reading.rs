//! A pass over blocks that this machine can read.

use super::{Passes, Request, Summary};
use crate::data::Blocks;
use crate::error::InputError;
use crate::outcome::Result;
use crate::threads;

/// The readers and their summaries may take one part in this many of the memory limit.
const READERS_SHARE: usize = 2;

impl Passes {
    /// Makes one pass over `blocks`, and says whether it did. A limit ends a pass after any block.
    ///
    /// Threads read parts side by side. Their sums are added in the parts' order, so the model does not depend on the
    /// number of threads.
    ///
    /// # Errors
    ///
    /// A part cannot be read, or has other rows than in the first pass. Both errors name it. Otherwise as for
    /// [`advance`](Self::advance).
    pub fn step(&mut self, blocks: &dyn Blocks) -> Result<bool> {
        let Some(request) = self.request() else { return Ok(false) };
        let reader = blocks.reading_bytes().saturating_add(self.state.as_ref().map_or(0, |state| state.summary_bytes));
        if blocks.reading_bytes() > self.memory_limit {
            return Err(self.too_large(format_args!("reading one part of the data"), reader).into());
        }
        let readers = (self.memory_limit / READERS_SHARE / reader.max(1)).clamp(1, self.options.threads);
        let (mut sum, mut fingerprints) = (Summary::default(), Vec::new());
        threads::with_pool(readers.min(blocks.parts()), |threads| {
            let read = |part| self.read(&request, blocks, part).map_err(|error| error.within(blocks.name(part)));
            threads::in_order(threads, blocks.parts(), read, |part, summary| {
                let Some(summary) = summary? else { return Ok(()) };
                fingerprints.push(summary.fingerprint);
                sum.add(summary).map_err(|error| error.within(blocks.name(part)))
            })
        })?;
        if fingerprints.len() < blocks.parts() {
            return Ok(false);
        }
        self.fingerprints = fingerprints;
        self.advance(sum).map(|()| true)
    }

    /// The summary of one part, or `None` at a limit.
    fn read(&self, request: &Request, blocks: &dyn Blocks, part: usize) -> Result<Option<Summary>, InputError> {
        let mut summary = Summary::default();
        if self.limit().is_some() {
            return Ok(None);
        }
        for block in blocks.read(part)? {
            let before = summary.rows();
            request.add_block(&block?, &mut summary).map_err(|error| error.after_rows(before))?;
            if self.limit().is_some() {
                return Ok(None);
            }
        }
        match self.fingerprints.get(part) {
            Some(&first) if first != summary.fingerprint => Err(InputError::Changed),
            _ => Ok(Some(summary)),
        }
    }
}
