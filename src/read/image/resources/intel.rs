//! A zebin's `.ze_info`. It is YAML with one key a line, as Intel's own driver also assumes, and
//! megabytes of it describe arguments, so it is scanned and not parsed into a tree.

use super::ByKernel;
use crate::bytes::{Parsed, Unreadable};
use crate::inventory::Resources;
use crate::read::image::elf::Elf;

pub(super) fn read<'a>(elf: &Elf<'a>) -> Parsed<ByKernel<'a>> {
    let section = elf.named_sections()?.into_iter().find(|(name, _)| *name == b".ze_info");
    section.map_or_else(|| Ok(ByKernel::default()), |(_, section)| scan(elf.data(section)?))
}

/// The kernel that is being read.
#[derive(Default)]
struct Kernel<'a> {
    name: &'a [u8],
    /// The key under which the current line lies, such as `execution_env`.
    group: &'a [u8],
    /// What the current memory buffer is for.
    usage: &'a [u8],
    registers: u32,
    shared_bytes: u32,
    stack_bytes: u32,
    spilled_bytes: Option<u32>,
    /// Whether it has one buffer for spills and private data alike.
    mixes_spills: bool,
}

const KERNEL_INDENT: usize = 4;

fn scan(text: &[u8]) -> Parsed<ByKernel<'_>> {
    let lines = text.split(|&byte| byte == b'\n');
    let list = lines.skip_while(|line| line.trim_ascii_end() != b"kernels:").skip(1);
    let (mut found, mut kernel) = (ByKernel::default(), Kernel::default());
    for line in list.take_while(|line| line.starts_with(b" ")) {
        if line.starts_with(b"  - ") {
            std::mem::take(&mut kernel).record(&mut found);
        }
        let indent = line.iter().take_while(|byte| b" -".contains(byte)).count();
        let Some(colon) = memchr::memchr(b':', line) else { continue };
        let (key, value) = (&line[indent..colon], line[colon + 1..].trim_ascii());
        match key {
            _ if indent > KERNEL_INDENT => kernel.read(key, value)?,
            b"name" => kernel.name = unquoted(value),
            _ => kernel.group = key,
        }
    }
    kernel.record(&mut found);
    Ok(found)
}

fn unquoted(value: &[u8]) -> &[u8] {
    match value {
        [b'\'', inner @ .., b'\''] => inner,
        _ => value,
    }
}

impl<'a> Kernel<'a> {
    fn read(&mut self, key: &[u8], value: &'a [u8]) -> Parsed<()> {
        let number = || -> Parsed<u32> {
            let number = str::from_utf8(value).ok().and_then(|text| text.parse().ok());
            number.ok_or(Unreadable::because("its .ze_info has a size that is no number"))
        };
        match (self.group, key) {
            (b"execution_env", b"grf_count") => self.registers = number()?,
            (b"execution_env", b"slm_size") => self.shared_bytes = number()?,
            (b"execution_env", b"spill_size") => self.spilled_bytes = Some(number()?),
            // A compiler that writes this key writes `spill_size` too, unless that is 0.
            (b"execution_env", b"private_size") => _ = self.spilled_bytes.get_or_insert(0),
            (b"per_thread_memory_buffers", b"usage") => self.usage = value,
            (b"per_thread_memory_buffers", b"size") => {
                self.stack_bytes = self.stack_bytes.saturating_add(number()?);
                self.mixes_spills |= self.usage == b"single_space";
                if self.usage == b"spill_fill_space" {
                    self.spilled_bytes.get_or_insert(number()?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn record(self, found: &mut ByKernel<'a>) {
        if self.registers > 0 {
            let resources = Resources {
                registers: self.registers,
                stack_bytes: Some(self.stack_bytes),
                shared_bytes: self.shared_bytes,
                spills: self.spilled_bytes.or((!self.mixes_spills).then_some(0)),
            };
            found.insert(self.name, resources);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_compiler_tells_spills_from_private_data() {
        let spills = |key: &str| {
            let text = format!(
                "kernels:\n  - name: 'k'\n    execution_env:\n      grf_count: 256\n      {key}: 832\n    \
                 per_thread_memory_buffers:\n      - usage: single_space\n        size: 1024\n"
            );
            scan(text.as_bytes()).unwrap()[b"k".as_slice()].spills
        };
        assert_eq!(["spill_size", "private_size", "other"].map(spills), [Some(832), Some(0), None]);
    }
}
