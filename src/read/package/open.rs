//! Sends each file to the visitor, or to the reader of its package format.

use std::sync::atomic::Ordering::Relaxed;

use super::appended::{self, Payload};
use super::fault::{Fault, Result};
use super::identify::{self, Format, TAR_BLOCK};
use super::node::{Node, Trial};
use super::stream::Stream;
use super::{ar, contents, impostor, installer, pyinstaller, rpm, sif, squashfs, tar, zip};
use crate::read::storage::lock;

/// Archives that projects break on purpose are small; a released one that is damaged seldom is.
const LARGEST_TEST_DATA: usize = 1 << 20;

pub(super) fn visit(node: &Node<'_>, bytes: &[u8]) {
    if node.walk.visitor.wants_document(node.name()) {
        node.walk.visitor.document(node.file(bytes));
    }
    if bytes.is_empty() {
        node.walk.visitor.empty(&node.place);
    }
    if node.is_argument() || identify::format(bytes).is_some() {
        node.walk.visitor.sized(&node.place, bytes.len() as u64);
    }
    let may_be_test_data = node.among_tests
        && bytes.len() <= LARGEST_TEST_DATA
        && !identify::named_like_release(node.name());
    if !may_be_test_data {
        return node.report(dispatch(node, bytes));
    }
    let trial = Trial::default();
    let on_trial = Node { trial: Some(&trial), ..node.clone() };
    on_trial.report(dispatch(&on_trial, bytes));
    let problems = std::mem::take(&mut *lock(&trial.problems));
    if trial.held_code.load(Relaxed) {
        node.trial.inspect(|outer| outer.held_code.store(true, Relaxed));
        problems.into_iter().for_each(|(place, message)| node.problem(place, message));
    } else if !problems.is_empty() {
        node.walk.visitor.excluded(node.place.clone());
    }
}

fn dispatch(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let Some(format) = identify::format(bytes) else {
        return plain_file(node, bytes);
    };
    match format {
        Format::Zip => zip::visit(&node.opened()?, bytes),
        Format::Ar | Format::ThinAr => ar::visit(&node.opened()?, bytes),
        Format::Rpm => rpm::visit(&node.opened()?, bytes),
        Format::Tar => contents::visit_tar(&node.opened()?, bytes),
        Format::Cpio => contents::visit_stream(&node.opened()?, Stream::Plain(bytes), &rpm::cpio),
        Format::SquashFs => squashfs::visit(&node.opened()?, bytes),
        Format::Sif => sif::visit(&node.opened()?, bytes),
        Format::Compressed(_) => compressed_file(node, bytes),
        Format::UnsupportedCodec(_) if !is_meant_as_code(node) => {
            node.pass_over();
            Ok(())
        }
        Format::UnsupportedArchive(what) | Format::UnsupportedCodec(what) => {
            Err(Fault::Unsupported(what.into()))
        }
    }
}

fn is_meant_as_code(node: &Node<'_>) -> bool {
    node.is_argument() || identify::named_like_code(node.name())
}

fn plain_file(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let wanted = !bytes.is_empty() && node.wants(bytes);
    if wanted {
        node.walk.visitor.file(node.file(bytes));
    }
    if let Some(payload) = appended::payload(node.name(), bytes)? {
        node.walk.visitor.sized(&node.place, bytes.len() as u64);
        return match payload {
            Payload::SquashFs(image) => squashfs::visit(&node.opened()?, image),
            Payload::PyInstaller(archive) => pyinstaller::visit(&node.opened()?, archive),
        };
    }
    if zip::is_appended_to(bytes) {
        return zip::visit(&node.opened()?, bytes);
    }
    if wanted {
        return impostor::in_packed_program(node.name(), node.is_argument(), bytes)
            .map_or(Ok(()), Err);
    }
    let parts = installer::parts(bytes)?;
    if !parts.is_empty() {
        // An installer's archives are its own wrapping, so they are left out of the path.
        let inner = node.unwrapped()?;
        return parts.iter().try_for_each(|part| dispatch(&inner, part));
    }
    pass_over(node, bytes)
}

/// For bytes that are neither a binary nor a package, which is a fault where one was meant.
fn pass_over(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let name = node.name();
    let is_argument = node.is_argument() && !node.walk.visitor.wants_document(name);
    match if is_argument {
        impostor::in_argument(name, bytes)
    } else {
        impostor::in_file(name, bytes)
    } {
        None => node.pass_over(),
        Some(_) if node.among_tests && identify::named_like_binary(name) => {
            node.walk.visitor.excluded(node.place.clone());
        }
        Some(fault) => return Err(fault),
    }
    Ok(())
}

fn compressed_file(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let mut stream = Stream::unwrap(node, bytes)?;
    let head = stream.head();
    let format = identify::format(head);
    // An empty tar archive is all zeros, and so is the start of one that was damaged.
    let may_be_tar = identify::named_like_tar(node.name()) && head.starts_with(&[0; TAR_BLOCK]);
    if format == Some(Format::Tar) || may_be_tar {
        return contents::visit_stream(&node.opened()?, stream, &tar::read);
    }
    let meant_as_code = is_meant_as_code(node);
    if format.is_some() || node.wants(head) || (meant_as_code && head.len() < TAR_BLOCK) {
        let inner = node.unwrapped()?;
        let data = stream.spool()?;
        return dispatch(&inner.packed(data.packing()), &data);
    }
    // Manual pages, data sets and files that merely begin like gzip hide no device code.
    let shows_plain_data = head.len() >= TAR_BLOCK;
    if meant_as_code {
        let head = head.to_vec();
        stream.drain()?;
        return pass_over(node, &head);
    } else if !shows_plain_data {
        stream.drain().or_else(|fault| match fault {
            Fault::Damaged(_) => Ok(()),
            fault => Err(fault),
        })?;
    }
    node.pass_over();
    Ok(())
}
