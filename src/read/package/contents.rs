//! Visits what a package holds: its container images, and then every other member.

use super::collect::{self, Reader, Visit};
use super::fault::Result;
use super::members::Package;
use super::node::Node;
use super::stream::Stream;
use super::{container, tar};

pub(super) fn visit(node: &Node<'_>, package: &Package<'_>) {
    let in_images = container::visit_in_package(node, package);
    package.visit(node, |index| in_images.contains(&index));
}

/// The members before a fault are visited too.
pub(super) fn visit_stream<'a>(
    node: &Node<'a>,
    stream: Stream<'a>,
    read: Reader<'_, 'a>,
) -> Result<()> {
    let (package, outcome) = collect::list(node, stream, read, Visit::Early);
    visit(node, &package);
    outcome
}

/// Compressed or not.
pub(super) fn visit_tar(node: &Node<'_>, bytes: &[u8]) -> Result<()> {
    visit_stream(node, Stream::unwrap(node, bytes)?, &tar::read)
}
