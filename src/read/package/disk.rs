//! Opens the files and pipes that the listing found.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::fault::{Fault, Result};
use super::listing::{Input, Source};
use super::node::{Account, Node, Origin, Walk, for_each_in_order};
use super::{container, impostor, open};
use crate::limits::Limits;
use crate::read::storage::{Bytes, Spool, map_file, unmap_file};

/// Below this, reading is cheaper than mapping.
const SMALLEST_MAPPED: u64 = 32 << 10;

pub(super) fn visit(walk: &Walk<'_>, mut inputs: Vec<Input<'_>>) {
    inputs.sort_by_key(|input| Reverse(input.size));
    for_each_in_order(&inputs, |input| {
        if let Err(fault) = visit_input(walk, input) {
            walk.visitor.problem(input.place.clone(), fault.to_string());
        }
    });
}

fn visit_input(walk: &Walk<'_>, input: &Input<'_>) -> Result<()> {
    let with_node = |size, origin, work: &dyn Fn(&Node<'_>)| {
        work(&Node {
            walk,
            visitor: walk.visitor,
            account: &Account::new(walk, size),
            place: input.place.clone(),
            origin,
            compression: None,
            depth: 0,
            among_tests: input.among_tests && !input.is_argument,
        });
    };
    let visit = |origin, bytes: &[u8]| {
        with_node(bytes.len() as u64, origin, &|node| open::visit(node, bytes));
    };
    let limits = walk.settings.limits;
    let path = input.path.as_path();
    match &input.source {
        Source::StandardInput => visit(Origin::Argument(None), &spool(io::stdin().lock(), limits)?),
        Source::Memory(bytes) => visit(Origin::Argument(None), bytes),
        Source::Pipe => visit(Origin::Argument(None), &spool(File::open(path)?, limits)?),
        Source::File if input.is_argument => {
            with_file(path, |bytes| visit(Origin::Argument(Some(path)), bytes))?;
        }
        Source::File => with_file(path, |bytes| visit(Origin::Found(path), bytes))?,
        Source::Image(layout) => {
            let layout = layout.as_ref().as_ref().map_err(Fault::clone)?;
            with_node(layout.size_on_disk(path), Origin::Found(path), &|node| {
                node.report(container::visit_on_disk(node, path, layout));
            });
        }
    }
    Ok(())
}

pub(super) fn visit_thin_member(node: &Node<'_>, path: &Path) {
    // The members are not part of the archive's size, so each has its own allowance.
    let path = node.walk.settings.root.follow_argument(path).map_err(Fault::from);
    let visit = |bytes: &[u8]| {
        let account = Account::new(node.walk, bytes.len() as u64);
        let node = Node { account: &account, ..node.clone() };
        if bytes.is_empty() {
            node.report(Err(impostor::empty()));
        } else {
            open::visit(&node, bytes);
        }
    };
    let outcome = path.and_then(|path| with_file(&path, visit));
    node.report(
        outcome.map_err(|fault| Fault::Unreadable(format!("thin archive member: {fault}"))),
    );
}

/// Opening a FIFO or a device could block, so the kind is checked first.
pub(super) fn open_regular(path: &Path) -> Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(Fault::Unreadable("not a regular file".into()));
    }
    Ok(File::open(path)?)
}

/// Lends a file's bytes, and fails if it changed meanwhile.
fn with_file(path: &Path, work: impl FnOnce(&[u8])) -> Result<()> {
    let file = open_regular(path)?;
    let stamp = |metadata: fs::Metadata| (metadata.len(), metadata.modified().ok());
    let before = stamp(file.metadata()?);
    // The file is closed first: waiting threads pick up more files, and descriptors are scarce.
    if before.0 < SMALLEST_MAPPED {
        let mut bytes = Vec::with_capacity(before.0 as usize);
        file.take(before.0).read_to_end(&mut bytes)?;
        work(&bytes);
    } else {
        let map = map_file(&file)?;
        drop(file);
        work(&map);
        unmap_file(map);
    }
    if fs::metadata(path).ok().map(stamp) != Some(before) {
        return Err(Fault::Unreadable("the file changed while it was being read".into()));
    }
    Ok(())
}

fn spool(mut pipe: impl Read, limits: &Limits) -> Result<Bytes> {
    let mut spool = Spool::default();
    let mut buffer = vec![0; 256 << 10];
    let mut total = 0;
    loop {
        let count = match pipe.read(&mut buffer) {
            Ok(0) => return Ok(spool.finish()?),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        total += count as u64;
        if total > limits.expanded_bytes {
            let limit = limits.expanded_bytes;
            return Err(Fault::Refused(Limits::refusal("too much input", "expanded-bytes", limit)));
        }
        spool.write_all(&buffer[..count])?;
    }
}
