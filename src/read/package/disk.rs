//! Opens the files and pipes that the listing found.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::early::EarlyCubins;
use super::fault::{Fault, Result};
use super::listing::{Listed, Source};
use super::node::{Account, Node, Origin, Walk, for_each_in_order};
use super::{container, impostor};
use crate::limits::Limits;
use crate::read::storage::{Bytes, Spool, map_file, unmap_file};
use crate::text_file::open_regular;

/// Below this, reading is cheaper than mapping.
const SMALLEST_MAPPED: u64 = 32 << 10;

pub(super) fn visit(walk: &Walk<'_>, mut inputs: Vec<Listed<'_>>) {
    inputs.sort_by_key(|input| Reverse(input.size));
    for_each_in_order(&inputs, |input| {
        if let Err(fault) = visit_input(walk, input, inputs.len() == 1) {
            walk.visitor.problem(input.place.clone(), fault.to_string());
        }
    });
}

fn visit_input(walk: &Walk<'_>, input: &Listed<'_>, is_alone: bool) -> Result<()> {
    let with_node = |size, origin, work: &dyn Fn(&Node<'_>)| {
        work(&Node {
            walk,
            account: &Account::new(walk, size),
            place: input.place.clone(),
            origin,
            packing: None,
            early: &EarlyCubins::default(),
            depth: 0,
            trial: None,
            among_tests: input.among_tests && !input.is_argument,
        });
    };
    let visit = |origin, bytes: &[u8]| {
        with_node(bytes.len() as u64, origin, &|node| node.open(bytes));
    };
    let limits = walk.settings.limits;
    let path = input.path.as_path();
    match &input.source {
        Source::Stdin => visit(Origin::Argument(None), &spool(io::stdin().lock(), limits)?),
        Source::Memory(bytes) => visit(Origin::Argument(None), bytes),
        Source::Pipe => visit(Origin::Argument(None), &spool(File::open(path)?, limits)?),
        Source::File if input.is_argument => {
            with_file(path, is_alone, |bytes| visit(Origin::Argument(Some(path)), bytes))?;
        }
        Source::File => with_file(path, is_alone, |bytes| visit(Origin::Found(path), bytes))?,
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
    let visit = |bytes: &[u8]| match bytes {
        [] => node.report(Err(impostor::empty())),
        _ => Node { account: &Account::new(node.walk, bytes.len() as u64), ..node.clone() }
            .open(bytes),
    };
    let explain = |fault| Fault::Unreadable(format!("thin archive member: {fault}"));
    node.report(path.and_then(|path| with_file(&path, false, visit)).map_err(explain));
}

/// Lends a file's bytes, and fails if it changed meanwhile.
fn with_file(path: &Path, is_alone: bool, work: impl FnOnce(&[u8])) -> Result<()> {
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
        // The pool is then idle while the results are judged. Among many files, maps would pile up.
        if is_alone && cfg!(unix) {
            rayon::spawn(|| unmap_file(map));
        } else {
            unmap_file(map);
        }
    }
    if fs::metadata(path).ok().map(stamp) != Some(before) {
        return Err(Fault::Unreadable("the file changed while it was being read".into()));
    }
    Ok(())
}

fn spool(pipe: impl Read, limits: &Limits) -> Result<Bytes> {
    let (limit, mut spool) = (limits.expanded_bytes, Spool::default());
    let mut pipe = BufReader::with_capacity(256 << 10, pipe.take(limit.saturating_add(1)));
    if io::copy(&mut pipe, &mut spool)? > limit {
        return Err(Fault::Refused(Limits::refusal("too much input", "expanded-bytes", limit)));
    }
    Ok(spool.finish()?)
}
