//! Sends each file to the visitor, or to the reader of its package format.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use super::fault::{Fault, Result};
use super::identify::{self, Format};
use super::node::Node;
use super::stream::Stream;
use super::{File, Place, Visitor, ar, collect, impostor, installer, rpm, sif, squashfs, tar, zip};
use crate::inventory::Artifact;

/// Archives that projects break on purpose are small; a released one that is damaged seldom is.
const LARGEST_TEST_DATA: usize = 1 << 20;

/// Whether a file that starts like this must be kept for `visit`.
pub(super) fn is_needed(node: &Node<'_>, name: &str, head: &[u8]) -> bool {
    head.is_empty()
        || identify::format(head).is_some()
        || node.visitor.wants(head)
        || node.visitor.wants_document(name)
        || impostor::deserves_second_look(name, head)
}

pub(super) fn visit(node: &Node<'_>, bytes: &[u8]) {
    if node.visitor.wants_document(node.name()) {
        node.visitor.document(node.file(bytes));
    }
    if bytes.is_empty() {
        node.visitor.empty(&node.place);
    }
    if node.is_argument() || identify::format(bytes).is_some() {
        node.visitor.sized(&node.place, bytes.len() as u64);
    }
    let may_be_test_data = node.among_tests
        && bytes.len() <= LARGEST_TEST_DATA
        && !identify::named_like_release(node.name());
    if !may_be_test_data {
        return node.report(dispatch(node, bytes));
    }
    let trial =
        Trial { visitor: node.visitor, held_code: false.into(), problems: Mutex::default() };
    let on_trial = Node { visitor: &trial, ..node.clone() };
    on_trial.report(dispatch(&on_trial, bytes));
    let problems = trial.problems.into_inner().unwrap_or_else(PoisonError::into_inner);
    if trial.held_code.into_inner() {
        problems.into_iter().for_each(|(place, message)| node.visitor.problem(place, message));
    } else if !problems.is_empty() {
        node.visitor.excluded(node.place.clone());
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
        Format::Tar => tar::visit(&node.opened()?, bytes),
        Format::Cpio => collect::visit(&node.opened()?, Stream::Plain(bytes), rpm::read_cpio),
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
    let wanted = !bytes.is_empty() && node.visitor.wants(bytes);
    if wanted {
        node.visitor.file(node.file(bytes));
    }
    if zip::is_appended_to(bytes) {
        return zip::visit(&node.opened()?, bytes);
    }
    if wanted {
        return Ok(());
    }
    let parts = installer::parts(bytes)?;
    if !parts.is_empty() {
        // An installer's archives are its own wrapping, so they are left out of the path.
        let inner = node.unwrapped()?;
        return parts.iter().try_for_each(|part| dispatch(&inner, part));
    }
    match impostor::fault(node, bytes) {
        Some(fault) => return Err(fault),
        None if bytes.is_empty() && identify::named_like_library(node.name()) => {
            node.visitor.empty_library(node.place.clone());
        }
        None => node.pass_over(),
    }
    Ok(())
}

fn compressed_file(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    let mut stream = Stream::unwrap(node, bytes)?;
    let head = stream.head();
    let format = identify::format(head);
    if format == Some(Format::Tar) {
        return collect::visit(&node.opened()?, stream, tar::read);
    }
    let meant_as_code = is_meant_as_code(node);
    if format.is_some() || node.visitor.wants(head) || (meant_as_code && head.len() < tar::BLOCK) {
        let inner = node.unwrapped()?;
        let data = stream.spool()?;
        return dispatch(&inner.packed(data.compression()), &data);
    }
    // Manual pages, data sets and files that merely begin like gzip hide no device code.
    let shows_plain_data = head.len() >= tar::BLOCK;
    if meant_as_code {
        let fault = impostor::fault(node, head)
            .filter(|_| node.is_argument() || !identify::named_like_package(node.name()));
        stream.drain()?;
        fault.map_or(Ok(()), Err)?;
    } else if !shows_plain_data {
        stream.drain().or_else(|fault| match fault {
            Fault::Damaged(_) => Ok(()),
            fault => Err(fault),
        })?;
    }
    node.pass_over();
    Ok(())
}

/// Holds back the problems of what may be test data, until it is known to hold no code.
struct Trial<'a> {
    visitor: &'a dyn Visitor,
    held_code: AtomicBool,
    problems: Mutex<Vec<(Place, String)>>,
}

impl Visitor for Trial<'_> {
    fn wants(&self, head: &[u8]) -> bool {
        let wanted = self.visitor.wants(head);
        self.held_code.fetch_or(wanted, Relaxed);
        wanted
    }

    fn file(&self, file: File<'_>) {
        self.visitor.file(file);
    }

    fn wants_document(&self, name: &str) -> bool {
        self.visitor.wants_document(name)
    }

    fn document(&self, file: File<'_>) {
        self.visitor.document(file);
    }

    fn empty(&self, place: &Place) {
        self.visitor.empty(place);
    }

    fn passed_over(&self, place: Place) {
        self.visitor.passed_over(place);
    }

    fn empty_library(&self, place: Place) {
        self.visitor.empty_library(place);
    }

    fn artifact(&self, place: Place, label: Artifact) {
        self.visitor.artifact(place, label);
    }

    fn sized(&self, place: &Place, bytes: u64) {
        self.visitor.sized(place, bytes);
    }

    fn alias(&self, place: Place, target: Vec<String>) {
        self.visitor.alias(place, target);
    }

    fn excluded(&self, place: Place) {
        self.visitor.excluded(place);
    }

    fn problem(&self, place: Place, message: String) {
        self.problems.lock().unwrap_or_else(PoisonError::into_inner).push((place, message));
    }
}
