//! Recognises the keywords that open sections.

use super::matrices::Entries;
use crate::format::error::{Fault, excerpt};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Section {
    Version,
    /// The exponents of the power cones, or of their duals.
    Exponents {
        dual: bool,
    },
    Sense,
    Variables,
    Integers,
    Rows,
    Costs,
    Constant,
    Coefficients,
    Offsets,
    /// The orders of the matrix variables, or of the matrix inequalities.
    Orders {
        of_inequalities: bool,
    },
    Entries(Entries),
}

const KEYWORDS: [(&str, Section); 17] = [
    ("VER", Section::Version),
    ("POWCONES", Section::Exponents { dual: false }),
    ("POW*CONES", Section::Exponents { dual: true }),
    ("OBJSENSE", Section::Sense),
    ("VAR", Section::Variables),
    ("INT", Section::Integers),
    ("CON", Section::Rows),
    ("OBJACOORD", Section::Costs),
    ("OBJBCOORD", Section::Constant),
    ("ACOORD", Section::Coefficients),
    ("BCOORD", Section::Offsets),
    ("PSDVAR", Section::Orders { of_inequalities: false }),
    ("PSDCON", Section::Orders { of_inequalities: true }),
    ("OBJFCOORD", Section::Entries(Entries::ObjectiveF)),
    ("FCOORD", Section::Entries(Entries::F)),
    ("HCOORD", Section::Entries(Entries::H)),
    ("DCOORD", Section::Entries(Entries::D)),
];

/// The keyword that `word` spells, and its section.
pub(super) fn keyword(word: &str) -> Result<(&'static str, Section), Fault> {
    if word.eq_ignore_ascii_case("CHANGE") {
        return Err(Fault::UnsupportedSection("CHANGE"));
    }
    let found = KEYWORDS.iter().find(|(keyword, _)| word.eq_ignore_ascii_case(keyword));
    found.copied().ok_or_else(|| Fault::UnknownSection(excerpt(word)))
}

/// Whether this is the first line of a CBF file: `VER`, alone or with its number.
pub(in crate::format) fn begins(line: &[u8]) -> bool {
    let text = without_comment(line).trim_ascii();
    let is_number = |rest: &[u8]| rest.trim_ascii().iter().all(u8::is_ascii_digit);
    text.split_at_checked(3).is_some_and(|(word, rest)| {
        word.eq_ignore_ascii_case(b"VER") && rest.first().is_none_or(u8::is_ascii_whitespace) && is_number(rest)
    })
}

/// Whether a line is nothing but a section's keyword.
pub(in crate::format) fn is_keyword(line: &[u8]) -> bool {
    str::from_utf8(line).is_ok_and(|word| keyword(word.trim_ascii()).is_ok())
}

/// No word of the format holds a `#`, so one starts a comment anywhere.
pub(super) fn without_comment(line: &[u8]) -> &[u8] {
    line.split(|&byte| byte == b'#').next().unwrap_or_default()
}
