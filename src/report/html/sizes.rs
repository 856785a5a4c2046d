//! The picture of size: a bar per binary, split by target. The script opens a bar into its source
//! files and those into templates, from a table of facts that holds each combination's bytes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use serde::Serialize;

use super::BASE64;
use crate::arch::Target;
use crate::demangle::{Demangler, template};
use crate::inventory::{Binary, Image, Inventory, Weight};
use crate::report::groups::{groups, label};
use crate::report::list::{remarks, shares};
use crate::report::names::fitted;
use crate::report::numbers::size;
use crate::report::text::{common_folder, markup, plain};

/// As many hues as the eye tells apart in small patches. More targets take other shades of them.
const HUES: [usize; 8] = [255, 60, 150, 350, 200, 100, 305, 25];
/// As in `page.css`.
const SHADES: usize = 4;
const NAME_WIDTH: usize = 120;

/// What a segment of a bar stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Segment {
    Target(Target),
    /// Bytes that compression shares among targets.
    InCommon,
}

impl Segment {
    fn name(self) -> String {
        match self {
            Self::Target(target) => plain(&target.to_string()).into_owned(),
            Self::InCommon => "in common".to_owned(),
        }
    }
}

/// Distinct names, numbered as they are met.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    fn number(&mut self, name: String) -> usize {
        let next = self.0.len();
        *self.0.entry(name).or_insert(next)
    }

    fn in_order(&self) -> Vec<&str> {
        let mut names = vec![""; self.0.len()];
        self.0.iter().for_each(|(name, &number)| names[number] = name);
        names
    }
}

struct Bar {
    name: String,
    remarks: Vec<String>,
    segments: BTreeMap<Segment, u64>,
}

#[derive(Default)]
struct Picture {
    bars: Vec<Bar>,
    sources: Names,
    templates: Names,
    /// The bytes of each bar, source, template and segment.
    facts: BTreeMap<(usize, usize, usize, Segment), u64>,
    /// Without weights there are no sizes per kernel either, and so no templates.
    is_weighed: bool,
}

#[derive(Serialize)]
struct Data<'a> {
    /// The names of binaries, of sources and, if they are known, of templates.
    levels: Vec<Vec<&'a str>>,
    /// Each with its style.
    segments: Vec<(String, String)>,
    /// Indexes of a binary, a source, a template and a segment, and their bytes.
    facts: Vec<(usize, usize, usize, usize, u64)>,
}

