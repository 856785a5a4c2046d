//! Where bytes live while they are read: mapped files, a shared heap budget, temporary files.

mod budget;
mod lost;
mod map;
mod quota;
mod spool;

pub(crate) use budget::{Budget, Buffer, Share};
pub(crate) use lost::on_lost_bytes;
pub(crate) use map::{map_file, unmap_file};
pub(crate) use quota::{Expansion, Quota};
pub(crate) use spool::{Bytes, Patchwork, Spool};
