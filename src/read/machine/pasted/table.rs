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

/// The GPUs, and the driver branches beside them.
pub(super) fn read(lines: &[&str]) -> (Vec<Sighting>, Vec<u32>) {
    let (mut sightings, mut branches, mut header) = (Vec::new(), Vec::new(), None);
    for line in lines {
        let fields = fields(line);
        if let Some(next) = Header::parse(&fields) {
            header = Some(next);
        } else if let Some((sighting, branch)) =
            header.as_ref().and_then(|it| it.row(&fields)).or_else(|| headless_row(&fields))
        {
            sightings.push(sighting);
            branches.extend(branch);
        } else if header.as_ref().is_some_and(|it| it.has_broken_row(line)) {
            // No GPU has such a name, so it is reported rather than lost.
            sightings.push(Sighting { name: (*line).to_owned(), ..Sighting::default() });
        }
    }
    (sightings, branches)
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

    fn row(&self, fields: &[&str]) -> Option<(Sighting, Option<u32>)> {
        let field = |column: Option<usize>| fields.get(column?).copied();
        let name = field(self.name).unwrap_or_default().to_owned();
        let arch = field(self.capability).and_then(capability);
        let is_row = fields.len() == self.width && (arch.is_some() || is_nvidia_name(&name));
        let branch = field(self.driver).and_then(drivers::branch);
        is_row.then(|| (Sighting { name, arch, ..Sighting::default() }, branch))
    }
}

/// With nothing to say what the columns are, a row must hold a name and nothing like prose.
fn headless_row(fields: &[&str]) -> Option<(Sighting, Option<u32>)> {
    let (names, values): (Vec<&str>, Vec<&str>) = fields.iter().partition(|it| is_nvidia_name(it));
    let is_value =
        |field: &&str| !field.contains(' ') || field.starts_with(|it: char| it.is_ascii_digit());
    let ([name], true) = (&names[..], values.iter().all(is_value)) else { return None };
    // A wattage has two parts too, and ends in zeros.
    let versions = values.iter().filter(|it| it.contains('.') && !it.ends_with(".00"));
    let branch = versions.copied().find_map(drivers::branch);
    let arch = values.iter().copied().find_map(capability);
    let is_row = arch.is_some() || branch.is_some() || Gpu::parse(name).is_ok();
    is_row.then(|| (Sighting { name: (*name).to_owned(), arch, ..Sighting::default() }, branch))
}

/// nvidia-smi begins every name with a brand.
fn is_nvidia_name(field: &str) -> bool {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || " -()".contains(it);
    field.contains(' ')
        && field.chars().all(is_plain)
        && Gpu::vendor_named(field) == Some(Vendor::Nvidia)
}
