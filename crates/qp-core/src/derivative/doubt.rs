//! Why a derivative may not hold.

use std::fmt;
use std::sync::Arc;

use crate::problem::{Layout, Place};

/// How many places a message names.
const SHOWN: usize = 8;

/// The kind of a [`Doubt`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// These constraints are about to become active or idle, so x has a kink. The numbers given keep them as they are.
    WeaklyActive,
    /// These variables can move without changing the objective, so x can jump.
    NotUnique,
    /// These active constraints are linearly dependent. That does not harm x. But their multipliers are not unique, and
    /// nor is a derivative in their entries or sides, except along changes that keep them dependent.
    Redundant,
    /// The KKT conditions, or their linearisation, were not solved to rounding; or active constraints are nearly dependent.
    Inaccurate,
}

impl Cause {
    /// The word for it in the command's JSON and in Python, such as `weakly_active`.
    pub fn name(self) -> &'static str {
        match self {
            Self::WeaklyActive => "weakly_active",
            Self::NotUnique => "not_unique",
            Self::Redundant => "redundant",
            Self::Inaccurate => "inaccurate",
        }
    }
}

/// A reason why a derivative may not hold, with the constraints or variables at fault. It prints as a sentence.
#[derive(Clone, Debug)]
pub struct Doubt {
    cause: Cause,
    places: Arc<[Place]>,
    layout: Arc<Layout>,
    pub(super) affects_result: bool,
}

impl Doubt {
    /// `places` are those of the standard form, whose layout this is.
    pub(super) fn new(cause: Cause, places: impl IntoIterator<Item = Place>, layout: &Arc<Layout>) -> Self {
        let stated = |place| layout.origin.as_ref().map_or(place, |origin| origin.place(place));
        let mut places = Vec::from_iter(places.into_iter().map(stated));
        places.sort_unstable();
        places.dedup();
        Self { cause, places: places.into(), layout: layout.clone(), affects_result: cause != Cause::Redundant }
    }

    pub(super) fn affecting(self) -> Self {
        Self { affects_result: true, ..self }
    }

    /// Its kind.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The constraints or variables at fault. A kink of a function counts as the row or the objective that has it.
    pub fn places(&self) -> &[Place] {
        &self.places
    }

    /// Each of the [`places`](Self::places) in words, by its name if it has one.
    pub fn names(&self) -> impl ExactSizeIterator<Item = String> {
        self.places.iter().map(|&place| self.layout.describe(place))
    }

    /// Whether this very derivative depends on it.
    ///
    /// A loss may read only variables that all optima share, or that a kink does not move. Its gradient then holds for
    /// each change of the data that keeps those optima tied, and this is false.
    pub fn affects_result(&self) -> bool {
        self.affects_result
    }

    /// Whether a result with these doubts is right as it stands.
    pub(super) fn are_harmless(doubts: &[Self]) -> bool {
        doubts.iter().all(|doubt| doubt.cause == Cause::Redundant && !doubt.affects_result)
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.cause {
            Cause::WeaklyActive => "the solution has a kink, since these are weakly active: ",
            Cause::NotUnique => "the optimum is not unique in ",
            Cause::Redundant if self.affects_result => "there is no such derivative, since these are redundant: ",
            Cause::Redundant => "the multipliers are not unique, since these are redundant: ",
            Cause::Inaccurate => "the KKT conditions were not solved accurately enough for a derivative",
        })?;
        f.write_str(&Vec::from_iter(self.names().take(SHOWN)).join(", "))?;
        match self.places.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}
