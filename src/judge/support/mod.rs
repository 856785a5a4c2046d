//! The support table: the one answer to "does it run?", which every command reads.
//!
//! Take `libx.so`, where the source file of `add_one` was built for `sm_80` alone.
//!
//! 1. [`Facts`] vouches that the inventory was read in full. There is no other way to a [`Table`].
//! 2. The table has a [`Row`] for each subject, with the [`Request`] that applies to it.
//! 3. [`Row::entry`] replays the loader for one goal, say `Gpu(sm_90)`. `add_one` fails, and no proof
//!    in `evidence` shows that to be harmless, so the [`Entry`] has a [`Gap`].
//! 4. [`Entry::tally`] calls that [`Support::Partial`], with 2 of 3 kernels. A [`Summary`] adds the
//!    tallies of several rows, and [`Coverage`] lays them out as a matrix.
//!
//! Entries are worked out when asked for, and not kept: a package can have a million slots.

mod coverage;
mod entry;
mod evidence;
mod facts;
mod release;
mod request;
mod requests;
mod row;
mod summary;
mod table;
mod tally;
mod unchosen;
mod without;

pub(crate) use coverage::Columns;
pub use coverage::{Cell, Coverage, CoverageRow};
pub(crate) use entry::{Entry, Gap};
pub use evidence::Excuse;
pub(crate) use evidence::{Hint, List, Lists, Search, can_choose, reaches, stops_at_its_list};
pub(crate) use facts::Facts;
pub(crate) use release::{Damage, artifact_name, is_dependency, is_sycl_program};
pub(crate) use request::{Lines, Request};
pub(crate) use requests::declarations;
pub(crate) use row::Row;
pub(crate) use summary::Summary;
pub(crate) use table::Table;
pub use tally::Support;
pub(crate) use tally::Tally;
pub(crate) use without::{Effects, Without};
