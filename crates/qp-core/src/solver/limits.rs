//! The settings, the clock and the count of iterations, which a solve passes on to its sub-solves.

use std::time::{Duration, Instant};

use crate::certificate::StopReason;
use crate::error::Error;
use crate::settings::{Deadline, Settings};

#[derive(Clone, Debug)]
pub(crate) struct Limits {
    pub settings: Settings,
    pub deadline: Deadline,
    pub iterations: usize,
    /// Whether the problem is what presolve has left. Its data is rounded, so more digits would not help it, and its
    /// conflict is shrunk only once that is restored.
    pub is_presolved: bool,
    /// Whether the problem is a last resort for a semidefinite program, and so gets none of its own.
    pub is_last_resort: bool,
    /// Whether a conflict is taken as it is found.
    pub keeps_conflict: bool,
    began: Instant,
}

impl Limits {
    /// Checks the settings and starts the clock.
    pub fn start(settings: &Settings) -> Result<Self, Error> {
        let began = Instant::now();
        settings.validate()?;
        let deadline = Deadline::new(settings, began);
        Ok(Self {
            settings: settings.clone(),
            deadline,
            iterations: 0,
            is_presolved: false,
            is_last_resort: false,
            keeps_conflict: false,
            began,
        })
    }

    /// The limits of a sub-solve that has the same clock and settings, and counts its own iterations.
    pub fn recounted(&self) -> Self {
        Self { settings: self.settings.clone().irreducible_conflict(false), iterations: 0, ..self.clone() }
    }

    /// [`Self::recounted`] at the default tolerances, for a sub-solve whose accuracy is not the caller's concern.
    pub fn with_default_settings(&self) -> Self {
        let Settings { threads, memory_limit, presolve, .. } = self.settings;
        Self { settings: Settings { threads, memory_limit, presolve, ..Settings::default() }, ..self.recounted() }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// Why all work must end now, if so.
    pub fn expired(&self) -> Option<StopReason> {
        self.expired_at(Instant::now)
    }

    /// [`Self::expired`] without another look at the clock, which a tiny solve would notice.
    pub fn expired_after(&self, elapsed: Duration) -> Option<StopReason> {
        self.expired_at(|| self.began + elapsed)
    }

    fn expired_at(&self, now: impl FnOnce() -> Instant) -> Option<StopReason> {
        let interrupted = self.deadline.is_interrupted().then_some(StopReason::Interrupted);
        interrupted.or_else(|| self.deadline.is_overdue(now).then_some(StopReason::TimeLimit))
    }
}