pub(super) fn write(
    out: &mut dyn Write,
    inventory: &Inventory,
    folds: bool,
    demangler: Demangler,
) -> io::Result<()> {
    let picture = Picture::new(inventory, folds, demangler);
    if picture.bars.is_empty() {
        return Ok(());
    }
    let mut legend: BTreeMap<Segment, u64> = BTreeMap::new();
    for (&segment, &bytes) in picture.bars.iter().flat_map(|bar| &bar.segments) {
        add(legend.entry(segment).or_default(), bytes);
    }
    let style = |(index, &segment): (usize, &Segment)| match segment {
        Segment::Target(_) => (segment, colour(index)),
        Segment::InCommon => (segment, "--fill:var(--grey)".to_owned()),
    };
    let styles: BTreeMap<_, _> = legend.keys().enumerate().map(style).collect();

    let title = if picture.is_weighed { "What each target costs" } else { "Size of each target" };
    writeln!(out, r#"<h2>{title}</h2><p id="trail" hidden></p>"#)?;
    picture.write_bars(out, &styles)?;
    writeln!(out, r#"<ul id="legend">"#)?;
    for (segment, &bytes) in &legend {
        let (style, name, size) = (&styles[segment], markup(&segment.name()), size(bytes));
        writeln!(
            out,
            r#"<li><i style="{style}"></i>{name} <span class="faint">{size}</span></li>"#
        )?;
    }
    writeln!(out, "</ul>")?;
    write_packed(out, "facts", &picture.data(&styles))
}

/// The style of the target at this place in the legend. Past the last shade, stripes are added.
fn colour(index: usize) -> String {
    let (hue, shade) = (HUES[index % HUES.len()], index / HUES.len() % SHADES);
    let stripes = match index / (HUES.len() * SHADES) {
        0 => String::new(),
        round => format!(
            ";--stripes:repeating-linear-gradient({}deg,#0000 0 3px,var(--paper) 3px 4px)",
            round * 47
        ),
    };
    format!("--fill:oklch(var(--shade-{shade}) {hue}){stripes}")
}

/// Data for the script, compressed.
pub(super) fn write_packed(out: &mut dyn Write, id: &str, data: &impl Serialize) -> io::Result<()> {
    let mut compressor =
        BufWriter::with_capacity(64 << 10, GzEncoder::new(Vec::new(), Compression::new(2)));
    serde_json::to_writer(&mut compressor, data)?;
    let packed = BASE64.encode(compressor.into_inner()?.finish()?);
    writeln!(out, r#"<script id="{id}" type="application/gzip">{packed}</script>"#)
}

fn add(sum: &mut u64, bytes: u64) {
    *sum = sum.saturating_add(bytes);
}

impl Picture {
    fn new(inventory: &Inventory, folds: bool, demangler: Demangler) -> Self {
        let mut images = inventory.binaries.iter().flat_map(Binary::images);
        let mut picture =
            Self { is_weighed: images.any(|it| it.weight.is_some()), ..Self::default() };
        let groups = groups(inventory, folds);
        let folder = common_folder(groups.iter().map(|group| group.path.as_str())).len();
        for group in &groups {
            let name = plain(&label(&group.path[folder..], &group.count())).into_owned();
            picture.bars.push(Bar { name, remarks: remarks(group), segments: BTreeMap::new() });
            group.members.iter().for_each(|binary| picture.add_binary(binary, demangler));
        }
        for (&(bar, _, _, segment), &bytes) in &picture.facts {
            add(picture.bars[bar].segments.entry(segment).or_default(), bytes);
        }
        picture
    }

    /// To the last bar.
    fn add_binary(&mut self, binary: &Binary, demangler: Demangler) {
        let names = if self.is_weighed { binary.names() } else { &[] };
        let templates = demangler.map(names, |_, name| fitted(&template(name), NAME_WIDTH));
        let templates: Vec<_> = templates.into_iter().map(|it| self.templates.number(it)).collect();
        for unit in &binary.units {
            let source = plain(unit.source.as_deref().unwrap_or("(source not recorded)"));
            let source = self.sources.number(source.into_owned());
            for image in &unit.images {
                let Weight { bytes, whole_bytes, .. } = Weight::of(image);
                self.add_image(image, source, &templates, Segment::Target(image.target), bytes);
                if let in_common @ 1.. = whole_bytes.saturating_sub(bytes) {
                    self.add_image(image, source, &templates, Segment::InCommon, in_common);
                }
            }
        }
    }

    fn add_image(
        &mut self,
        image: &Image,
        source: usize,
        templates: &[usize],
        segment: Segment,
        bytes: u64,
    ) {
        let bar = self.bars.len() - 1;
        let mut record = |template, bytes| {
            add(self.facts.entry((bar, source, template, segment)).or_default(), bytes);
        };
        if templates.is_empty() || image.kernels.known().is_empty() {
            return record(self.templates.number("(no kernel)".to_owned()), bytes);
        }
        shares(image, bytes).for_each(|(kernel, bytes)| record(templates[kernel as usize], bytes));
    }

    fn write_bars(
        &self,
        out: &mut dyn Write,
        styles: &BTreeMap<Segment, String>,
    ) -> io::Result<()> {
        let total = |bar: &Bar| bar.segments.values().copied().fold(0, u64::saturating_add);
        let mut bars: Vec<_> = self.bars.iter().collect();
        bars.sort_by_key(|bar| Reverse(total(bar)));
        let largest = total(bars[0]).max(1);
        writeln!(out, r#"<div id="sizes">"#)?;
        for bar in bars {
            let (name, total) = (markup(&bar.name), size(total(bar)));
            write!(
                out,
                r#"<span class="name">{name}</span><span class="faint">{total}</span><div>"#
            )?;
            for (segment, &bytes) in &bar.segments {
                let (style, share) = (&styles[segment], bytes as f64 * 100.0 / largest as f64);
                let (name, size) = (markup(&segment.name()), size(bytes));
                write!(
                    out,
                    r#"<i style="{style};width:{share:.2}%" title="{name}: {size}"><b>{name}</b></i>"#
                )?;
            }
            writeln!(out, "</div>")?;
        }
        writeln!(out, "</div>")?;
        for bar in &self.bars {
            for remark in &bar.remarks {
                writeln!(out, r#"<p class="faint">{}: {}</p>"#, markup(&bar.name), markup(remark))?;
            }
        }
        Ok(())
    }

    fn data(&self, styles: &BTreeMap<Segment, String>) -> Data<'_> {
        let binaries = self.bars.iter().map(|bar| bar.name.as_str()).collect();
        let mut levels = vec![binaries, self.sources.in_order()];
        levels.extend(self.is_weighed.then(|| self.templates.in_order()));
        let numbers: BTreeMap<_, _> = styles.keys().zip(0..).collect();
        let facts = self.facts.iter().map(|(&(bar, source, template, segment), &bytes)| {
            (bar, source, template, numbers[&segment], bytes)
        });
        let segments = styles.iter().map(|(segment, style)| (segment.name(), style.clone()));
        Data { levels, segments: segments.collect(), facts: facts.collect() }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_targets_share_a_colour() {
        assert_eq!((0..200).map(super::colour).collect::<foldhash::HashSet<_>>().len(), 200);
    }
}
