//! Gathers the members of a package that can only be read front to back.

use std::io::Write;
use std::sync::{Arc, OnceLock};

use rayon::Scope;

use super::data::Data;
use super::fault::Result;
use super::identify::{self, HEAD_BYTES};
use super::members::{Content, Member, Package};
use super::node::{Node, Origin, for_each_in_order};
use super::stream::Stream;
use crate::read::storage::{Bytes, Spool};

const SMALLEST_BATCH: usize = 1 << 20;

/// Reads a package format from a stream into a collector.
pub(super) type Reader<'r, 'a> = &'r dyn Fn(Stream<'a>, &mut Collector<'a, '_>) -> Result<()>;

#[derive(PartialEq)]
pub(super) enum Visit {
    /// A member that stands alone is visited while the rest is still being decoded.
    Early,
    Later,
}

/// Lists a package's members and keeps those that a visit will need.
pub(super) fn list<'a>(
    node: &Node<'a>,
    stream: Stream<'a>,
    read: Reader<'_, 'a>,
    visit: Visit,
) -> (Package<'a>, Result<()>) {
    rayon::in_place_scope(|scope| {
        let launch: &dyn Fn(_) = &|files| launch(scope, node, files);
        let launch = (visit == Visit::Early).then_some(launch);
        let (package, held, early, early_files) = Default::default();
        let mut into =
            Collector { node, package, held, early, early_files, early_bytes: 0, launch };
        let outcome = read(stream, &mut into).and(into.launch_early());
        match into.held.finish() {
            Ok(()) => (into.package, outcome),
            Err(fault) => (Package::default(), Err(fault)),
        }
    })
}

/// A member that is visited without waiting for the rest.
struct Early<'a> {
    name: String,
    ordinal: usize,
    data: Data<'a>,
}

fn launch<'s, 'a: 's>(scope: &Scope<'s>, node: &'s Node<'a>, files: Vec<Early<'a>>) {
    scope.spawn(move |_| {
        for_each_in_order(&files, |file| {
            if !node.is_abandoned() {
                let child = node.member(&file.name, file.ordinal, Origin::Member(None));
                child.packed(file.data.packing()).open(&file.data);
            }
        });
    });
}

/// Members share a spool, or a hundred thousand of them would need as many maps.
#[derive(Default)]
struct Batch {
    spool: Spool,
    length: usize,
    finished: Arc<OnceLock<Bytes>>,
}

impl Batch {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len();
        Ok(self.spool.write_all(bytes)?)
    }

    fn finish(&mut self) -> Result<()> {
        let batch = std::mem::take(self);
        let bytes = batch.spool.finish()?;
        batch.finished.get_or_init(|| bytes);
        Ok(())
    }
}

/// Where a sparse file's stored bytes go; the rest is zeros. Pieces are in order and fit in `size`.
pub(super) struct Sparse {
    pub(super) size: u64,
    /// Offsets and lengths.
    pub(super) pieces: Vec<(u64, u64)>,
}

impl Sparse {
    fn head(&self, mut stored: &[u8]) -> Vec<u8> {
        let mut head = vec![0; self.size.min(HEAD_BYTES as u64) as usize];
        for &(offset, length) in &self.pieces {
            let Some(room) = head.get_mut(offset.min(usize::MAX as u64) as usize..) else { break };
            let count = length.min(room.len().min(stored.len()) as u64) as usize;
            room[..count].copy_from_slice(&stored[..count]);
            stored = &stored[count..];
        }
        head
    }

    fn copy(&self, stream: &mut Stream<'_>, name: &str, batch: &mut Batch) -> Result<()> {
        static ZEROS: [u8; 64 << 10] = [0; 64 << 10];
        let mut reached = 0;
        for &(offset, length) in self.pieces.iter().chain(&[(self.size, 0)]) {
            for at in (reached..offset).step_by(ZEROS.len()) {
                batch.write(&ZEROS[..(offset - at).min(ZEROS.len() as u64) as usize])?;
            }
            stream.take(length, name, |bytes| batch.write(bytes))?;
            reached = offset + length;
        }
        Ok(())
    }
}

pub(super) struct Collector<'a, 'c> {
    pub(super) node: &'c Node<'a>,
    package: Package<'a>,
    /// Members that wait for the whole list.
    held: Batch,
    early: Batch,
    early_files: Vec<Early<'a>>,
    early_bytes: usize,
    launch: Option<&'c dyn Fn(Vec<Early<'a>>)>,
}

impl<'a> Collector<'a, '_> {
    /// Checks a name or link target against the limits, and makes it text.
    pub(super) fn admit(&mut self, name: &[u8]) -> Result<String> {
        self.package.admit(self.node, name)
    }

    pub(super) fn add(&mut self, name: String, content: Content<'a>) -> Result<()> {
        self.package.push(self.node, Member { name, content })
    }

    /// Adds the file that is the next `stored` bytes of the stream.
    pub(super) fn add_file(
        &mut self,
        name: String,
        stream: &mut Stream<'a>,
        stored: u64,
        sparse: Option<Sparse>,
    ) -> Result<()> {
        if let (Stream::Plain(bytes), None) = (&*stream, &sparse) {
            let bytes = *bytes;
            stream.skip(stored, &name)?;
            return self.add(name, Content::File(Data::Borrowed(&bytes[..stored as usize])));
        }
        let head_length = stored.min(HEAD_BYTES as u64) as usize;
        let head = stream.peek(head_length)?;
        let head = &head[..head.len().min(head_length)];
        let sparse_head = sparse.as_ref().map(|sparse| sparse.head(head));
        let head = sparse_head.as_deref().unwrap_or(head);

        let in_image = self.launch.is_some() && identify::may_be_image_part(&name);
        if !in_image && (self.node.excludes_member(&name) || !self.node.needs(&name, head)) {
            stream.skip(stored, &name)?;
            return self.add(name, Content::Skipped);
        }
        let is_thin = identify::format(head) == Some(identify::Format::ThinAr);
        let is_early = self.launch.is_some() && !in_image && !is_thin;
        let batch = if is_early { &mut self.early } else { &mut self.held };
        let (start, mark) = (batch.length, stream.mark());
        match sparse {
            Some(sparse) => {
                self.node.charge(sparse.size)?;
                sparse.copy(stream, &name, batch)?;
            }
            None => stream.take(stored, &name, |bytes| batch.write(bytes))?,
        }
        let data =
            Data::Spooled(batch.finished.clone(), start..batch.length, stream.packing_since(mark));
        if !is_early {
            return self.add(name, Content::File(data));
        }
        let ordinal = self.package.members.len();
        self.add(name.clone(), Content::Settled)?;
        self.early_files.push(Early { name, ordinal, data });
        // Batches grow with the package, so that there are few of them however large it is.
        if self.early.length >= SMALLEST_BATCH.max(self.early_bytes / 64) {
            self.launch_early()?;
        }
        Ok(())
    }

    fn launch_early(&mut self) -> Result<()> {
        let files = std::mem::take(&mut self.early_files);
        if let (Some(launch), false) = (self.launch, files.is_empty()) {
            self.early_bytes += self.early.length;
            self.early.finish()?;
            launch(files);
        }
        Ok(())
    }
}
