//! The CSV of `nvidia-smi --query-gpu`, with or without its header, as printed or as a spreadsheet
//! saves it.

use super::{Sighting, capability, drivers};
use crate::arch::{Gpu, Vendor};

/// The places of the columns that matter.
struct Header {
    width: usize,
    name: Option<usize>,
    capability: Option<usize>,
    driver: Option<usize>,
}

/// The table that the lines so far have begun.
#[derive(Default)]
pub(super) struct Table(Option<Header>);

/// A GPU, and the version of the driver beside it.
type Row<'a> = (Sighting, Option<&'a str>);

impl Table {
    pub(super) fn read<'a>(&mut self, line: &'a str) -> Option<Row<'a>> {
        let fields = fields(line);
        if let Some(header) = Header::parse(&fields) {
            self.0 = Some(header);
            return None;
        }
        let row = self.0.as_ref().and_then(|it| it.row(&fields)).or_else(|| headless_row(&fields));
        // No GPU has such a name, so it is reported rather than lost.
        let broken = || (Sighting { name: line.to_owned(), ..Sighting::default() }, None);
        row.or_else(|| self.0.as_ref().is_some_and(|it| it.has_broken_row(line)).then(broken))
    }
}

/// No value holds a separator, so quotes mean nothing.
fn fields(line: &str) -> Vec<&str> {
    let separator = ['\t', ';', '|'].into_iter().find(|&it| line.contains(it)).unwrap_or(',');
    let line = line.trim_matches(separator);
    line.split(separator).map(|field| field.trim_matches([' ', '"', '\''])).collect()
}

impl Header {
    fn parse(fields: &[&str]) -> Option<Self> {
        let column = |titles: &[&str]| {
            fields
                .iter()
                .position(|it| titles.contains(&&*it.to_ascii_lowercase().replace(' ', "_")))
        };
        let header = Self {
            width: fields.len(),
            name: column(&["name", "gpu_name"]),
            capability: column(&["compute_cap"]),
            driver: column(&["driver_version"]),
        };
        header.name.or(header.capability).is_some().then_some(header)
    }

    fn has_broken_row(&self, line: &str) -> bool {
        let mut fields = line.split(['\t', ';', ',']).map(str::trim);
        let is_version = |it: &str| it.contains('.') && drivers::branch(it).is_some();
        self.width > 1
            && fields.clone().count() > self.width
            && fields.any(|it| capability(it).is_some() || is_version(it))
    }

    fn row<'a>(&self, fields: &[&'a str]) -> Option<Row<'a>> {
        let field = |column: Option<usize>| fields.get(column?).copied();
        let name = field(self.name).unwrap_or_default().to_owned();
        let arch = field(self.capability).and_then(capability);
        let version = field(self.driver).filter(|it| drivers::branch(it).is_some());
        let is_row = fields.len() == self.width
            && (arch.is_some() || (version.is_some() && !name.is_empty()) || is_nvidia_name(&name));
        is_row.then(|| (Sighting { name, arch, ..Sighting::default() }, version))
    }
}

/// With nothing to say what the columns are, a row must hold a name and nothing like prose.
fn headless_row<'a>(fields: &[&'a str]) -> Option<Row<'a>> {
    let (names, values): (Vec<&str>, Vec<&str>) = fields.iter().partition(|it| is_nvidia_name(it));
    let is_value =
        |field: &&str| !field.contains(' ') || field.starts_with(|it: char| it.is_ascii_digit());
    let ([name], true) = (&names[..], values.iter().all(is_value)) else { return None };
    // A wattage has two parts too, and ends in zeros.
    let versions = values.iter().filter(|it| it.contains('.') && !it.ends_with(".00"));
    let version = versions.copied().find(|it| drivers::branch(it).is_some());
    let arch = values.iter().copied().find_map(capability);
    let is_row = arch.is_some() || version.is_some() || Gpu::parse(name).is_ok();
    is_row.then(|| (Sighting { name: (*name).to_owned(), arch, ..Sighting::default() }, version))
}

/// nvidia-smi begins every name with a brand.
fn is_nvidia_name(field: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " -()".contains(it);
    field.contains(' ')
        && field.chars().all(is_plain)
        && Gpu::vendor_named(field) == Some(Vendor::Nvidia)
}
