//! Finds, in one pass over a linked file's code, the calls that are known by a constant argument.

use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;

use super::code::{CHUNK_BYTES, Place, occurrences};
use super::literals::Names;
use super::registration::{self, Registrations};
use super::{Host, Section, null_launches};
use crate::bytes::Parsed;
use crate::inventory::Processor;
use crate::read::storage::{Access, Adviser};
use crate::search::Literals;

/// Each mark costs a look at the code around it.
const MOST_MARKS_PER_CHUNK: usize = CHUNK_BYTES / 24;

/// The instructions that set up those arguments.
struct Marks {
    literals: Literals,
    /// How many of them, at the start, pass a registration's thread limit.
    limits: usize,
}

impl Marks {
    fn new(limits: &[&[u8]], no_parameters: &[&[u8]]) -> Self {
        Self { literals: Literals::new(&[limits, no_parameters].concat()), limits: limits.len() }
    }

    fn of(host: &Host<'_>) -> Option<&'static Self> {
        use null_launches::{AARCH64_NO_PARAMETERS, X86_64_NO_PARAMETERS};
        use registration::{AARCH64_LIMITS, SYSTEM_V_LIMITS, WINDOWS_LIMITS};
        static SYSTEM_V: LazyLock<Marks> =
            LazyLock::new(|| Marks::new(SYSTEM_V_LIMITS, X86_64_NO_PARAMETERS));
        static WINDOWS: LazyLock<Marks> = LazyLock::new(|| Marks::new(WINDOWS_LIMITS, &[]));
        static AARCH64: LazyLock<Marks> =
            LazyLock::new(|| Marks::new(AARCH64_LIMITS, AARCH64_NO_PARAMETERS));
        Some(match host.processor()? {
            Processor::Aarch64 => &AARCH64,
            Processor::X86_64 if host.is_windows() => &WINDOWS,
            Processor::X86_64 => &SYSTEM_V,
        })
    }
}

pub(crate) struct Calls<'a> {
    pub(crate) registrations: Parsed<Registrations<'a>>,
    pub(crate) null_launches: NullCalls,
}

/// The calls that look like the launch of a null kernel: the function that each is in, and its callee.
#[derive(Default)]
pub(crate) struct NullCalls(pub(super) Vec<(u64, Place)>);

impl<'a> Calls<'a> {
    /// There are none in the code of other processors.
    pub(crate) fn find(host: &Host<'a>, seeks_registrations: bool, adviser: Adviser) -> Self {
        let (names, seeks_launches) = (Names::new(host), null_launches::are_possible(host));
        let reads_registrations = seeks_registrations && !host.is_object();
        let in_chunk = |marks: &Marks, section: &Section<'_>, range: Range<usize>| {
            let (mut limits, mut no_parameters) = (Vec::new(), Vec::new());
            let is_aligned = |at| host.processor() != Some(Processor::Aarch64) || at % 4 == 0;
            for (at, mark) in occurrences(&marks.literals, section, range) {
                let (found, is_sought) = match mark < marks.limits {
                    true => (&mut limits, reads_registrations),
                    false => (
                        &mut no_parameters,
                        seeks_launches && null_launches::may_be_near(host, section, at),
                    ),
                };
                if is_sought && is_aligned(at) && found.len() < MOST_MARKS_PER_CHUNK {
                    found.push(at);
                }
            }
            let registering = registration::calls(host, section, &limits, &names);
            (registering, null_launches::calls(host, section, &no_parameters))
        };
        let (registering, launching): (Vec<_>, Vec<_>) = match Marks::of(host) {
            Some(marks) if reads_registrations || seeks_launches => {
                host.code_sections().for_each(|it| adviser.advise(it.bytes, Access::Throughout));
                let chunks = host.code_chunks().into_par_iter().with_max_len(1);
                let chunks = chunks.filter(|_| !names.is_exhausted());
                chunks.map(|(section, range)| in_chunk(marks, section, range)).unzip()
            }
            _ => Default::default(),
        };
        let registrations = match seeks_registrations {
            true => Registrations::new(host, registering.concat(), &names),
            false => Ok(Registrations::default()),
        };
        Self { registrations, null_launches: NullCalls(launching.concat()) }
    }
}
