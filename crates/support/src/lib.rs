//! What `qp-core`, `svm` and the `zerogap` command all need: memory, threads, files and a hash. It holds no
//! mathematics, and is not meant to be used on its own.
//!
//! | feature | adds |
//! |---|---|
//! | `text` | `text`: byte-order marks, line ends and a limit on the length of a line |
//! | `gzip` | `gzip`, with a limit on how far data may expand, and `text` |
//! | `save` | `save`, which writes a file whole or not at all |
//! | `threads` | rayon; without it, [`threads`] runs everything on the calling thread |

#[cfg(feature = "gzip")]
pub mod gzip;
pub mod hash;
pub mod memory;
#[cfg(feature = "save")]
mod save;
#[cfg(feature = "text")]
pub mod text;
pub mod threads;

#[cfg(feature = "save")]
pub use save::save;
